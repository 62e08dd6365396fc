package digests

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Reading new rows back would take longer than loading them did. So a load hashes its rows as they pass, and that sum is
// used wherever the table is sure to hold exactly what it was sent.

// Passing hashes the rows on their way to a table. It is safe for concurrent use. A nil one hashes none.
type Passing struct{ fields []field }

// NewPassing returns nil if one of the columns may not keep its values as they are sent.
func NewPassing(d warehouse.Dialect, columns []warehouse.Column) *Passing {
	data, stamps := fieldsOf(d, columns, steps.ColumnNames(columns))
	if len(stamps) > 0 || !d.Verbatim.Keeps(columns) {
		return nil
	}
	return &Passing{data}
}

// Sum leaves out a row that has an Odd value. The sum then counts too few, and the rows are read back.
func (p *Passing) Sum(batch *rows.Batch) (sum Sum) {
	if p == nil {
		return sum
	}
	var buffer []byte
	for i := range batch.Len() {
		row := batch.Row(i)
		if !slices.ContainsFunc(row, func(v rows.Value) bool { return v.Odd }) {
			buffer = appendRow(buffer[:0], p.fields, row)
			sum.Add(buffer)
		}
	}
	return sum
}

// Sent are the rows that a load has just inserted.
type Sent struct {
	// Pick picks them, and no others. Stamp is their etl_load, if the table has one.
	Pick  Pick
	Stamp string
	// Columns and Stamps are as in the warehouse.Insertion.
	Columns []warehouse.Column
	Stamps  []warehouse.Constant
	Count   int64
	// Passed is what Passing made of them.
	Passed Sum
}

// Inserted is Change for rows that have all just been inserted.
func (b *Book) Inserted(ctx context.Context, sent Sent) error {
	if b.sql == "" {
		return nil
	}
	if err := b.lock(ctx, b.tx); err != nil {
		return err
	}
	within := b.where(b.condition(sent.Pick))
	m := &measurement{entries: map[string]*entry{}}
	m.after, m.err = b.deduce(ctx, m, within, sent)
	if m.after == nil && m.err == nil {
		m.after, m.err = b.measure(ctx, m, within, []string{sent.Stamp})
	}
	return b.settle(ctx, m)
}

// deduce is measure without reading the rows. It returns nil unless each slice has all of them or none.
func (b *Book) deduce(ctx context.Context, m *measurement, within Rows, sent Sent) (sums, error) {
	total, known, err := b.sumAsStored(ctx, sent)
	if !known || err != nil {
		return nil, err
	}
	stamp := sent.Stamp
	if stamp == "" {
		stamp = jobs.NoRun
	}
	entries, err := b.withStamps(ctx, b.tx, stamp, noStamp)
	if err != nil {
		return nil, err
	}
	var whole, doubtful []*entry
	for _, e := range entries {
		if e.Where == "" || e.Pick == sent.Pick {
			whole = append(whole, e)
		} else {
			doubtful = append(doubtful, e)
		}
	}
	more, known, err := b.havingAll(ctx, within, sent.Count, doubtful)
	if !known || err != nil {
		return nil, err
	}
	found := sums{}
	reached := map[string]*entry{}
	for _, e := range append(whole, more...) {
		if !slices.Equal(e.Columns, steps.ColumnNames(b.described.Columns)) {
			return nil, nil
		}
		found[e.id()], reached[e.id()] = total, e
	}
	maps.Copy(m.entries, reached)
	return found, nil
}

// sumAsStored gives the sum of the rows in the table. known is false if they may differ from what was sent.
func (b *Book) sumAsStored(ctx context.Context, sent Sent) (total Sum, known bool, err error) {
	var stampColumns []warehouse.Column
	var stamps []rows.Value
	for _, stamp := range sent.Stamps {
		stampColumns = append(stampColumns, stamp.Column)
		stamps = append(stamps, stamp.Value)
	}
	verbatim := b.dialect.Verbatim
	filled := len(sent.Columns)+len(stamps) == len(b.described.Columns)
	if sent.Passed.Rows != sent.Count || !filled || !verbatim.Keeps(b.described.Columns) {
		return total, false, nil
	}
	if found, err := warehouse.All(ctx, b.tx, verbatim.Rewrites(b.described)); len(found) > 0 || err != nil {
		return total, false, err
	}
	_, fields := fieldsOf(b.dialect, stampColumns, steps.ColumnNames(stampColumns))
	return sent.Passed.times(weightOf(appendRow(nil, fields, stamps))), true, nil
}

// havingAll picks the entries whose condition all of some new rows meet. known is false if one has only some of them.
func (b *Book) havingAll(
	ctx context.Context, within Rows, count int64, entries []*entry,
) (having []*entry, known bool, err error) {
	if len(entries) == 0 {
		return nil, true, nil
	}
	if b.onlyStampsDecide(entries) {
		within = b.query(b.dialect.Limit("select "+b.dialect.Names(b.described.Columns, nil)+" from "+string(within), 1))
		count = min(count, 1)
	}
	if entries, err = b.readable(ctx, within, entries); len(entries) == 0 || len(entries) > maxConditions || err != nil {
		return nil, len(entries) == 0, err
	}
	var tests []string
	for _, e := range entries {
		tests = append(tests, "count(case when "+e.Where+" then 1 end)")
	}
	var counts [][]*string
	err = b.Read(ctx, func(reader warehouse.Reader) (err error) {
		counts, err = warehouse.All(ctx, reader, "select "+strings.Join(tests, ", ")+" from "+string(within))
		return err
	})
	if err != nil {
		return nil, false, err
	}
	for i, e := range entries {
		switch warehouse.Text(counts[0][i]) {
		case "0":
		case strconv.FormatInt(count, 10):
			having = append(having, e)
		default:
			return nil, false, nil
		}
	}
	return having, true, nil
}

// onlyStampsDecide tells whether the conditions of some entries come out the same for all the rows of one load.
func (t table) onlyStampsDecide(entries []*entry) bool {
	return !slices.ContainsFunc(t.columnsNamedBy(entries), func(c warehouse.Column) bool { return !steps.IsStamp(c.Name) })
}

// sumOfOwnLoads gives the sum of some rows without reading them, if they are just what loads of the job's run have
// published, as those of an audit mostly are.
func (b *Book) sumOfOwnLoads(
	ctx context.Context, reader warehouse.Reader, within Rows,
) (total Sum, known bool, err error) {
	column, stamped := b.stampColumn()
	if !stamped {
		return total, false, nil
	}
	name := b.dialect.Quote(column.Name)
	loads, err := warehouse.All(ctx, reader, "select "+name+", count(*) from "+string(within)+" group by "+name)
	if err != nil {
		return total, false, err
	}
	for _, load := range loads {
		like := &entry{Pick: Pick{Stamp: warehouse.Text(load[0])}, Columns: steps.ColumnNames(b.described.Columns)}
		if !isStamp(like.Stamp) {
			return total, false, nil
		}
		e, err := b.find(ctx, reader, like)
		if e == nil || e.Blind || e.Run != b.job.ID.RunID.String() ||
			strconv.FormatInt(e.expected().Rows, 10) != warehouse.Text(load[1]) {
			return total, false, err
		}
		total = total.plus(e.expected())
	}
	return total, true, nil
}
