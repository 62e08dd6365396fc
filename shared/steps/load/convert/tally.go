package convert

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
)

// Tally counts every row. It is a stored format, as part of a paused load.
type Tally struct {
	Read     int64 `json:"read"`
	Loaded   int64 `json:"loaded"`
	Rejected int64 `json:"rejected"`
	Blank    int64 `json:"blank"`
	Filtered int64 `json:"filtered,omitempty"`
	// Of the rejected rows of a sync, Spared counts those whose key is known, and Keyless those whose key is
	// unreadable.
	Spared  int64 `json:"spared,omitempty"`
	Keyless int64 `json:"keyless,omitempty"`
	// Repeated counts the rejects of an incremental load that an earlier run has held against max_rejects.
	Repeated int64 `json:"repeated,omitempty"`
	// Misses follows the order of the columns. Dictionaries is a digest of what their lookups read.
	Misses       []jobs.Misses `json:"misses,omitempty"`
	Dictionaries uint64        `json:"dictionaries,omitempty"`
	// Sums follows the order of the step's totals.
	Sums []*rows.Sum `json:"sums,omitempty"`
	// Digest is that of the loaded rows, as far as they have been hashed.
	Digest digests.Sum `json:"digest,omitzero"`
	// FirstReject says where the first reject is, and why it was rejected.
	FirstReject string `json:"first_reject,omitempty"`
	// FirstInTotal describes the first reject for a value in a column that is summed.
	FirstInTotal string `json:"first_in_total,omitempty"`
}

func (t *Tally) sum(i int) *rows.Sum {
	for len(t.Sums) <= i {
		t.Sums = append(t.Sums, &rows.Sum{})
	}
	return t.Sums[i]
}

func (t *Tally) missed(i int) *jobs.Misses {
	for len(t.Misses) <= i {
		t.Misses = append(t.Misses, jobs.Misses{})
	}
	return &t.Misses[i]
}

func (t *Tally) add(c Converted) {
	loaded, rejected := int64(c.batch.Len()), int64(len(c.rejects))
	if t.Rejected == 0 && rejected > 0 {
		t.FirstReject = describe(c.rejects[0])
	}
	t.Read += loaded + rejected + c.filtered
	t.Loaded += loaded
	t.Rejected += rejected
	t.Filtered += c.filtered
	t.Blank += c.blank
	t.Digest.AddSum(c.digest)
	t.Spared += c.spared.count
	t.Keyless += c.spared.keyless
	for i, missed := range c.misses {
		t.missed(i).Add(missed)
	}
	for i := range c.sums {
		t.sum(i).AddSum(&c.sums[i])
	}
}

func describe(r jobs.Reject) string {
	place := fmt.Sprintf("%s:%d", r.File, r.Line)
	if r.Key != "" {
		place = fmt.Sprintf("%s (%s)", r.File, r.Key)
	}
	if r.Column == "" {
		return fmt.Sprintf("%s: the row %s", place, r.Reason)
	}
	value := strings.ReplaceAll(strconv.Quote(steps.Shorten(r.Value)), `\\x`, `\x`)
	if r.Hidden && r.Value == sight.Mask {
		value = sight.Mask
	}
	return fmt.Sprintf("%s: column %s: %s %s", place, r.Column, value, r.Reason)
}

// limit is max_rejects.
type limit struct{ steps.Limit }

// hopeless tells whether there are so many rejects that the load must fail, whatever the rest of the source holds.
func (r limit) hopeless(t *Tally) bool { return r.Percent == nil && t.Rejected-t.Repeated > r.Count }

// seenEnough tells whether a failing load has collected enough further rejects for them to be put right at once.
func (r limit) seenEnough(t *Tally) bool {
	const lookFurther = 1000
	return r.hopeless(t) && t.Rejected-t.Repeated-r.Count > lookFurther
}

func (r limit) exceeded(t *Tally) bool { return r.Over(t.Rejected-t.Repeated, t.Read) }
