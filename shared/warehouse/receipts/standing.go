package receipts

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

const stands = "done_attempt > 0 and undone = 0"

// Work is a step's work that stands in the database.
type Work struct {
	Writer jobs.Writer
	State  string
	// Target is a load's table, as SQL.
	Target string
	At     time.Time
}

// Standing lists the work of the steps of some names, and of the loads into some tables, which are given in lower case
// and without quotes. It reads every receipt.
func Standing(ctx context.Context, reader warehouse.Reader, steps, tables []string) (all []Work, err error) {
	table, err := definition.Find(ctx, reader)
	if table == nil || err != nil {
		return nil, err
	}
	text := reader.Dialect().Text
	var wanted []string
	for _, step := range steps {
		wanted = append(wanted, "step = "+text(step))
	}
	for _, name := range tables {
		wanted = append(wanted, "lower(target) like "+text("%"+name[strings.LastIndexByte(name, '.')+1:]+"%"))
	}
	found, err := warehouse.All(ctx, reader,
		fmt.Sprintf("select project, env, run, step, state, target, done_at from %s where %s and (%s) order by done_at",
			table.SQL, stands, strings.Join(wanted, " or ")))
	for _, row := range found {
		group, _, _ := strings.Cut(*row[2], "/")
		at, _ := time.Parse(time.RFC3339, warehouse.Text(row[6])) // Commit wrote it
		writer := jobs.Writer{Project: *row[0], Env: *row[1], Group: group, Step: *row[3]}
		all = append(all, Work{Writer: writer, State: *row[4], Target: warehouse.Text(row[5]), At: at})
	}
	return all, err
}

// Published tells whether a writer's work stands in a cycle, or with no cycle in any.
func Published(ctx context.Context, reader warehouse.Reader, writer jobs.Writer, cycle string) (bool, error) {
	table, err := definition.Find(ctx, reader)
	if table == nil || err != nil {
		return false, err
	}
	text := reader.Dialect().Text
	ofRun := "run = " + text(writer.Run(cycle))
	if cycle == "" {
		ofRun = "run like " + text(writer.Group+"/%")
	}
	return warehouse.Any(ctx, reader, table.SQL, fmt.Sprintf("project = %s and env = %s and %s and step = %s and %s",
		text(writer.Project), text(writer.Env), ofRun, text(writer.Step), stands))
}
