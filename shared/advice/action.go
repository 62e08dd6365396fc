// Package advice lets a message say what to do next without knowing who reads it.
//
// A message names each action in plain words, such as "rerun daily/2026-11-30 through 2026-12-02", and the same
// actions travel beside it as data. A front end puts its own wording in the place of those words: the terminal a
// command (see the package commands), and the console a link. Wherever only the text is kept, as in the ledger, it
// still says what to do.
package advice

import (
	"maps"
	"slices"
	"strings"
)

// Kind is what an action does.
type Kind string

// These change something.
const (
	KindRun      Kind = "run"
	KindRerun    Kind = "rerun"
	KindRollback Kind = "rollback"
	KindStop     Kind = "stop"
	KindBackfill Kind = "backfill"
	KindAdopt    Kind = "adopt"
	KindSeal     Kind = "seal"
	KindReopen   Kind = "reopen"
	KindApply    Kind = "apply"
	KindPull     Kind = "pull"
	KindWorker   Kind = "worker"
)

// These only look at something.
const (
	KindStatus   Kind = "status"
	KindEvidence Kind = "evidence"
	KindLogs     Kind = "logs"
	KindLedger   Kind = "ledger"
	KindWorkers  Kind = "workers"
)

// These add something to the request that was refused, or to a rerun.
const (
	KindAddNote  Kind = "add_note"
	KindAddEarly Kind = "add_early"
	KindAddParam Kind = "add_param"
	KindAddFile  Kind = "add_file"
	KindAddEnv   Kind = "add_env"
	KindAddName  Kind = "add_name"
)

// Action is one thing that a person can do next. Make one with the function of its kind.
type Action struct {
	Kind    Kind              `json:"action" doc:"What to do, such as rerun, rollback or add_note."`
	Text    string            `json:"text" doc:"The words that name this action in the message."`
	On      string            `json:"on,omitempty" doc:"The group, run, step, host, parameter or environment."`
	Params  map[string]string `json:"params,omitempty" doc:"For a rerun: new values."`
	File    string            `json:"file,omitempty" doc:"For a rerun: the file to read in place of the load's own."`
	From    string            `json:"from,omitempty" doc:"A backfill's first cycle, or the writer to adopt from."`
	Through string            `json:"through,omitempty" doc:"The last cycle of a rerun or a backfill."`
	Step    string            `json:"step,omitempty" doc:"For adopt: the step that from is for."`
	Version string            `json:"version,omitempty" doc:"For apply: the version whose edits are given up."`
	Safe    bool              `json:"safe,omitempty" doc:"Set if a preview has already shown that it loses nothing."`
}

// String gives the action's plain words, so that an action can be an argument of Sprintf.
func (a Action) String() string { return a.Text }

// Run creates a run, which is written GROUP/CYCLE, or carries it on.
func Run(run string) Action { return Action{Kind: KindRun, On: run, Text: "start " + run} }

// RerunOptions are those of a rerun. Each may be left out.
type RerunOptions struct {
	Params        map[string]string
	File, Through string
}

// Rerun redoes a run or a step.
func Rerun(target string, options RerunOptions) Action {
	words := []string{"rerun", target}
	for _, name := range slices.Sorted(maps.Keys(options.Params)) {
		words = append(words, "with", name+"="+options.Params[name])
	}
	if options.File != "" {
		words = append(words, "with the file", options.File)
	}
	if options.Through != "" {
		words = append(words, "through", options.Through)
	}
	return Action{
		Kind: KindRerun, On: target, Text: strings.Join(words, " "),
		Params: options.Params, File: options.File, Through: options.Through,
	}
}

// Rollback takes back the work of a run or a step.
func Rollback(target string) Action {
	return Action{Kind: KindRollback, On: target, Text: "roll back " + target}
}

// Stop stops a run or a step.
func Stop(target string) Action { return Action{Kind: KindStop, On: target, Text: "stop " + target} }

// Backfill runs a range of a group's cycles.
func Backfill(group, first, last string) Action {
	text := "backfill " + group + " from " + first + " to " + last
	return Action{Kind: KindBackfill, On: group, From: first, Through: last, Text: text}
}

// Adopt has a group take over the rows that another writer published.
func Adopt(group string) Action { return Action{Kind: KindAdopt, On: group, Text: "adopt " + group} }

// AdoptStep has one step of a group carry on from a named writer.
func AdoptStep(group, step, writer string) Action {
	text := "adopt the step " + step + " of " + group + " from " + writer
	return Action{Kind: KindAdopt, On: group, Step: step, From: writer, Text: text}
}

// Seal locks a finished run and all that it needed.
func Seal(run string) Action { return Action{Kind: KindSeal, On: run, Text: "seal " + run} }

// Reopen lifts the seal of a run.
func Reopen(run string) Action { return Action{Kind: KindReopen, On: run, Text: "reopen " + run} }

// Apply stores the project's files as the newest version.
func Apply() Action { return Action{Kind: KindApply, Text: "apply the project's files"} }

// Overwrite is Apply, giving up the console's edits up to a version.
func Overwrite(version string) Action {
	return Action{Kind: KindApply, Version: version, Text: "an apply that overwrites " + version}
}

// Pull writes the console's edits to the project's files.
func Pull() Action { return Action{Kind: KindPull, Text: "a pull"} }

// Worker starts a worker for a host. The host may be one that has yet to be named.
func Worker(host string) Action {
	if host == "" {
		return Action{Kind: KindWorker, Text: "a worker"}
	}
	return Action{Kind: KindWorker, On: host, Text: "a worker for " + host}
}

// Status shows a run.
func Status(run string) Action { return Action{Kind: KindStatus, On: run, Text: "open " + run} }

// ListRuns shows the runs that there are.
func ListRuns() Action { return Action{Kind: KindStatus, Text: "the overview"} }

// Evidence shows what an audit found.
func Evidence(step string) Action {
	return Action{Kind: KindEvidence, On: step, Text: "open the evidence of " + step}
}

// Logs shows what a step wrote.
func Logs(step string) Action {
	return Action{Kind: KindLogs, On: step, Text: "open the log of " + step}
}

// Ledger shows every change to a run.
func Ledger(run string) Action {
	return Action{Kind: KindLedger, On: run, Text: "the ledger of " + run}
}

// ListWorkers shows the workers.
func ListWorkers() Action { return Action{Kind: KindWorkers, Text: "open the list of workers"} }

// AddNote repeats a request with a note.
func AddNote() Action { return Action{Kind: KindAddNote, Text: "add a note"} }

// AddEarly repeats a start, allowing a cycle that has not ended.
func AddEarly() Action { return Action{Kind: KindAddEarly, Text: "start it early"} }

// AddParam repeats a request with a value for a parameter.
func AddParam(name string) Action {
	return Action{Kind: KindAddParam, On: name, Text: "give " + name + " a value"}
}

// AddFile reruns a load with the path of a file.
func AddFile() Action { return Action{Kind: KindAddFile, Text: "a rerun"} }

// AddEnv repeats a request in another environment.
func AddEnv(env string) Action {
	return Action{Kind: KindAddEnv, On: env, Text: "use the environment " + env}
}

// AddName repeats a decision under another name, where names are not verified.
func AddName() Action { return Action{Kind: KindAddName, Text: "Approve under another name"} }
