package digests

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Claim is a slice that a step answers for.
type Claim struct {
	Pick
	// From says how the slice's sum is found.
	From Start
	// Final is set if the rows are those of one cycle, which later cycles have no cause to change. A seal then keeps
	// those off too.
	Final bool
	// Audited, Shared, Foreign and View are as in jobs.Slice.
	Audited, Shared, Foreign, View bool
}

// Start is where the sum of a claimed slice comes from.
type Start uint8

const (
	// FromRows reads the rows as they are now.
	FromRows Start = iota
	// FromNothing is for a slice that has no rows, apart from any that are yet to be given to Inserted.
	FromNothing
	// FromEntry goes on from the sum that earlier steps have kept, and reads the rows only if there is none. It is for
	// a slice that may be far larger than the step's work, and gives up on one of more than maxWholeRows.
	FromEntry
)

// maxWholeRows is the most rows that a step reads only to keep digests, beyond those that it works on or are sealed.
const maxWholeRows = 5_000_000

// Take makes the job's step answer for a slice. Each change from now on is kept in its sum, and Slices reports it. If
// no sum can be kept, it returns the slice with the reason.
func (b *Book) Take(ctx context.Context, claim Claim) (uncovered []jobs.Slice, err error) {
	e := &entry{Pick: claim.Pick, Columns: steps.ColumnNames(b.described.Columns)}
	why := Unsteady(claim.Where, b.dialect.Engine)
	if why == "" {
		why, err = b.take(ctx, e, claim)
	}
	if why == "" || err != nil {
		return nil, err
	}
	slice := sliceOf(b.job, b.target, &entry{Pick: claim.Pick, Step: b.job.ID.Name, Audited: claim.Audited})
	return []jobs.Slice{uncoveredIf(why, slice)}, nil
}

// uncoveredIf takes the digest from a slice, if there is a reason to.
func uncoveredIf(why string, slice jobs.Slice) jobs.Slice {
	if why != "" {
		slice.Uncovered = why
		slice.Columns, slice.Rows, slice.Digest, slice.Drift = nil, 0, "", ""
	}
	return slice
}

func (b *Book) take(ctx context.Context, e *entry, claim Claim) (whyNot string, err error) {
	if b.sql == "" {
		return "the table is one of Weir's own", nil
	}
	if err := b.lock(ctx, b.tx); err != nil {
		return "", err
	}
	stored, err := b.find(ctx, b.tx, e)
	if err != nil {
		return "", err
	}
	if stored != nil {
		e = stored
	}
	if claim.From != FromEntry || stored == nil || e.Blind {
		var now Sum
		if now, whyNot, err = b.present(ctx, e, claim); whyNot != "" || err != nil {
			return whyNot, err
		}
		if stored == nil {
			e.Sum = now
		}
		e.Drift = now.minus(e.Sum)
		e.Blind = false
	}
	// A slice that its own run has published stays that step's, when the run goes on to audit it.
	if !claim.Audited || e.Run != b.job.ID.RunID.String() || e.Audited {
		e.Step = b.job.ID.Name
		e.Audited, e.Shared, e.Foreign = claim.Audited, claim.Shared, claim.Foreign
		e.Final = claim.Final && !groupClears(b.job, b.target)
		e.View = claim.View
	}
	e.Run = b.job.ID.RunID.String()
	cycle := b.job.Macros.Cycle
	if stored == nil || cycle.Begin.Before(e.Begins) {
		e.Begins = cycle.Begin.UTC()
	}
	if cycle.End.After(e.Ends) {
		e.Ends = cycle.End.UTC()
	}
	return "", b.save(ctx, b.tx, e)
}

