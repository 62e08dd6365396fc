package histories

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

var (
	operator = ledger.Requester{Actor: ledger.Actor{Name: "operator"}, MayOperate: true}
	auditor  = ledger.Requester{Actor: ledger.Actor{Name: "auditor"}, MayAudit: true}
)

func refused(err error) bool {
	_, is := errors.AsType[*refusal.Error](err)
	return is
}

// reply is what a command printed.
type reply struct {
	refused bool
	text    string
	next    []advice.Action
}

// weir carries out a command line. If that is refused for want of an undo, it adds one and tries again.
func (w *world) weir(format string, args ...any) reply {
	command := fmt.Sprintf(format, args...)
	w.note("%s", command)
	var remarks advice.Remarks
	err := w.survive(func() (err error) {
		remarks, err = w.call(strings.Fields(command)[1:])
		return err
	})
	if !refused(err) {
		w.must(err)
	}
	r := reply{text: strings.Join(remarks.Notices, " "), next: remarks.Next}
	if err != nil {
		r = reply{refused: true, text: err.Error(), next: advice.Of(err).Next}
	}
	if r.text != "" {
		w.note("# %s", r.text)
	}
	if r.refused && wantsUndo.MatchString(r.text) && !w.undoable && (len(suggestions(r.text, r.next)) == 0 || w.oneIn(2)) {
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
func (w *world) call(words []string) (advice.Remarks, error) {
	flags := flag.NewFlagSet(words[0], flag.ContinueOnError)
	cycle, through, file, to := flags.String("cycle", "", ""), flags.String("through", "", ""), flags.String("file", "", ""), flags.String("to", "", "")
	note := flags.String("note", "", "")
	w.must(flags.Parse(words[2:]))
	if words[0] == "run" {
		started, err := w.engine.Starts.Start(w.ctx, operator.Actor, starts.StartRequest{Group: words[1], Cycle: *cycle})
		return started.Remarks, err
	}
	id, choice := w.parseID(words[1]), ledger.Choice(strings.ReplaceAll(words[0], "-", "_"))
	if choice == ledger.ChoiceApprove || choice == ledger.ChoiceReject || choice == ledger.ChoiceSendBack {
		decided, err := w.engine.Gates.Decide(w.ctx, auditor, id, gates.DecisionRequest{Choice: choice, Evidence: w.evidence(id).Digest, To: *to, Note: *note})
		if len(decided.Redo) == 0 {
			return advice.Remarks{}, err
		}
		return decided.Redo[0].Remarks, err
	}
	done, err := w.engine.Operations.Operate(w.ctx, operator, choice, id, operations.OperationRequest{Through: *through, File: *file})
	if err == nil && *file != "" {
		w.corrected[strings.TrimPrefix(*file, correctedFile(""))] = true
	}
	return done.Remarks, err
}

func (w *world) evidence(id jobs.StepID) gates.Evidence {
	evidence, err := w.engine.Gates.Evidence(w.ctx, id, 0)
	w.must(err)
	return evidence
}

// suggestions gives the commands for the reruns, rollbacks and stops that a message names.
func suggestions(message string, next []advice.Action) (lines []string) {
	for _, action := range advice.Named(message, next) {
		if slices.Contains([]advice.Kind{advice.KindRerun, advice.KindRollback, advice.KindStop}, action.Kind) {
			lines = append(lines, commands.Flags{}.For(action))
		}
	}
	return lines
}

// follow carries out one of the commands that a message suggests, if there is any. It must not be refused.
func (w *world) follow(message string, next []advice.Action) bool {
	lines := suggestions(message, next)
	if len(lines) == 0 {
		return false
	}
	command := pick(w.dice, lines...)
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
		w.follow(r.text, r.next)
	}
}

func (w *world) run(run string) reply {
	return w.weir("weir run %s", strings.Replace(run, "/", " --cycle ", 1))
}
