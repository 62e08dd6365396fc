// Package commands words advice as command lines, for the terminal and for alerts.
package commands

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/calendar"
)

// Flags lead a command to the right project, environment and server.
type Flags struct {
	// Before come ahead of the command's name, and After come last.
	Before, After []string
}

// ToServer leads commands to the server at a URL. With none, they have no flags.
func ToServer(url string) Flags { return Flags{After: flag("--url", url)} }

// Line writes a command, quoted for a shell.
func (f Flags) Line(words ...string) string {
	line := slices.Concat([]string{"weir"}, f.Before, words, f.After)
	for i, word := range line {
		line[i] = calendar.ShellWord(word)
	}
	return strings.Join(line, " ")
}

// Word writes a message with a command, or a flag, in the place of each action that it names.
func (f Flags) Word(message advice.Message) string {
	var text strings.Builder
	for _, part := range message.Parts() {
		if part.Action == nil {
			text.WriteString(part.Text)
		} else {
			text.WriteString(f.For(*part.Action))
		}
	}
	return text.String()
}

// For words one action. One that only a newer Weir knows keeps its plain words.
func (f Flags) For(action advice.Action) string {
	switch action.Kind {
	case advice.KindAddNote:
		return "add a note, with --note"
	case advice.KindAddEarly:
		return "add --early"
	case advice.KindAddParam:
		return "give it with --param " + action.On + "=VALUE"
	case advice.KindAddFile:
		return "weir rerun --file"
	case advice.KindAddEnv:
		return "add --env " + calendar.ShellWord(action.On)
	case advice.KindAddName:
		return "Add --as NAME to approve under another name"
	}
	if words := Arguments(action); words != nil {
		return f.Line(words...)
	}
	return action.Text
}

// Arguments returns those of the command that does an action, or nil if no whole command does.
func Arguments(action advice.Action) []string {
	words := []string{string(action.Kind)}
	if action.On != "" {
		words = append(words, action.On)
	}
	switch action.Kind {
	case advice.KindRun:
		group, cycle, _ := strings.Cut(action.On, "/")
		return []string{"run", group, "--cycle", cycle}
	case advice.KindRerun:
		for _, name := range slices.Sorted(maps.Keys(action.Params)) {
			words = append(words, "--param", name+"="+action.Params[name])
		}
		return slices.Concat(words, flag("--file", action.File), flag("--through", action.Through))
	case advice.KindRollback, advice.KindStop:
		if action.Safe {
			words = append(words, "--yes")
		}
		return words
	case advice.KindBackfill:
		return append(words, "--from", action.From, "--to", action.Through)
	case advice.KindAdopt:
		return slices.Concat(words, flag("--step", action.Step), flag("--from", action.From))
	case advice.KindReopen:
		return append(words, "--note", "WHY")
	case advice.KindApply:
		return append(words, flag("--overwrite", action.Version)...)
	case advice.KindWorker:
		return append([]string{"worker"}, flag("--host", action.On)...)
	case advice.KindPull, advice.KindStatus, advice.KindEvidence, advice.KindLogs, advice.KindLedger,
		advice.KindWorkers, advice.KindSeal:
		return words
	}
	return nil
}

// flag is left out if it has no value.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}
