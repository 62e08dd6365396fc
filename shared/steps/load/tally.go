package load

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
)

// tally accounts for every row. It is a stored format, as part of a savedLoad.
type tally struct {
	Read     int64 `json:"read"`
	Loaded   int64 `json:"loaded"`
	Rejected int64 `json:"rejected"`
	Blank    int64 `json:"blank"`
	Filtered int64 `json:"filtered,omitempty"`
	// Of the rejected rows of a sync, Spared counts those whose key is known, and Keyless those whose key is unreadable.
	Spared  int64 `json:"spared,omitempty"`
	Keyless int64 `json:"keyless,omitempty"`
	// Repeated counts the rejects of an incremental load that an earlier run has held against max_rejects.
	Repeated int64 `json:"repeated,omitempty"`
	// Misses follows the order of the columns. Dictionaries is a digest of what their lookups read.
	Misses       []engine.Misses `json:"misses,omitempty"`
	Dictionaries uint64          `json:"dictionaries,omitempty"`
	// Sums follows the order of the step's totals.
	Sums []*rows.Sum `json:"sums,omitempty"`
	// FirstReject describes it.
	FirstReject string `json:"first_reject,omitempty"`
	// FirstInTotal describes the first reject for a value in a column that is summed.
	FirstInTotal string `json:"first_in_total,omitempty"`
}

func (t *tally) sum(i int) *rows.Sum {
	for len(t.Sums) <= i {
		t.Sums = append(t.Sums, &rows.Sum{})
	}
	return t.Sums[i]
}

func (t *tally) missed(i int) *engine.Misses {
	for len(t.Misses) <= i {
		t.Misses = append(t.Misses, engine.Misses{})
	}
	return &t.Misses[i]
}

func (t *tally) add(c converted) {
	loaded, rejected := int64(c.batch.Len()), int64(len(c.rejects))
	if t.Rejected == 0 && rejected > 0 {
		t.FirstReject = describe(c.rejects[0])
	}
	t.Read, t.Loaded, t.Rejected, t.Blank = t.Read+loaded+rejected, t.Loaded+loaded, t.Rejected+rejected, t.Blank+c.blank
	t.Read, t.Filtered = t.Read+c.filtered, t.Filtered+c.filtered
	t.Spared, t.Keyless = t.Spared+c.spared.count, t.Keyless+c.spared.keyless
	for i, missed := range c.misses {
		t.missed(i).Add(missed)
	}
	for i := range c.sums {
		t.sum(i).AddSum(&c.sums[i])
	}
}

// record counts a batch's rows, and keeps its rejects.
func (l *load) record(out converted) error {
	if l.tally.add(out); out.marks != nil {
		l.tally.Repeated += l.extraction.increment.noteRejects(out.marks)
	}
	for _, reject := range out.rejects {
		if l.tally.FirstInTotal == "" && slices.ContainsFunc(l.Totals, func(name string) bool { return strings.EqualFold(name, reject.Column) }) {
			l.tally.FirstInTotal = describe(reject)
		}
		if err := l.job.Reject(reject); err != nil {
			return fmt.Errorf("cannot keep a rejected row: %w", err)
		}
	}
	return nil
}

func describe(r engine.Reject) string {
	place := fmt.Sprintf("%s:%d", r.File, r.Line)
	if r.Key != "" {
		place = fmt.Sprintf("%s (%s)", r.File, r.Key)
	}
	if r.Column == "" {
		return fmt.Sprintf("%s: the row %s", place, r.Reason)
	}
	value := strings.ReplaceAll(strconv.Quote(steps.Shorten(r.Value)), `\\x`, `\x`)
	return fmt.Sprintf("%s: column %s: %s %s", place, r.Column, value, r.Reason)
}

// limit is max_rejects.
type limit struct{ steps.Limit }

// hopeless tells whether the load must fail whatever the rest of the source holds.
func (r limit) hopeless(t *tally) bool { return r.Percent == nil && t.Rejected-t.Repeated > r.Count }

// seenEnough tells whether a failing load has collected enough further rejects for them to be put right at once.
func (r limit) seenEnough(t *tally) bool {
	const lookFurther = 1000
	return r.hopeless(t) && t.Rejected-t.Repeated-r.Count > lookFurther
}

func (r limit) exceeded(t *tally) bool { return r.Over(t.Rejected-t.Repeated, t.Read) }

// judge decides whether what has been read may be published.
func (l *load) judge() error {
	switch t := &l.tally; {
	case l.limit.exceeded(t):
		return fmt.Errorf("%s. Rejected %d of %s read, and max_rejects is %s, so nothing was loaded",
			t.FirstReject, t.Rejected, steps.Count(t.Read, "row"), l.limit.Text)
	case t.Loaded > 0 || l.AllowEmpty || l.Incremental != nil:
		return nil
	case t.Filtered > 0:
		return fmt.Errorf("the filter left out %d of %s read and none is left, so nothing was loaded; if that is expected, set allow_empty: true",
			t.Filtered, steps.Count(t.Read, "row"))
	case t.Rejected > 0:
		return fmt.Errorf("%s. Every row was rejected, so nothing was loaded", t.FirstReject)
	}
	return fmt.Errorf("%s has no rows, so nothing was loaded; if that is expected, set allow_empty: true", l.from)
}
