package extract

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/drift"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/warehouse"
)

// maxRetried caps the marks of rejected rows that a run leaves to the next.
const maxRetried = 200

// Progress is how far an extraction has come. It is a stored format, as part of a paused load.
type Progress struct {
	// Rows have been read, and After is the key of the last, as SQL.
	Rows  int64    `json:"rows"`
	After []string `json:"after,omitempty"`
	Ended bool     `json:"ended,omitempty"`

	// The rest is for an incremental load. Unless it is a Rerun, Span grows as rows are read.
	Span  extracts.Span `json:"span"`
	Rerun bool          `json:"rerun,omitempty"`
	// Reached is, for a rerun, the last mark that any run had loaded when this one read its source.
	Reached int64 `json:"reached,omitempty"`
	// Present caps the watermark. It is the Ceiling of a marks.Limit.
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
	marker
	relation *relation
	progress *Progress
	// replays is set if a key may have several rows. Such a row can then be read again only together with every later
	// one, or it would overwrite them.
	replays bool
}

func (s *Source) openIncrement(ctx context.Context, found publish.Found) (err error) {
	n := &increment{relation: s.relation, progress: &s.progress, replays: s.step.Winner() != nil}
	if n.marker, err = s.newMarker(); err != nil {
		return fmt.Errorf("incremental: %w", err)
	}
	var top, own *extracts.Span
	var filled bool
	err = s.target.Database().Read(ctx, func(reader warehouse.Reader) (err error) {
		// A table for each period starts empty.
		filled = s.target.Name() != s.step.To.Table
		if !filled && !found.Missing {
			if filled, err = warehouse.Any(ctx, reader, found.Table.SQL, history.EveryRow); err != nil {
				return err
			}
		}
		top, own, err = extracts.Memory{Job: s.job}.Spans(ctx, reader)
		return err
	})
	if err != nil {
		return err
	}
	const none = extracts.None
	span := extracts.Span{Run: s.job.ID.RunID.String(), Basis: s.basis(n.column), From: none, To: none, High: none}
	s.progress = Progress{Span: span, Present: n.present(s.job.Macros.Calendar.Location())}
	switch {
	case top == nil:
	case top.Basis != span.Basis:
		s.logf("Reading every row, since the step's source, target or columns have changed.")
	case !filled:
		s.logf("Reading every row, since the table %s has none.", s.target.Name())
	case own != nil && own.Basis == span.Basis:
		n.repeat(*own, *top)
	default:
		n.follow(*top)
	}
	if s.progress.Span.From != none {
		s.logf("Reading the rows whose %s is %s or more.", n.column.Name, n.text(s.progress.Span.From))
	}
	s.increment = n
	s.paging = s.newPaging()
	return nil
}

// basis is a digest of all that decides which rows the table should have from below the watermark.
func (s *Source) basis(marked warehouse.Column) string {
	columns, _ := json.Marshal(s.mapping.Wanted) // it holds only text
	from, to := s.step.From, s.step.To
	return drift.Digest(from.Connection, from.Table, from.Query, from.Where, to.Table, to.Where, s.step.Filter,
		string(columns),
		marked.Name, marked.Type.Kind.String())
}

// follow reads on from the latest run.
func (n *increment) follow(top extracts.Span) {
	p := n.progress
	p.Span.From = n.behind(top.Open.Watermark(top.High))
	p.Span.To = top.To
	p.Span.High = top.High
	p.Retried = top.Rejected
	p.Span.Open = top.Open
	if top.Owed != nil {
		p.Span.From = min(p.Span.From, *top.Owed)
	}
	for mark := range p.Retried {
		if n.replays && mark != extracts.None {
			p.Span.From = min(p.Span.From, mark)
		}
	}
}

// repeat reads the range that this run read before, for a rerun.
func (n *increment) repeat(own, top extracts.Span) {
	p := n.progress
	p.Span, p.Rerun, p.Reached, p.Retried = own, true, top.To, top.Rejected
	if n.replays {
		p.Span.To = max(own.To, top.To)
	}
	p.Span.Rejected = nil
	maps.DeleteFunc(p.Retried, func(mark int64, _ int) bool { return mark > p.Span.To || n.replays && mark < own.From })
}

// condition is empty if every row is read.
func (n *increment) condition() string {
	if n == nil {
		return ""
	}
	p, d := n.progress, n.relation.dialect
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
		either = append(either, n.compare(d, "<=", earliestTime-microsPerDay))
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
	p, kept := n.progress, 0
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
			p.Span.To = max(p.Span.To, mark)
			if mark <= p.Present {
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
func (n *increment) noteRejects(rejected []int64) (repeated int64) {
	p := n.progress
	for _, mark := range rejected {
		if p.Span.Rejected == nil {
			p.Span.Rejected = map[int64]int{}
		}
		if p.Span.Rejected[mark] == 0 && p.Retried[mark] == 0 && len(p.Span.Rejected) >= maxRetried {
			p.Dropped++
			continue
		}
		p.Span.Rejected[mark]++
		if p.Span.Rejected[mark] <= p.Retried[mark] {
			repeated++
		}
	}
	return repeated
}

// findLimit keeps the watermark from passing rows that none of the run's snapshots may see.
func (n *increment) findLimit(ctx context.Context) error {
	p := n.progress
	limit, err := marks.Source{
		DB: n.relation.db, Query: n.relation.query.SQL, Range: n.condition(),
		Column: n.relation.dialect.Quote(n.column.Name),
		Parser: n.parser, Present: p.Present, OwnOverlap: n.overlap != nil, High: p.Span.High, Open: p.Span.Open,
	}.Limit(ctx)
	p.Present, p.Span.Open = limit.Ceiling, limit.Open
	return err
}

// conclude notes the range that has been read, and returns the watermark.
func (n *increment) conclude(memo *extracts.Memo, warnings *convert.Warnings) (watermark string) {
	p := n.progress
	if p.Unmarked > 0 {
		warnings.Add("%s has %s with no %s, which every run reads again",
			n.relation.query.Name, steps.Count(p.Unmarked, "row"), n.column.Name)
	}
	if len(p.Span.Rejected) > 0 {
		warnings.Add("each run tries the rejected rows again, until they are mended or gone")
	}
	if p.Dropped > 0 {
		warnings.Add("%s will not be tried again unless %s changes; once they are mended, rerun %s",
			steps.Count(p.Dropped, "rejected row"), n.column.Name, p.Span.Run)
	}
	if mark := p.Span.Open.Watermark(p.Span.High); mark != extracts.None {
		watermark = n.text(mark)
	}
	memo.Span, memo.Rerun, memo.Reached = &p.Span, p.Rerun, p.Reached
	return watermark
}
