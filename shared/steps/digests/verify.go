package digests

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Verify gives a verdict on each of some slices of one table, all of which have a digest. It only reads, and sees the
// rows and their entries at one moment.
func Verify(ctx context.Context, db warehouse.Database, ofTable []jobs.Slice) (verdicts []jobs.Verdict, err error) {
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		v, err := newVerifier(ctx, reader, ofTable)
		if err != nil {
			return err
		}
		for _, slice := range ofTable {
			verdict, err := v.judge(ctx, slice)
			if err != nil {
				return fmt.Errorf("%s: %w", slice.Describe(), err)
			}
			verdicts = append(verdicts, verdict)
		}
		return nil
	})
	return verdicts, err
}

type verifier struct {
	table
	reader warehouse.Reader
	// found has the sum of each slice as it is now, and unpicked the error of each whose condition no longer runs.
	found    sums
	unpicked map[string]error
}

// newVerifier reads the table once for all the slices.
func newVerifier(ctx context.Context, reader warehouse.Reader, ofTable []jobs.Slice) (*verifier, error) {
	t, err := findTable(ctx, reader, ofTable[0].Table)
	if err != nil {
		return nil, err
	}
	t.target = ofTable[0].Table
	// A table that may not be read must not pass for one whose conditions no longer run.
	if len(t.described.Columns) > 0 {
		if _, err := warehouse.Any(ctx, reader, t.described.SQL, noRow); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", t.target, err)
		}
	}
	byID := map[string]*entry{}
	for _, slice := range ofTable {
		byID[entryOf(slice).id()] = entryOf(slice)
	}
	v := &verifier{table: t, reader: reader}
	v.found, v.unpicked, err = t.sumAll(ctx, reader, slices.Collect(maps.Values(byID)))
	return v, err
}

func (v *verifier) judge(ctx context.Context, slice jobs.Slice) (jobs.Verdict, error) {
	var published, drift Sum
	if err := published.UnmarshalText([]byte(slice.Digest)); err != nil {
		return jobs.Verdict{}, err
	}
	if err := drift.UnmarshalText([]byte(slice.Drift)); err != nil {
		return jobs.Verdict{}, err
	}
	id := entryOf(slice).id()
	found := v.found[id]
	if found == published && v.unpicked[id] == nil {
		return slice.Verdict(jobs.DataUnchanged, "unchanged, with "+steps.Count(found.Rows, "row")), nil
	}

	e, err := v.find(ctx, v.reader, entryOf(slice))
	if err != nil {
		return jobs.Verdict{}, err
	}
	expected := published
	if e != nil && e.Changes > slice.Changes {
		expected = e.Sum.plus(drift)
		if by, all := e.runsSince(slice.Changes); found == expected && len(by) > 0 {
			return changedBy(slice, by, all, found), nil
		}
		if e.Unmeasured.Number > slice.Changes {
			return slice.Verdict(jobs.DataUncovered, "its rows differ, and "+e.Unmeasured.Run+
				" has changed the table without measuring what it did"), nil
		}
	}
	if slice.Unrecorded {
		return slice.Verdict(jobs.DataUncovered, "its rows differ, but a later cycle may have changed them, "+
			"and Weir keeps no record of changes in this database"), nil
	}
	if slice.View {
		return slice.Verdict(jobs.DataUncovered, "its rows differ, but it is a view, and Weir follows only tables"), nil
	}
	detail := "changed by something else: " + v.difference(slice, expected, found)
	if v.sql == "" && !slice.Audited {
		detail += "; and " + tableName + ", which has what later runs did, is missing from this database"
	}
	return slice.Verdict(jobs.DataAltered, detail), nil
}

// runsSince names the runs that have changed the slice since it had so many changes. all is false if the entry has
// forgotten the earliest of them.
func (e *entry) runsSince(changes int64) (runs []string, all bool) {
	for _, c := range e.Latest {
		if c.Number > changes {
			runs = append(runs, c.Run)
		}
	}
	return runs, len(runs) < maxLatest
}

func changedBy(slice jobs.Slice, runs []string, all bool, found Sum) jobs.Verdict {
	who := lists.Some(runs)
	if !all {
		who = "later runs, the last being " + runs[len(runs)-1]
	}
	verdict := slice.Verdict(jobs.DataChangedByRun, fmt.Sprintf("changed by %s, and by nothing else: from %s to %s",
		who, steps.Count(slice.Rows, "row"), steps.Count(found.Rows, "row")))
	verdict.By = runs
	return verdict
}

// difference says what it can of how the rows differ. A sum cannot tell which of them do.
func (v *verifier) difference(slice jobs.Slice, expected, found Sum) string {
	has := steps.ColumnNames(v.described.Columns)
	lost := slices.DeleteFunc(slices.Clone(slice.Columns), func(name string) bool { return slices.Contains(has, name) })
	switch cause := v.unpicked[entryOf(slice).id()]; {
	case len(has) == 0:
		return "the table is gone"
	case len(lost) > 0:
		return "the table has lost the column " + lists.Some(lost)
	case cause != nil:
		return "its condition no longer runs: " + cause.Error()
	case found.Rows != expected.Rows:
		return fmt.Sprintf("it has %s, and should have %d", steps.Count(found.Rows, "row"), expected.Rows)
	}
	return "it has the right number of rows, and some of their values differ"
}
