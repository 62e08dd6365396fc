package replicate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/snapshots"
)

// run compares the source with the version's list of its tables, and arranges the snapshot for their loads.
func run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	r := job.Step.Definition.(*Replicate)
	result := jobs.Result{Source: r.From.Connection}
	db, err := site.Database(ctx, r.From.Connection)
	if err != nil {
		return result, err
	}
	found, err := List(ctx, db, r.describes)
	if err != nil {
		return result, fmt.Errorf("cannot list the tables of %s: %w", r.From.Connection, err)
	}
	d := r.compare(found)
	if len(d.dropped) == len(r.Tables) {
		return result, fmt.Errorf("%s has none of the %s that it had, so nothing was copied. "+
			"Check that it is the right database, and that its user may still read them",
			r.From.Connection, steps.Count(int64(len(r.Tables)), "table"))
	}
	r.logTables(job, found)
	result.SchemaChanges = d.describe(r.From.Connection)
	result.Warnings = slices.Concat(result.SchemaChanges, r.goneWarnings(), r.idleEntries(found), r.heirsLeftOut(found))
	result.Summary = fmt.Sprintf("found %s to copy from %s; %s",
		steps.Count(int64(len(r.Tables)-len(d.dropped)), "table"), r.From.Connection, r.shareSnapshot(ctx, job))
	return result, nil
}

// difference names the tables in which a source differs from the version.
type difference struct{ gained, dropped, rekeyed []string }

func (r *Replicate) compare(found listing) (d difference) {
	unseen := map[string]Table{}
	for _, table := range r.Tables {
		unseen[table.Name] = table
	}
	for _, table := range found {
		listed, known := unseen[table.Name]
		delete(unseen, table.Name)
		if !known && r.picks(table) {
			d.gained = append(d.gained, table.Name)
		} else if known && len(table.Columns) > 0 && !slices.Equal(listed.Key, r.keyOf(table)) {
			d.rekeyed = append(d.rekeyed, table.Name)
		}
	}
	d.dropped = slices.Sorted(maps.Keys(unseen))
	return d
}

func (d difference) describe(source string) (changes []string) {
	add := func(tables []string, ofOne, ofSeveral string) {
		if len(tables) == 1 {
			changes = append(changes, fmt.Sprintf(ofOne, source, tables[0]))
		} else if len(tables) > 1 {
			changes = append(changes, fmt.Sprintf(ofSeveral, source, lists.Some(tables)))
		}
	}
	add(d.gained, "%s has the new table %s, which is not copied until the project's files are applied again",
		"%s has the new tables %s, which are not copied until the project's files are applied again")
	add(d.dropped, "%s has dropped the table %s. Its copy is kept; add it to exclude once that is expected",
		"%s has dropped the tables %s. Their copies are kept; add them to exclude once that is expected")
	add(d.rekeyed, "%s has changed the primary key of %s, which is not used until the project's files are applied again",
		"%s has changed the primary keys of %s, which are not used until the project's files are applied again")
	return changes
}

// idleEntries warns of those that match nothing.
func (r *Replicate) idleEntries(found listing) (warnings []string) {
	for _, entry := range r.From.Tables {
		if isPattern(entry) && !found.picksAny(entry) {
			warnings = append(warnings, fmt.Sprintf("tables has %s, which matches nothing in %s", entry, r.From.Connection))
		}
	}
	for _, entry := range r.From.Exclude {
		if !found.excludesAny(entry) {
			warnings = append(warnings, fmt.Sprintf("exclude has %s, which matches nothing in %s now", entry, r.From.Connection))
		}
	}
	return warnings
}

// heirsLeftOut warns of the rows that a query of a copied table shows, and that no copy has.
func (r *Replicate) heirsLeftOut(found listing) (warnings []string) {
	for _, table := range found {
		at := slices.IndexFunc(table.Ancestors, func(name string) bool { return r.picks(spec.SourceTable{Name: name}) })
		if at >= 0 && !r.picks(table) && !r.excludes(table.Name) {
			warnings = append(warnings, fmt.Sprintf("%s inherits from %s, and its rows are in no copy; add it to tables or to exclude",
				table.Name, table.Ancestors[at]))
		}
	}
	return warnings
}

// logTables names what is left out, and any new tables in full.
func (r *Replicate) logTables(job jobs.Job, found listing) {
	for _, table := range found {
		asTable := spec.SourceTable{Name: table.Name}
		switch {
		case r.picks(table) && !slices.ContainsFunc(r.Tables, func(t Table) bool { return t.Name == table.Name }):
			fmt.Fprintf(job.Log, "%s is new, and is not copied.\n", table.Name)
		case r.picks(table):
		case r.excludes(table.Name):
			fmt.Fprintf(job.Log, "%s is excluded.\n", table.Name)
		case r.picks(asTable):
			fmt.Fprintf(job.Log, "%s is a view, or a virtual table or a part of one, and is copied only if tables names it.\n", table.Name)
		}
	}
}

// shareSnapshot has the loads that can do so read one snapshot, and says which those are.
func (r *Replicate) shareSnapshot(ctx context.Context, job jobs.Job) string {
	registry := snapshots.Of(ctx)
	switch {
	case r.From.Snapshot != nil && !*r.From.Snapshot, job.Trial:
		return "each is read from its own snapshot"
	case registry == nil:
		return "each is read from its own snapshot, since functions cannot share one; give the step a host for that"
	}
	tables := map[string]string{}
	for _, table := range r.Tables {
		tables[job.ID.Name+"."+table.Step] = table.Name
	}
	var sharing []jobs.StepID
	var apart []string
	for _, step := range job.Project.Groups[job.ID.Group].Steps {
		switch table, isLoad := tables[step.Name]; {
		case !isLoad || !*step.Enabled:
		case loadspec.Of(step).Replica.Shares && step.Host == job.Step.Host:
			sharing = append(sharing, job.ID.Step(step.Name))
		default:
			apart = append(apart, table)
		}
	}
	if len(sharing) == 0 {
		return "each is read from its own snapshot"
	}
	registry.Reserve(sharing)
	if len(apart) > 0 {
		return "they are read from one snapshot, except " + lists.Few(apart)
	}
	return "they are read from one snapshot"
}