// present gives the sum of a slice's rows now, or says why it cannot.
func (b *Book) present(ctx context.Context, e *entry, claim Claim) (now Sum, whyNot string, err error) {
	if claim.From == FromNothing {
		return Sum{}, "", nil
	}
	within := b.where(b.condition(e.Pick))
	err = b.Read(ctx, func(reader warehouse.Reader) error {
		if claim.Audited {
			if total, known, err := b.sumOfOwnLoads(ctx, reader, within); known || err != nil {
				now = total
				return err
			}
		}
		if claim.From == FromEntry && !isOfNoRun(e) {
			if large, err := b.hasMoreThan(ctx, reader, within, maxWholeRows); large || err != nil {
				whyNot = fmt.Sprintf("it has more than %s rows, and the step's own cannot be told from the rest",
					humanize.Comma(maxWholeRows))
				return err
			}
		}
		found, unpicked, err := b.sumAll(ctx, reader, []*entry{e})
		now = found[e.id()]
		return cmp.Or(err, unpicked[e.id()])
	})
	if err != nil && !isFatal(ctx, err) {
		b.logf("No digest is kept of %s, since its rows cannot be read: %v", b.target, err)
		return Sum{}, "its rows could not be read", nil
	}
	return now, whyNot, err
}

// Slices reports, as they now are, the slices of the table that the job's run answers for.
func (b *Book) Slices(ctx context.Context, stamps ...string) ([]jobs.Slice, error) {
	entries, err := b.withStamps(ctx, b.tx, append(stamps, noStamp, jobs.NoRun)...)
	return b.ofOwnRun(entries), err
}

// Has tells whether a slice has an entry.
func (b *Book) Has(ctx context.Context, stamp string) (bool, error) {
	found, err := b.withStamps(ctx, b.tx, stamp)
	return len(found) > 0, err
}

func (b *Book) ofOwnRun(entries []*entry) (own []jobs.Slice) {
	columns := steps.ColumnNames(b.described.Columns)
	for _, e := range entries {
		// The slice with the table's present columns stands for the same rows.
		outdated := slices.ContainsFunc(entries, func(other *entry) bool {
			return other != e && other.Pick == e.Pick && other.Run == e.Run && slices.Equal(other.Columns, columns)
		})
		if e.Run == b.job.ID.RunID.String() && !outdated {
			own = append(own, sliceOf(b.job, b.target, e))
		}
	}
	return own
}

// sliceOf describes an entry for the job's result. It leaves the connection to the caller.
func sliceOf(job jobs.Job, table string, e *entry) jobs.Slice {
	slice := jobs.Slice{
		Run: job.ID.RunID.String(), Step: e.Step, Host: job.Step.Host, Table: table, Stamp: e.Stamp, Where: e.Where,
		Audited: e.Audited, Shared: e.Shared, Foreign: e.Foreign, View: e.View,
		Columns: e.Columns, Rows: e.expected().Rows, Digest: e.expected().String(), Changes: e.Changes,
	}
	if e.Blind {
		return uncoveredIf(e.Unmeasured.Run+" changed the table, and could not measure what it did", slice)
	}
	if e.Drift != (Sum{}) {
		slice.Drift = e.Drift.String()
	}
	return slice
}

// On sets the connection of some slices, and returns them.
func On(connection string, all []jobs.Slice) []jobs.Slice {
	for i := range all {
		all[i].Connection = connection
	}
	return all
}

// OfOneCycle tells whether some text, such as a condition, comes out otherwise for both neighbours of the macros' cycle.
func OfOneCycle(macros calendar.Macros, text string) bool {
	own, _ := macros.Text(text) // a fault leaves all three the same
	for _, cycle := range []calendar.Cycle{macros.Calendar.Previous(macros.Cycle), macros.Calendar.Next(macros.Cycle)} {
		macros.Cycle, macros.Run = cycle, macros.Group+"/"+cycle.Name
		if other, _ := macros.Text(text); other == own {
			return false
		}
	}
	return true
}

// Unsteady says why a condition may pick other rows later, although none has changed. It is empty if it cannot.
func Unsteady(where, engine string) string {
	if where == "" {
		return ""
	}
	if len(sqltext.Mentions("select 1 where "+where, engine)) > 0 {
		return "its condition reads a table, so it may pick other rows later"
	}
	if sqltext.IsVolatile(where, engine) {
		return "its condition reads the clock, so it may pick other rows later"
	}
	return ""
}
