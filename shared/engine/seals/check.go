package seals

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// DataCheck sums up the verdicts on some slices.
type DataCheck struct {
	// At is when the last slice was verified.
	At time.Time `json:"at,omitzero"`
	// Slices is the sum of the other five counts.
	Slices       int `json:"slices"`
	Unchanged    int `json:"unchanged"`
	ChangedByRun int `json:"changed_by_run"`
	Altered      int `json:"altered"`
	Uncovered    int `json:"uncovered"`
	// Unread counts the slices whose database failed, or took too long.
	Unread int `json:"unread"`
	// Differences has the first of the altered slices, and Gaps the first of the uncovered or unread ones.
	Differences []jobs.Verdict `json:"differences,omitempty"`
	Gaps        []jobs.Verdict `json:"gaps,omitempty"`
}

// listedVerdicts caps each of a check's lists, so that a record can hold them.
const listedVerdicts = 25

func listed(list []jobs.Verdict, verdict jobs.Verdict) []jobs.Verdict {
	if len(list) == listedVerdicts {
		return list
	}
	return append(list, verdict)
}

// Add counts some verdicts.
func (c *DataCheck) Add(verdicts []jobs.Verdict) {
	for _, verdict := range verdicts {
		c.Slices++
		switch verdict.Status {
		case jobs.DataUnchanged:
			c.Unchanged++
		case jobs.DataChangedByRun:
			c.ChangedByRun++
		case jobs.DataAltered:
			c.Altered++
			c.Differences = listed(c.Differences, verdict)
		case jobs.DataUncovered:
			c.Uncovered++
			c.Gaps = listed(c.Gaps, verdict)
		}
	}
}

func (c *DataCheck) addUnread(unread []jobs.Slice, why string) {
	for _, slice := range unread {
		c.Slices++
		c.Unread++
		c.Gaps = listed(c.Gaps, slice.Verdict(jobs.DataUncovered, why))
	}
}

// Summary gives the counts in words, as in "3 slices: 2 unchanged, 1 not covered".
func (c DataCheck) Summary() string {
	var parts []string
	for _, part := range []struct {
		count int
		words string
	}{
		{c.Altered, "altered"}, {c.Unchanged, "unchanged"}, {c.ChangedByRun, "changed by later runs"},
		{c.Uncovered, "not covered"}, {c.Unread, "could not be read"},
	} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprint(part.count, " ", part.words))
		}
	}
	switch c.Slices {
	case 0:
		return "no rows to verify"
	case 1:
		return "1 slice: " + strings.TrimPrefix(parts[0], "1 ")
	}
	return fmt.Sprintf("%d slices: %s", c.Slices, strings.Join(parts, ", "))
}

// AlteredLines describes each altered slice that is listed, and counts the rest.
func (c DataCheck) AlteredLines() []string { return lines(c.Differences, c.Altered) }

// GapLines does the same for the slices that are uncovered or unread.
func (c DataCheck) GapLines() []string { return lines(c.Gaps, c.Uncovered+c.Unread) }

func lines(verdicts []jobs.Verdict, total int) (described []string) {
	for _, verdict := range verdicts {
		described = append(described, verdict.Run+", "+verdict.Slice+": "+verdict.Detail)
	}
	if total > len(verdicts) {
		described = append(described, fmt.Sprintf("and %d more", total-len(verdicts)))
	}
	return described
}

func (c DataCheck) listAltered() string { return "  " + strings.Join(c.AlteredLines(), "\n  ") }

// account is the ledger's record of a check, which names what it found altered or could not vouch for.
func (c DataCheck) account() string {
	return state.Clip(strings.Join(slices.Concat([]string{c.Summary()}, c.AlteredLines(), c.GapLines()), "; "))
}

// slicesPerStep is the most slices that are verified before the seal's place is stored.
const slicesPerStep = 32

func (t *turn) nextSlices() []jobs.Slice {
	table := t.cover.tableAt(t.record.Checking.Slices)
	return table[:min(len(table), slicesPerStep)]
}

// checkNext adds the next slices to the check that is under way, and stores nothing. If ctx runs short, it leaves them
// to the next turn. If they have had a whole turn, they are too large for one, and count as unread.
func (t *turn) checkNext(ctx context.Context) ([]jobs.Verdict, error) {
	next := t.nextSlices()
	reading, cancel := leavingTimeToCommit(ctx)
	defer cancel()
	verdicts, err := t.data.Verify(reading, next)
	switch {
	case err == nil:
		t.record.Checking.Add(verdicts)
	case reading.Err() == nil || ctx.Err() != nil:
		return nil, err
	case t.steps == 0:
		t.record.Checking.addUnread(next, "it could not be read within the time limit")
	}
	return verdicts, nil
}

// leavingTimeToCommit ends a tenth of ctx's time before it.
func leavingTimeToCommit(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Until(deadline)/10*9)
}

func (r *record) endCheck(at time.Time) {
	r.Checked, r.Checking = r.Checking, DataCheck{}
	r.Checked.At = at
}
