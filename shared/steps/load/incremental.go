package load

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// maxRetried caps the marks of rejected rows that a run leaves to the next.
const maxRetried = 200

// progress is how far an extraction has come. It is a stored format, as part of a savedLoad.
type progress struct {
	// Rows have been read, and After is the key of the last, as SQL.
	Rows  int64    `json:"rows"`
	After []string `json:"after,omitempty"`
	Ended bool     `json:"ended,omitempty"`

	// The rest is for an incremental load. Unless it is a Rerun, Span grows as rows are read.
	Span  extracts.Span `json:"span"`
	Rerun bool          `json:"rerun,omitempty"`
	// Present caps the watermark, so that one row dated far ahead does not hide all that follow.
	Present int64 `json:"present"`
	// Retried counts by mark the rows that earlier runs have rejected.
	Retried map[int64]int `json:"retried,omitempty"`
	// Unmarked counts the rows that have no mark, and Dropped the rejects that no later run will try.
	Unmarked int64 `json:"unmarked,omitempty"`
	Dropped  int64 `json:"dropped,omitempty"`
}

// increment picks the rows that may be new.
//
// A run reads from an overlap behind the watermark, and the upsert leaves alone the rows that it has already. It also
// reads the rows that have no mark, and those that the run before it rejected.
type increment struct {
	*extraction
	marker
}

func (e *extraction) openIncrement(ctx context.Context, target *warehouse.Table) (err error) {
	n := &increment{extraction: e}
	if n.marker, err = e.newMarker(); err != nil {
		return fmt.Errorf("incremental: %w", err)
	}
	var top, own *extracts.Span
	var filled bool
	err = e.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		// A table for each period starts empty.
		if filled = e.table != e.To.Table; !filled && !e.found.Missing {
			if filled, err = warehouse.Any(ctx, reader, target.SQL, history.EveryRow); err != nil {
				return err
			}
		}
		top, own, err = extracts.Memory{Job: e.job}.Spans(ctx, reader)
		return err
	})
	if err != nil {
		return err
	}
	const none = extracts.None
	span := extracts.Span{Run: e.job.ID.RunID.String(), Basis: n.basis(), From: none, To: none, High: none}
	e.progress = progress{Span: span, Present: n.present(e.job.Macros.Calendar.Location())}
	switch {
	case top == nil:
	case top.Basis != span.Basis:
		e.logf("Reading every row, since the step's source, target or columns have changed.")
	case !filled:
		e.logf("Reading every row, since the table %s has none.", e.table)
	case own != nil && own.Basis == span.Basis:
		n.repeat(*own, *top)
	default:
		n.follow(*top)
	}
	if e.progress.Span.From != none {
		e.logf("Reading the rows whose %s is %s or more.", n.column.Name, n.text(e.progress.Span.From))
	}
	e.increment, e.paging = n, e.newPaging()
	return nil
}

// basis stands for all that decides which rows the table should have from below the watermark.
func (n *increment) basis() string {
	columns, _ := json.Marshal(n.wanted) // it holds only text
	from, to := n.From, n.To
	return digestOf(from.Connection, from.Table, from.Query, from.Where, to.Table, to.Where, n.Filter, string(columns),
		n.column.Name, n.column.Type.Kind.String())
}

// replays is set if a key may have several rows. One of those can be read again only with all that came after it.
func (n *increment) replays() bool { return n.Winner() != nil }

func (n *increment) follow(top extracts.Span) {
	p := &n.progress
	p.Span.From, p.Span.To, p.Span.High, p.Retried = n.behind(top.High), top.To, top.High, top.Rejected
	if top.Owed != nil {
		p.Span.From = min(p.Span.From, *top.Owed)
	}
	for mark := range p.Retried {
		if n.replays() && mark != extracts.None {
			p.Span.From = min(p.Span.From, mark)
		}
	}
}

func (n *increment) repeat(own, top extracts.Span) {
	p := &n.progress
	if p.Span, p.Rerun, p.Retried = own, true, top.Rejected; n.replays() {
		p.Span.To = max(own.To, top.To)
	}
	p.Span.Rejected = nil
	maps.DeleteFunc(p.Retried, func(mark int64, _ int) bool { return mark > p.Span.To || n.replays() && mark < own.From })
}

