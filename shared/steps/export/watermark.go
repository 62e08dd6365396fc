package export

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// maxWindow is the most rows whose digests one run keeps.
	maxWindow = 5_000_000
	day       = 24 * time.Hour
)

// digest stands for the values of a row.
type digest [16]byte

// marked is a row with the value of its incremental column: an int, or days or microseconds since 1970.
type marked struct {
	mark   int64
	digest digest
}

// watermark picks the rows that no other run has exported.
//
// A run reads from the floor of the run before it, which lies an overlap behind that run's watermark. It tells the
// rows that it has seen there from late ones by their digests. So each run keeps the digests of its rows from its floor
// up, and of its late rows, which a redo of an earlier run would meet.
type watermark struct {
	*history
	column string
	at     int
	parser *rows.Parser
	// overlap is how far a run reads behind the watermark. It is nil if the column holds numbers and the step sets
	// none.
	overlap *int64
	// now is the highest mark that the watermark may reach in this run. It is the Ceiling of a marks.Limit.
	now int64
	// digested are the places of the columns that make a digest.
	digested []int

	// span is the range that this run exports. If later runs have built on an earlier attempt of this one, settled is
	// that attempt's High, and no new row may lie above it. Otherwise settled is the greatest int64.
	span    span
	settled int64
	// late is the highest mark that earlier runs have passed.
	late        int64
	others, own map[digest]int
	window      []marked
	pruneAt     int
	buffer      []byte
}

// chooseRows returns the query for the rows to export, or for those that may be new.
func (e *export) chooseRows(ctx context.Context) (string, error) {
	if e.Incremental == nil {
		return e.query, nil
	}
	w := &watermark{history: newHistory(e.db, e.job), pruneAt: 1 << 16}
	query := "select * from (" + e.query + ") marked"
	if err := e.db.Read(ctx, func(reader warehouse.Reader) error { return w.open(ctx, e, reader, query) }); err != nil {
		return "", err
	}
	if err := w.findLimit(ctx, e); err != nil {
		return "", fmt.Errorf("cannot read %s: %w", e.from, err)
	}
	e.watermark = w
	if w.span.From == marks.None {
		return query, nil
	}
	e.logf("Reading the rows whose %s is %s or later.", w.column, w.text(w.span.From))
	return query + " where " + w.condition(), nil
}

// open finds the column, and what other runs have exported.
func (w *watermark) open(ctx context.Context, e *export, reader warehouse.Reader, query string) error {
	empty, err := reader.Query(ctx, query+" where 1 = 0")
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", e.from, err)
	}
	source := empty.Columns()
	if err := cmp.Or(empty.Close(), w.chooseColumn(e, source)); err != nil {
		return fmt.Errorf("incremental: %w", err)
	}
	if err := w.read(ctx, reader); err != nil {
		return err
	}
	if err := w.place(source); err != nil {
		return fmt.Errorf("incremental: %w", err)
	}
	w.others, w.own, err = w.digests(ctx, reader, w.span.From, w.settled < math.MaxInt64)
	return err
}

// findLimit keeps the floor from passing rows that the run's snapshot may not see.
func (w *watermark) findLimit(ctx context.Context, e *export) error {
	if w.settled < math.MaxInt64 {
		return nil
	}
	limit, err := marks.Source{
		DB: e.db, Query: e.query, Range: w.condition(), Column: e.db.Dialect().Quote(w.column),
		Parser: w.parser, Present: w.now, OwnOverlap: w.overlap != nil, High: w.span.High, Open: w.span.Open,
	}.Limit(ctx)
	w.now, w.span.Open = limit.Ceiling, limit.Open
	if len(limit.Open) > 0 {
		e.logf(marks.Remark)
	}
	return err
}

// condition is empty if every row is read.
func (w *watermark) condition() string {
	if w.span.From == marks.None {
		return ""
	}
	dialect, bound := w.db.Dialect(), w.text(w.span.From)
	if w.parser.Type.Kind != rows.Int {
		if dialect.TimesAreText && w.parser.Type.Kind != rows.Date {
			// The text may have a T or an offset, so the query starts a day early, and admit makes the exact cut.
			bound = w.text(w.span.From - day.Microseconds())[:len(time.DateOnly)]
		}
		bound = dialect.Value(bound, w.parser.Type)
	}
	return fmt.Sprintf("%[1]s >= %[2]s or %[1]s is null", dialect.Quote(w.column), bound)
}

func (w *watermark) text(mark int64) string {
	return string((&rows.Value{Int: mark}).AppendText(nil, w.parser.Type))
}

func (w *watermark) chooseColumn(e *export, source []warehouse.Column) (err error) {
	if w.at, err = findColumn(source, e.Incremental.Column); err != nil {
		return err
	}
	kind := source[w.at].Type.Kind
	zone := e.job.Macros.Calendar.Location()
	overlap := e.Incremental.Overlap
	t := source[w.at].Type
	if kind == rows.Decimal && t.Scale == 0 && (t.Precision > 0 || source[w.at].Native == "number") {
		// These decimals are whole numbers, such as a BIGINT UNSIGNED, or a serial number on Oracle.
		kind = rows.Int
	}
	w.column = source[w.at].Name
	w.parser, _ = rows.NewParser(rows.Type{Kind: kind}, rows.Notation{Zone: zone}) // it has no format to be wrong
	if kind == rows.Int {
		if w.overlap, err = marks.ParseOverlap(overlap); err != nil {
			return fmt.Errorf("%s is an int, so overlap needs a number, not %s", w.column, overlap)
		}
		return nil
	}
	if !kind.Temporal() {
		return fmt.Errorf("%s needs to be declared as an int, date or timestamp, but is %s",
			w.column, cmp.Or(source[w.at].Native, "without a type"))
	}
	length, err := calendar.ParseLength(cmp.Or(overlap, marks.DefaultOverlap))
	if err != nil {
		return fmt.Errorf("%s is a %s, so overlap needs a length of time such as 2h, not %s", w.column, kind, overlap)
	}
	now := time.Now()
	_, offset := now.In(zone).Zone()
	if kind != rows.TimestampTZ {
		// Wall time may be the project's or UTC.
		now = now.Add(time.Duration(min(offset, 0)) * time.Second)
	}
	w.now, w.overlap = now.UnixMicro(), new(length.Microseconds())
	if kind == rows.Date {
		w.now /= day.Microseconds()
		w.overlap = new(int64((length + day - 1) / day))
	}
	return nil
}

