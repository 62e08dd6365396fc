package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

// treeFilter selects part of the audit tree. An empty field selects all.
type treeFilter struct {
	cycle, frequency, group, layer, status string
	tags                                   map[string]string
}

func (f *treeFilter) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.cycle, "cycle", "", "in the tree, show this `CYCLE` in place of the latest")
	flags.StringVar(&f.frequency, "frequency", "", "only groups with this `KIND` of cycle, such as day")
	flags.StringVar(&f.group, "group", "", "only this `GROUP`")
	flags.StringVar(&f.layer, "layer", "", "only audits of this `LAYER`")
	flags.StringVar(&f.status, "status", "", "only audits with this `STATUS`")
	flags.StringToStringVar(&f.tags, "tag", nil, "only audits with this tag, as `NAME=VALUE`")
}

var cycleOf = map[string]string{
	"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "yearly": "year",
}

func (f treeFilter) apply(runs []queries.RunStatus) []queries.RunStatus {
	differs := func(wanted, found string) bool { return wanted != "" && wanted != found }
	kept := []queries.RunStatus{}
	for _, run := range runs {
		run.Steps = slices.DeleteFunc(run.Steps, func(step queries.StepStatus) bool {
			for name, value := range f.tags {
				if string(step.Tags[name]) != value {
					return true
				}
			}
			return differs(f.layer, step.Layer) || differs(f.status, string(step.Status))
		})
		group, _, _ := strings.Cut(run.Run, "/")
		bare := len(run.Steps) == 0 && (f.layer != "" || len(f.tags) > 0 || differs(f.status, string(run.Status)))
		if !bare && !differs(f.group, group) && !differs(cmp.Or(cycleOf[f.frequency], f.frequency), run.Frequency) {
			kept = append(kept, run)
		}
	}
	return kept
}

// branch is one path through the tree, from a frequency to an audit. A run with no audit ends at the run.
type branch struct {
	path  [5]string
	run   queries.RunStatus
	audit queries.StepStatus
}

const runLevel, auditLevel = 2, 4

func branches(runs []queries.RunStatus) (all []branch) {
	for _, run := range runs {
		if len(run.Steps) == 0 {
			all = append(all, branch{path: [5]string{run.Frequency, "", run.Run}, run: run})
		}
		for _, audit := range run.Steps {
			var tags []string
			for _, name := range slices.Sorted(maps.Keys(audit.Tags)) {
				tags = append(tags, name+"="+string(audit.Tags[name]))
			}
			all = append(all, branch{
				[5]string{run.Frequency, strings.Join(tags, " "), run.Run, audit.Layer, audit.Name}, run, audit,
			})
		}
	}
	// Layers and audits keep the order of their group.
	slices.SortStableFunc(all, func(a, b branch) int {
		return slices.Compare(a.path[:runLevel+1], b.path[:runLevel+1])
	})
	return all
}

func auditTree(ctx context.Context, term *terminal.Terminal, s *session.Session, filter treeFilter) error {
	all, err := api.ListAudits.Call(ctx, s, api.CycleQuery{Cycle: filter.cycle})
	if err != nil {
		return err
	}
	runs := filter.apply(slices.Clone(all))
	return term.Show(runs, func() {
		switch {
		case len(all) == 0 && filter.cycle == "":
			term.Out.Print(screen.Plain, "No runs yet. To start one: %s", term.Command("run", "GROUP"))
		case len(runs) == 0:
			term.Out.Print(screen.Plain, "No audit matches.")
		default:
			printTree(term, branches(runs))
		}
	})
}

func printTree(term *terminal.Terminal, all []branch) {
	table := screen.NewTable("AUDITS", "STATUS", "DETAIL")
	var last [5]string
	var waiting []string
	for _, b := range all {
		indent := ""
		for level, label := range b.path {
			if label == "" {
				continue
			}
			name := screen.Text(indent + label)
			switch {
			case slices.Equal(b.path[:level+1], last[:level+1]):
			case level == runLevel && b.path[1] != "" && settled(all, b):
				table.Add(screen.Cell{Text: name.Text, Style: screen.Bold}, screen.Text(""), screen.Text(""))
			case level == runLevel:
				table.Add(screen.Cell{Text: name.Text, Style: screen.Bold}, report.StatusCell(b.run.Status),
					screen.Text(report.RunDetail(term, b.run)))
			case level == auditLevel:
				table.Add(name, report.StatusCell(b.audit.Status), screen.Text(report.StepDetail(term, b.audit)))
			default:
				table.Add(name, screen.Text(""), screen.Text(""))
			}
			indent += "  "
		}
		last = b.path
		if b.audit.Status == state.Waiting {
			waiting = append(waiting, term.Command("evidence", b.run.Run+"/"+b.audit.Name))
		}
	}
	term.Out.Table(table)
	if len(waiting) > 0 {
		term.Out.Print(screen.Yellow, "\nWaiting for a decision:")
		term.Out.Print(screen.Plain, "  %s", strings.Join(waiting, "\n  "))
	}
}

// settled tells whether a run's audits under one set of tags are through, while others of its audits are not. The
// run's status then says nothing about this part of the tree.
func settled(all []branch, of branch) bool {
	open := func(step queries.StepStatus) bool {
		return step.Status != state.Succeeded && step.Status != state.Skipped
	}
	here := slices.ContainsFunc(all, func(b branch) bool {
		return slices.Equal(b.path[:runLevel+1], of.path[:runLevel+1]) && open(b.audit)
	})
	return !here && slices.ContainsFunc(of.run.Steps, open)
}
