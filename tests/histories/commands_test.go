package histories

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

var (
	operator = engine.Requester{Actor: engine.Actor{Name: "operator"}, MayOperate: true}
	auditor  = engine.Requester{Actor: engine.Actor{Name: "auditor"}, MayAudit: true}
)

func refused(err error) bool {
	_, is := errors.AsType[*engine.Refusal](err)
	return is
}

// reply is what a command printed.
type reply struct {
	refused bool
	text    string
}

// weir carries out a command line. If that is refused for want of an undo, it adds one and tries again.
func (w *world) weir(format string, args ...any) reply {
	command := fmt.Sprintf(format, args...)
	w.note("%s", command)
	var notices []string
	err := w.survive(func() (err error) {
		notices, err = w.call(strings.Fields(command)[1:])
		return err
	})
	if !refused(err) {
		w.must(err)
	}
	r := reply{text: strings.Join(notices, " ")}
	if err != nil {
		r = reply{refused: true, text: err.Error()}
	}
	if r.text != "" {
		w.note("# %s", r.text)
	}
	if r.refused && wantsUndo.MatchString(r.text) && !w.undoable && (len(suggestions(r.text)) == 0 || w.oneIn(2)) {
		w.addUndos()
		return w.weir("%s", command)
	}
	return r
}

var wantsUndo = regexp.MustCompile(`Give it an undo|have no undo`)

func (w *world) addUndos() {
	w.undoable = true
	w.note("# each step is given its undo:\n%sweir apply", w.yaml(w.url))
	w.apply()
}

// call does what the command line would ask of the engine, and returns the notices.
func (w *world) call(words []string) ([]string, error) {
	flags := flag.NewFlagSet(words[0], flag.ContinueOnError)
	cycle, through, file, to := flags.String("cycle", "", ""), flags.String("through", "", ""), flags.String("file", "", ""), flags.String("to", "", "")
	note := flags.String("note", "", "")
	w.must(flags.Parse(words[2:]))
	if words[0] == "run" {
		started, err := w.engine.Start(w.ctx, operator.Actor, engine.StartRequest{Group: words[1], Cycle: *cycle})
		return started.Notices, err
	}
	id, choice := w.parseID(words[1]), engine.Choice(strings.ReplaceAll(words[0], "-", "_"))
	if choice == engine.ChoiceApprove || choice == engine.ChoiceReject || choice == engine.ChoiceSendBack {
		decided, err := w.engine.Decide(w.ctx, auditor, id, engine.DecisionRequest{Choice: choice, Evidence: w.evidence(id).Digest, To: *to, Note: *note})
		if len(decided.Redo) == 0 {
			return nil, err
		}
		return decided.Redo[0].Notices, err
	}
	done, err := w.engine.Operate(w.ctx, operator, choice, id, engine.OperationRequest{Through: *through, File: *file})
	if err == nil && *file != "" {
		w.corrected[strings.TrimPrefix(*file, correctedFile(""))] = true
	}
	return done.Notices, err
}

func (w *world) evidence(id jobs.StepID) engine.Evidence {
	evidence, err := w.engine.Evidence(w.ctx, id, 0)
	w.must(err)
	return evidence
}

var suggestion = regexp.MustCompile(`weir [a-z-]+ \w+/[\w/.-]*\w( --\w+ [\w/.-]*\w)*`)

// suggestions finds the commands in a message that would change something.
func suggestions(message string) (commands []string) {
	for _, command := range suggestion.FindAllString(message, -1) {
		if verb := strings.Fields(command)[1]; verb != "ledger" && verb != "evidence" && verb != "status" {
			commands = append(commands, command)
		}
	}
	return commands
}

// follow carries out one of the commands that a message suggests, if there is any. It must not be refused.
func (w *world) follow(message string) bool {
	commands := suggestions(message)
	if len(commands) == 0 {
		return false
	}
	command := pick(w.dice, commands...)
	r := w.weir("%s", command)
	// A redo that would double rows is refused until there is an undo, whoever suggests it.
	if r.refused && wantsUndo.MatchString(r.text) && !w.undoable {
		w.addUndos()
		r = w.weir("%s", command)
	}
	if r.refused {
		w.t.Fatalf("Weir suggested %s, and refused it: %s", command, r.text)
	}
	return true
}

// try gives a command of the operator's own, and if it is refused, the one that the refusal suggests.
func (w *world) try(format string, args ...any) {
	if r := w.weir(format, args...); r.refused {
		w.follow(r.text)
	}
}

func (w *world) run(run string) reply {
	return w.weir("weir run %s", strings.Replace(run, "/", " --cycle ", 1))
}
