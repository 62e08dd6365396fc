package writers

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// A step's tables are named as they would be in the cycle of this time, so that the tables of all its periods count as
// one. Claims store those names.
var anyTime = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)

// written gives the tables that a step changes, as it spells them, and those among them that its script creates.
func written(job jobs.Job, macros calendar.Macros, dialect warehouse.Dialect) (names, created []string) {
	for _, use := range job.Project.Uses(job.Step, macros) {
		if use.Writes {
			names = append(names, use.Table)
		}
		if !use.Script {
			continue
		}
		for _, mention := range sqltext.Mentions(use.SQL, dialect.Engine) {
			if mention.Verb != "" {
				names = append(names, mention.Table)
			}
			if mention.Verb == sqltext.Creates {
				created = append(created, mention.Table)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), created
}

// timeless gives the job's macros in the cycle of anyTime, as the step of a writer would have them.
func timeless(job jobs.Job, as jobs.Writer) calendar.Macros {
	macros := job.Macros
	macros.Cycle = macros.Calendar.At(anyTime)
	params := map[string]string{}
	for name := range job.Project.Groups[job.ID.Group].Params {
		params[name] = macros.Params[name].Text
	}
	// A task's arguments may hold the cycle too.
	if afresh, err := job.Project.Macros(job.ID.Group, job.ID.Name, macros.Cycle.Name, params); err == nil {
		macros = afresh
	}
	macros.Env = as.Env
	macros.Group = as.Group
	macros.Run = as.Run(macros.Cycle.Name)
	macros.Attempt = 1
	macros.Version = "1"
	return macros
}

// inFull gives one spelling to a table. One that is missing would be made in the schema of home, which is SQL.
func inFull(ctx context.Context, reader warehouse.Reader, home, name string) (full string, exists bool, err error) {
	table, err := warehouse.Find(ctx, reader, name)
	switch {
	case err != nil:
		return "", false, err
	case table != nil:
		return sqltext.Folded(table.SQL), true, nil
	case len(warehouse.SplitName(name)) > 1:
		return sqltext.Folded(name), false, nil
	}
	return sqltext.Folded(home[:strings.LastIndexByte(home, '.')+1] + name), false, nil
}
