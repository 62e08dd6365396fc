package report

import (
	"context"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// WhoCarriesOn says what makes some runs go on, after a command that has only recorded a change to them.
func WhoCarriesOn(term *terminal.Terminal, s *session.Session, runs ...jobs.RunID) {
	if !s.Embedded() {
		term.Err.Print(screen.Plain, "The run carries on by itself. To see it: %s",
			term.Command("status", runs[0].String()))
		return
	}
	var lines []string
	// A group's runs come in order, so one backfill takes them all.
	for i := 0; i < len(runs); {
		last := i
		for last+1 < len(runs) && runs[last+1].Group == runs[i].Group && runs[last+1].Cycle > runs[last].Cycle {
			last++
		}
		line := term.RunCommand(runs[i])
		if last > i {
			line = term.Command("backfill", runs[i].Group, "--from", runs[i].Cycle, "--to", runs[last].Cycle,
				"--existing")
		}
		lines = append(lines, line)
		i = last + 1
	}
	term.Err.Print(screen.Plain, "Unless weir serve is running, carry on with: %s",
		strings.Join(lines, "\n  and then: "))
}

// WhoPublishes says that held rows wait for the next weir run. On one machine, an approval or a skip only records the
// decision.
func WhoPublishes(ctx context.Context, term *terminal.Terminal, s *session.Session, id jobs.StepID) {
	if !s.Embedded() {
		return
	}
	// The decision stands even if the run cannot be read.
	run, _ := api.GetRun.Call(ctx, s, api.Run(id.RunID))
	batch, holds := heldBy(run, id.Name)
	names := evidence.NameSome(batch.Steps)
	switch {
	case holds && len(batch.Audits) > 1:
		term.Err.Print(screen.Plain,
			"The rows of %s are still held. The next weir run publishes them, if their other audits pass too.", names)
	case holds:
		term.Err.Print(screen.Plain, "The rows of %s are still held. The next weir run publishes them.", names)
	}
}
