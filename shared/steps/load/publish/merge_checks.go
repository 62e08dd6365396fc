package publish

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// surveyBatch shows the batch to the planner, and compares its totals with what was read.
func (m *merge) surveyBatch(ctx context.Context) error {
	if err := warehouse.Survey(ctx, m.tx, m.batch, append(m.shape.key(), RowColumn(m.dialect))); err != nil {
		return err
	}
	held, err := m.sums(ctx, m.batch, m.row+" > 0")
	if err != nil {
		return err
	}
	return m.compareTotals(m.tally.Sums, held)
}

// verifyTotals compares the rows that the merge stands for, changed or not, with the batch's.
func (m *merge) verifyTotals(ctx context.Context) error {
	if len(m.shape.Totals) == 0 {
		return nil
	}
	want, err := m.sums(ctx, m.pairs.Source+" s", m.writes)
	if err != nil {
		return err
	}
	held, err := m.sums(ctx, "("+m.rowsOf(m.pairs)+") merged", everyRow)
	if err != nil {
		return err
	}
	return m.compareTotals(want, held)
}

// firstKey describes the key of the first row s that a FROM clause gives. It is empty if there is none.
func (m *merge) firstKey(ctx context.Context, from string) (string, error) {
	found, err := warehouse.All(ctx, m.tx, m.dialect.Limit("select "+m.dialect.NamesOf("s", m.key)+" from "+from, 1))
	if len(found) == 0 || err != nil {
		return "", err
	}
	parts := make([]string, len(m.key))
	for i, column := range m.key {
		value := steps.Shorten(warehouse.Text(found[0][i]))
		if column.Type.Kind <= rows.Text {
			value = strconv.Quote(value)
		}
		parts[i] = column.Name + " = " + value
	}
	return strings.Join(parts, ", "), nil
}

// firstRepeat describes the first key that comes more than once in a FROM clause, and says how often.
func (m *merge) firstRepeat(ctx context.Context, from, groups string) (key, times string, err error) {
	found, err := warehouse.All(ctx, m.tx, m.dialect.Limit(fmt.Sprintf("select min(s.%s), count(*) from %s group by %s having count(*) > 1 order by 1", m.row, from, groups), 1))
	if len(found) == 0 || err != nil {
		return "", "", err
	}
	key, err = m.firstKey(ctx, fmt.Sprintf("%s s where %s = %s", m.batch, m.row, *found[0][0]))
	return key, *found[0][1], err
}

// checkKinds fails the load, since the changes after one that is left out would be applied to the wrong row.
func (m *merge) checkKinds(ctx context.Context) error {
	if m.Changes == nil || m.tally.Loaded == 0 {
		return nil
	}
	kind := m.dialect.Quote(m.shape.Columns[m.shape.Kind].Name)
	found, err := warehouse.All(ctx, m.tx, m.dialect.Limit(fmt.Sprintf("select %s from %s s where not (%s or %s)", kind, m.batch, m.writes, m.deletes), 1))
	if len(found) == 0 || err != nil {
		return err
	}
	return fmt.Errorf("%s has %q in %s, which is not known as an insert, an update or a delete, so nothing was loaded; list it under changes",
		m.shape.Source, steps.Shorten(warehouse.Text(found[0][0])), m.Changes.Column)
}

// settleRepeats leaves one row for each key in the batch, or fails.
func (m *merge) settleRepeats(ctx context.Context) error {
	groups, winner := m.byKey("s"), m.Winner()
	if winner == nil || m.tally.Loaded == 0 {
		key, times, err := m.firstRepeat(ctx, m.pairs.Source+" s", groups)
		if key != "" {
			err = fmt.Errorf("%s has the key %s in %s rows, so nothing was loaded. Say which one counts, with wins: last or wins: max(COLUMN)", m.shape.Source, key, times)
		}
		return err
	}
	losers, err := warehouse.Scratch(ctx, m.tx, warehouse.Unique("weir_losers"), []warehouse.Column{RowColumn(m.dialect)}, RowColumn(m.dialect))
	if err != nil {
		return err
	}
	m.counts.Superseded, err = m.tx.Exec(ctx, fmt.Sprintf(
		"insert into %s select %s from (select s.%[2]s, row_number() over (partition by %s order by %s) as place from %s s) ranked where place > 1",
		losers, m.row, groups, m.ranking(*winner), m.pairs.Source))
	if err != nil || m.counts.Superseded == 0 {
		return err
	}
	if err := m.checkTies(ctx, groups, *winner); err != nil {
		return err
	}
	_, err = m.tx.Exec(ctx, fmt.Sprintf("delete from %s where %s in (select %[2]s from %s)", m.batch, m.row, losers))
	return err
}