// place finds where this run starts, from those before it.
func (w *watermark) place(source []warehouse.Column) error {
	const none = marks.None
	w.span = span{Column: w.column + " " + w.parser.Type.String(), From: none, High: none, Top: none}
	w.settled, w.late = math.MaxInt64, none
	for _, column := range source {
		w.span.Digested = append(w.span.Digested, column.Name)
	}
	for _, other := range w.runs {
		if other.run != w.run && other.pending {
			return fmt.Errorf("%s was interrupted while it published its files; run it again or roll it back first",
				other.run)
		}
		if other.run != w.run && other.Column != w.span.Column {
			return fmt.Errorf("%s went by %s, not %s; to start again, give the step another name",
				other.run, other.Column, w.span.Column)
		}
	}
	at := w.position()
	if at > 0 {
		before := w.runs[at-1]
		w.span.From = before.Floor
		w.span.High = before.High
		w.span.Digested = before.Digested
		w.late = before.High
		w.span.Open = before.Open
	}
	if at < len(w.runs)-1 {
		w.span = w.runs[at].span
		w.settled = w.span.High
	}
	// Keeping to the first run's columns lets the source gain one without its rows looking new.
	for _, name := range w.span.Digested {
		at := slices.IndexFunc(source, func(column warehouse.Column) bool { return column.Name == name })
		if at < 0 {
			return fmt.Errorf("the source has lost the column %s, by which Weir knows the rows that it has "+
				"exported; select it, or give the step another name to start again", name)
		}
		w.digested = append(w.digested, at)
	}
	return nil
}

// admit tells whether a row belongs in this run's files.
func (w *watermark) admit(values []*string) (bool, error) {
	var mark rows.Value
	if err := w.parser.Parse([]byte(warehouse.Text(values[w.at])), &mark); err != nil {
		return false, fmt.Errorf("incremental: the %s %q %w", w.column, *values[w.at], err)
	}
	if mark.Null {
		return false, fmt.Errorf("incremental: a row has no %s, so no run could tell whether it is new; fill it in, "+
			"or leave it out with from.where", w.column)
	}
	if mark.Int < w.span.From {
		return false, nil
	}
	row := marked{mark.Int, w.digest(values, mark.Int)}
	switch {
	case w.own[row.digest] > 0:
		w.own[row.digest]--
	case w.others[row.digest] > 0:
		w.others[row.digest]--
		return false, nil
	case row.mark > w.settled:
		return false, nil
	}
	w.span.Top = max(w.span.Top, row.mark)
	if w.settled == math.MaxInt64 {
		w.span.High = max(w.span.High, min(row.mark, w.now))
	}
	w.window = append(w.window, row)
	if len(w.window) < w.pruneAt {
		return true, nil
	}
	return true, w.prune()
}

func (w *watermark) digest(values []*string, mark int64) digest {
	// The mark counts by its value, since a server writes a time in whatever zone it is set to.
	w.buffer = binary.AppendVarint(w.buffer[:0], mark)
	for _, at := range w.digested {
		if value := values[at]; value == nil || at == w.at {
			w.buffer = append(w.buffer, 0)
		} else {
			w.buffer = append(binary.AppendUvarint(w.buffer, uint64(len(*value))+1), *value...)
		}
	}
	sum := sha256.Sum256(w.buffer)
	return digest(sum[:])
}

// prune raises the floor, and forgets the rows that no other run will read.
func (w *watermark) prune() error {
	if w.settled == math.MaxInt64 {
		// The floor never falls, even if overlap has grown: the rows below it have no digests.
		w.span.Floor = max(w.span.From, marks.Behind(w.span.Open.Watermark(w.span.High), w.overlap))
	}
	w.window = slices.DeleteFunc(w.window, func(row marked) bool {
		return row.mark > w.late && row.mark < w.span.Floor
	})
	w.pruneAt = max(w.pruneAt, 2*len(w.window))
	if len(w.window) <= maxWindow {
		return nil
	}
	if len(w.span.Open) > 0 {
		return errors.New("incremental: over 5,000,000 rows lie beyond a transaction that is open in the source; " +
			"run the step again once it has ended")
	}
	return errors.New("incremental: over 5,000,000 rows lie within overlap of the newest; " +
		"choose a finer column or a shorter overlap")
}

// advance records the run as pending, calls publish, and then marks the record as finished.
func (w *watermark) advance(ctx context.Context, publish func() error) error {
	if err := w.prune(); err != nil {
		return err
	}
	if err := w.begin(ctx, w.span, w.window); err != nil {
		return err
	}
	if err := publish(); err != nil {
		return err
	}
	return w.finish(ctx)
}