// condition is empty if every row is read.
func (n *increment) condition() string {
	if n == nil {
		return ""
	}
	p, d := &n.progress, n.theirs
	var within []string
	if p.Span.From != extracts.None {
		within = append(within, n.compare(d, ">=", p.Span.From))
	}
	switch {
	case p.Rerun && p.Span.To == extracts.None:
		within = []string{"1 = 0"}
	case p.Rerun:
		within = append(within, n.compare(d, "<=", p.Span.To))
	case within == nil:
		return ""
	}
	either := []string{strings.Join(within, " and "), d.Quote(n.column.Name) + " is null"}
	if !n.serial {
		either = append(either, n.compare(d, "<=", dawn-microsPerDay))
	}
	for _, mark := range slices.Sorted(maps.Keys(p.Retried)) {
		if mark != extracts.None && mark < p.Span.From {
			either = append(either, n.compare(d, ">=", mark)+" and "+n.compare(d, "<=", mark))
		}
	}
	return strings.Join(either, " or ")
}

// admit raises the watermark by a batch's rows, and takes out those that only a loose condition let in.
func (n *increment) admit(batch *rows.Batch) error {
	p, kept := &n.progress, 0
	for i := range batch.Len() {
		row := batch.Row(i)
		mark, err := n.markOf(row)
		switch {
		case err != nil:
			return err
		case mark == extracts.None:
			p.Unmarked++
		case n.loose && (mark < p.Span.From && p.Retried[mark] == 0 || p.Rerun && mark > p.Span.To):
			continue
		case !p.Rerun:
			if p.Span.To = max(p.Span.To, mark); mark <= p.Present {
				p.Span.High = max(p.Span.High, mark)
			}
		}
		if kept < i {
			copy(batch.Row(kept), row)
		}
		kept++
	}
	batch.Values = batch.Values[:kept*batch.Width]
	return nil
}

// noteRejects leaves rejected rows to the next run, and returns how many of them an earlier run has answered for.
func (n *increment) noteRejects(marks []int64) (repeated int64) {
	p := &n.progress
	for _, mark := range marks {
		if p.Span.Rejected == nil {
			p.Span.Rejected = map[int64]int{}
		}
		if p.Span.Rejected[mark] == 0 && p.Retried[mark] == 0 && len(p.Span.Rejected) >= maxRetried {
			p.Dropped++
			continue
		}
		if p.Span.Rejected[mark]++; p.Span.Rejected[mark] <= p.Retried[mark] {
			repeated++
		}
	}
	return repeated
}

// capSerial keeps the watermark within what the first of several snapshots can see.
func (n *increment) capSerial(ctx context.Context) error {
	if !n.serial || n.progress.Present != math.MaxInt64 {
		return nil
	}
	err := n.origin.Read(ctx, func(reader warehouse.Reader) error {
		found, err := warehouse.All(ctx, reader, n.selectOf("max("+n.theirs.Quote(n.column.Name)+")", n.condition()))
		if v := (rows.Value{}); err == nil && n.parser.Parse([]byte(warehouse.Text(found[0][0])), &v) == nil {
			n.progress.Present = v.Int
		}
		return err
	})
	if err != nil {
		return n.unreadable(err)
	}
	return nil
}

// conclude notes the range that has been read, and returns the watermark.
func (n *increment) conclude(memo *extracts.Memo) (watermark string) {
	p := &n.progress
	if p.Unmarked > 0 {
		n.source.warn("%s has %s with no %s, which every run reads again", n.from, steps.Count(p.Unmarked, "row"), n.column.Name)
	}
	if len(p.Span.Rejected) > 0 {
		n.source.warn("each run tries the rejected rows again, until they are mended or gone")
	}
	if p.Dropped > 0 {
		n.source.warn("%s will not be tried again unless %s changes; once they are mended, rerun %s", steps.Count(p.Dropped, "rejected row"), n.column.Name, p.Span.Run)
	}
	if p.Span.High != extracts.None {
		watermark = n.text(p.Span.High)
	}
	memo.Span, memo.Rerun = &p.Span, p.Rerun
	return watermark
}