// checkTies fails if a key's last change could be either of two. Unlike a file's, a table's rows have no order.
func (m *merge) checkTies(ctx context.Context, groups string, winner spec.Winner) error {
	if m.Changes == nil || !m.From.InDatabase() || winner.Column == "" {
		return nil
	}
	var values, key, all []string
	for i, c := range m.shape.Columns {
		name := fmt.Sprint("weir_", i)
		values, all = append(values, m.dialect.Exactly("s."+m.dialect.Quote(c.Name), c.Column)+" as "+name), append(all, name)
		if slices.Contains(m.shape.Key, i) {
			key = append(key, name)
		}
	}
	ranked := fmt.Sprintf("select s.%s, %s, rank() over (partition by %s order by %s) as place from %s s",
		m.row, strings.Join(values, ", "), groups, m.ordering(winner), m.pairs.Source)
	variants := fmt.Sprintf("select min(%s) as %[1]s, %s from (%s) ranked where place = 1 group by %s", m.row, strings.Join(key, ", "), ranked, strings.Join(all, ", "))
	tied, _, err := m.firstRepeat(ctx, "("+variants+") s", strings.Join(key, ", "))
	if tied == "" {
		return err
	}
	return fmt.Errorf("%s has different changes for the key %s with the same %s, so nothing was loaded. Name a column that tells which came last in changes.order",
		m.shape.Source, tied, winner.Column)
}

// ranking puts the winner first.
func (m *merge) ranking(winner spec.Winner) string {
	place := "s." + m.row + direction(winner)
	if winner.Column == "" {
		return place
	}
	return m.ordering(winner) + ", " + place
}

func direction(winner spec.Winner) string {
	if winner.Lowest {
		return ""
	}
	return " desc"
}

// ordering sorts by the winner's column. A NULL never beats a value.
func (m *merge) ordering(winner spec.Winner) string {
	column := m.shape.Columns[m.shape.Order].Column
	name := "s." + m.dialect.Quote(column.Name)
	value := name
	if column.Type.Kind == rows.Text {
		value = m.dialect.Exactly(name, column)
	} else if column.Type.Kind == rows.Decimal && m.dialect.NumberDigits > 0 {
		// A wide decimal is text there.
		value = "cast(" + name + " as numeric)"
	}
	return fmt.Sprintf("case when %s is null then 1 else 0 end, %s%s", name, value, direction(winner))
}

func (m *merge) repeatInTable(ctx context.Context) error {
	key, times, err := m.firstRepeat(ctx, m.pairs.From(), "s."+m.row)
	switch {
	case err != nil:
		return err
	case key == "":
		return Mismatch{fmt.Sprintf("the rows of %s could not all be accounted for", m.shape.Source)}
	}
	return fmt.Errorf("the table %s already has the key %s in %s rows, so nothing was loaded. Delete all but one, or add a column to key", m.table, key, times)
}

// checkSlice fails if a row of the table that has a key in the batch lies outside to.where. The format is given the
// source, the table and the key.
func (m *merge) checkSlice(ctx context.Context, format string) error {
	if m.where == "" {
		return nil
	}
	outside := m.pairs
	outside.Target = fmt.Sprintf("(select * from %s where %s)", m.target.SQL, warehouse.Unless(m.where))
	key, err := m.firstKey(ctx, outside.From())
	if err != nil {
		return fmt.Errorf("to.where: %w", err)
	}
	if key != "" {
		return fmt.Errorf(format, m.shape.Source, m.table, key)
	}
	return nil
}

// fewDeletes is how many rows a sync may delete by default from a table so small that they are over a tenth of it.
const fewDeletes = 10

// countGone counts the rows that a sync deletes, and refuses too many.
func (m *merge) countGone(ctx context.Context) error {
	if m.Mode != spec.Sync {
		return nil
	}
	all, err := warehouse.Count(ctx, m.tx, m.target.SQL, m.slice())
	if err != nil || all == m.counts.Updated+m.counts.Unchanged {
		return err
	}
	gone, err := warehouse.Count(ctx, m.tx, m.target.SQL, m.gone())
	if err != nil || gone == 0 {
		return err
	}
	if m.tally.Keyless > 0 {
		m.warn("kept %s of %s that the source seems to lack, since it has %s whose key could not be read",
			steps.Count(gone, "row"), m.table, steps.Count(m.tally.Keyless, "rejected row"))
		return nil
	}
	m.counts.Deleted = gone
	limit := "max_deletes is " + string(m.MaxDeletes)
	switch {
	case m.MaxDeletes != "":
		given, err := steps.ParseLimit("max_deletes", string(m.MaxDeletes))
		if err != nil || !given.Over(gone, all) {
			return err
		}
	case gone*2 > all:
		limit = "without max_deletes it may delete half at most"
	case gone > fewDeletes && gone*10 > all:
		limit = fmt.Sprintf("without max_deletes it may delete %d rows or 10%% at most", fewDeletes)
	default:
		return nil
	}
	return fmt.Errorf("the sync would delete %d of %s of %s, and %s, so nothing was loaded. If %s is complete, raise max_deletes",
		gone, steps.Count(all, "row"), m.table, limit, m.shape.Source)
}
