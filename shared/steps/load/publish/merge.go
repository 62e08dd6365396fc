package publish

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// merge compares a batch with the table by key, for an upsert or a sync. It changes no row; a mergeWriter does.
type merge struct {
	*openTable
	batch *batch
	// values and the batch's key are the columns that the table gets.
	values []warehouse.Column
	// pairs has the batch's accepted rows as s, and the table's as t.
	pairs warehouse.Pairing
	// pairedBy are the columns of the table, other than the key, that the pairing reads.
	pairedBy []warehouse.Column
	// outer is the FROM clause of the pairs as they were at first, with the batch's other rows too.
	outer string
	// differs is the condition that the two rows of a pair have different values.
	differs string
	counts  jobs.Merged
}

// startMerge reads the rows, and counts what they would do to those of the table that have the same keys.
func startMerge(ctx context.Context, to *openTable, from incoming, rules mergeRules) (*merge, error) {
	m, err := newMerge(ctx, to, from, rules)
	if err != nil {
		return nil, err
	}
	return m, m.compare(ctx)
}

func newMerge(ctx context.Context, to *openTable, from incoming, rules mergeRules) (*merge, error) {
	b, err := gatherBatch(ctx, to.tx, from, rules, to.table)
	if err != nil {
		return nil, err
	}
	if to.partitions != nil {
		if err := to.partitions.add(ctx, b.table); err != nil {
			return nil, err
		}
	}
	d := to.dialect
	m := &merge{openTable: to, batch: b, pairs: d.Pair(to.target.SQL, b.accepted, b.key)}
	m.counts.Superseded = b.superseded
	for i, c := range b.shape.Columns {
		if !slices.Contains(b.shape.Key, i) && !c.Carried {
			m.values = append(m.values, c.Column)
		}
	}
	m.differs = "not " + m.sameAs("t")
	return m, nil
}

// sameAs is the condition that a row of the table, called alias, has the values of the batch's row s.
func (m *merge) sameAs(alias string) string {
	same := []string{everyRow}
	for _, c := range m.values {
		name := m.dialect.Quote(c.Name)
		same = append(same, m.dialect.Same(alias+"."+name, "s."+name, c))
	}
	return "(" + strings.Join(same, " and ") + ")"
}

// keyAlone is the shape of a merge whose files lack even a header.
func keyAlone(source string, table warehouse.Table, key []string) Shape {
	shape := Shape{Source: source}
	for i, name := range key {
		column, _ := table.Column(name)
		shape.Columns = append(shape.Columns, Column{Column: column})
		shape.Key = append(shape.Key, i)
	}
	return shape
}

// columns are those that the table gets from the batch.
func (m *merge) columns() []warehouse.Column { return slices.Concat(m.batch.key, m.values) }

func (m *merge) outerOf(ctx context.Context, pairs warehouse.Pairing) (string, error) {
	return warehouse.QuickOuter(ctx, m.tx, pairs, slices.Concat(m.columns(), m.pairedBy))
}

// keysOf is a query of the keys in a FROM clause, each with an action, as the history keeps them.
func (m *merge) keysOf(action, from string) string {
	return fmt.Sprintf("select %s, %s as weir_action from %s", m.dialect.NamesOf("s", m.batch.key), action, from)
}

// unpaired is the condition that a row of an outer join has no t.
func (m *merge) unpaired() string { return "t." + m.dialect.Quote(m.batch.key[0].Name) + " is null" }

// action is what becomes of a row of an outer join.
func (m *merge) action() string {
	return fmt.Sprintf("case when %[1]s and %[2]s then %[4]d when %[1]s then %[5]d when %[2]s then %[6]d when %[3]s "+
		"then %[7]d else %[4]d end",
		m.unpaired(), m.batch.deletes, m.differs, history.Unchanged, history.Inserted, history.Deleted, history.Updated)
}

// compare counts what the batch would do.
func (m *merge) compare(ctx context.Context) error {
	if err := m.checkSlice(ctx, "%[1]s has the key %[3]s, and so has a row of %[2]s outside to.where, "+
		"so nothing was loaded. If each slice has its own keys, add the columns of to.where to key"); err != nil {
		return err
	}
	var err error
	if m.outer, err = m.outerOf(ctx, m.pairs); err != nil {
		return err
	}
	found, err := warehouse.All(ctx, m.tx,
		fmt.Sprintf("select weir_action, count(*) from (select %s as weir_action from %s) actions group by weir_action",
			m.action(), m.outer))
	if err != nil {
		return fmt.Errorf("cannot compare %s with the table %s: %w", m.batch.shape.Source, m.table, err)
	}
	c := &m.counts
	counts := map[history.Action]*int64{
		history.Unchanged: &c.Unchanged, history.Inserted: &c.Inserted, history.Updated: &c.Updated,
		history.Deleted: &c.Deleted,
	}
	for _, row := range found {
		action, _ := strconv.Atoi(*row[0])
		*counts[history.Action(action)], _ = strconv.ParseInt(*row[1], 10, 64)
	}
	if c.Unchanged+c.Inserted+c.Updated+c.Deleted+c.Superseded != m.batch.tally.Loaded {
		return m.repeatInTable(ctx)
	}
	return nil
}

// rowsOf is a query of the table's rows that have a pair. A * would leave out invisible columns.
func (m *merge) rowsOf(pairs warehouse.Pairing) string {
	return "select " + m.dialect.NamesOf("t", m.target.Columns) + " from " + pairs.From()
}

func (m *merge) repeatInTable(ctx context.Context) error {
	key, times, err := m.batch.firstRepeat(ctx, m.pairs.From(), "s."+m.batch.row)
	switch {
	case err != nil:
		return err
	case key == "":
		return Mismatch{fmt.Sprintf("the rows of %s could not all be accounted for", m.batch.shape.Source)}
	}
	return fmt.Errorf("the table %s already has the key %s in %s rows, so nothing was loaded. Delete all but one, "+
		"or add a column to key", m.table, key, times)
}

// checkSlice fails if a row of the table that has a key in the batch lies outside to.where. The format is given the
// source, the table and the key.
func (m *merge) checkSlice(ctx context.Context, format string) error {
	if m.where == "" {
		return nil
	}
	outside := m.pairs
	outside.Target = fmt.Sprintf("(select * from %s where %s)", m.target.SQL, warehouse.Unless(m.where))
	key, err := m.batch.firstKey(ctx, outside.From())
	if err != nil {
		return fmt.Errorf("to.where: %w", err)
	}
	if key != "" {
		return fmt.Errorf(format, m.batch.shape.Source, m.table, key)
	}
	return nil
}

// verifyTotals compares the rows that the merge stands for, changed or not, with the batch's.
func (m *merge) verifyTotals(ctx context.Context) error {
	shape := m.batch.shape
	want, err := shape.sums(ctx, m.tx, m.pairs.Source+" s", m.batch.writes)
	if err != nil {
		return err
	}
	found, err := shape.sums(ctx, m.tx, "("+m.rowsOf(m.pairs)+") merged", everyRow)
	if err != nil {
		return err
	}
	return shape.compareTotals(want, found, m.table)
}
