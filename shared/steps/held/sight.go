package held

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Seen gives the held steps whose work a job does before its own. An audit that publishes does only the work that is
// its own to commit, since it would otherwise commit another audit's too.
func Seen(job jobs.Job) []jobs.Job {
	sees := func(held jobs.Job) bool { return job.Step.Audit != nil && withinReach(job, held) }
	if slices.ContainsFunc(job.Held, job.Publishes) {
		sees = job.Publishes
	} else if job.Step.RehearsesWhileHeld() && job.HeldBy != nil {
		sees = job.HeldWith
	}
	return slices.DeleteFunc(slices.Clone(job.Held), func(held jobs.Job) bool { return !sees(held) })
}

// withinReach tells whether a job can see a held step's rows. It cannot if another host holds them, in a database that
// the job does not use.
func withinReach(job, held jobs.Job) bool {
	urls := job.Project.Connections
	return held.Step.Host == job.Step.Host || slices.ContainsFunc(job.Step.Connections(), func(own string) bool {
		return slices.ContainsFunc(held.Step.Connections(), func(other string) bool { return urls[own] == urls[other] })
	})
}

// RefuseBlind fails a job that would read a table without the rows that an earlier step of its run holds for it.
// weir validate finds most of these. Only the database knows what lies behind a view or a routine.
func RefuseBlind(ctx context.Context, site steps.Site, job jobs.Job) error {
	seen := Seen(job)
	for _, held := range job.Held {
		if slices.ContainsFunc(seen, func(other jobs.Job) bool { return other.ID == held.ID }) {
			continue
		}
		table, by, err := readBy(ctx, site, job, held)
		if err != nil {
			return err
		}
		if table != "" {
			return fmt.Errorf("this step reads %s%s, but the rows from %s are held until %s passes, "+
				"so it would find only the old ones. "+
				"Have it wait for %[4]s; or set hold: false on %[3]s", table, by, held.ID.Name, held.HeldBy[0])
		}
	}
	return nil
}

// readBy names a table of a held step that a job reads, if there is one, and the way in which it does.
func readBy(ctx context.Context, site steps.Site, job, held jobs.Job) (table, by string, err error) {
	var connection string
	var tables, inFull []string
	for _, use := range held.Project.Uses(held.Step, held.Macros) {
		if use.Writes {
			connection = use.Connection
			tables = append(tables, bare(use.Table))
			inFull = append(inFull, sqltext.Folded(use.Table))
		}
	}
	var uses []spec.Use
	for _, use := range job.Project.Uses(job.Step, job.Macros) {
		switch {
		case use.Writes || use.Connection != "" &&
			job.Project.Connections[use.Connection] != job.Project.Connections[connection]:
		case use.Table == "" && use.SQL == "":
			return tables[0], ", as far as Weir can tell", nil
		default:
			uses = append(uses, use)
		}
	}
	if len(uses) == 0 {
		return "", "", nil
	}
	db, err := site.Database(ctx, connection)
	if err != nil {
		return "", "", err
	}
	var built map[string]string
	err = db.Read(ctx, func(reader warehouse.Reader) (err error) {
		built, err = warehouse.BuiltOn(ctx, reader, tables)
		return err
	})
	for _, use := range uses {
		for _, mention := range append(sqltext.Mentions(use.SQL, db.Dialect().Engine),
			sqltext.Mention{Table: use.Table}) {
			if slices.Contains(inFull, sqltext.Folded(mention.Table)) {
				return mention.Table, "", err
			}
		}
		for _, name := range append(sqltext.Names(use.SQL, db.Dialect().Engine), bare(use.Table)) {
			// The table's own name may be a column's, or that of a table in another schema.
			if behind := built[name]; behind != "" && behind != name {
				return behind, " by way of " + name, err
			}
		}
	}
	return "", "", err
}

func bare(table string) string {
	parts := warehouse.SplitName(table)
	return sqltext.Folded(parts[len(parts)-1])
}
