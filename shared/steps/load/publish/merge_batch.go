package publish

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// mergeRules are the settings that an upsert and a sync share.
type mergeRules struct {
	// changes is set if each row says whether it is an insert, an update or a delete.
	changes *loadspec.ChangeLog
	// winner is set if several rows may have one key.
	winner *loadspec.Winner
	// unordered is set for rows that come from a database, and so have no order of their own.
	unordered bool
	// sampled asks for a sample of the changes.
	sampled bool
}

// batch is the table in which a merge's rows have gathered. It knows nothing of the table that they are for.
type batch struct {
	tx      warehouse.Tx
	dialect warehouse.Dialect
	rules   mergeRules
	shape   Shape
	tally   Tally
	key     []warehouse.Column
	// table and row, its column of numbers, are SQL. accepted is the table without the keys of rejected rows.
	table, row, accepted string
	// writes and deletes are the conditions that a row, called s, is a change of that kind.
	writes, deletes string
	// superseded counts the rows that lost to another with the same key.
	superseded int64
}

// gatherBatch reads all the rows, checks them, and leaves one for each key. target is the table's name, for messages.
func gatherBatch(ctx context.Context, tx warehouse.Tx, from incoming, rules mergeRules, target string) (*batch, error) {
	d := tx.Dialect()
	table := from.staging
	if table == "" || !d.Merging.HashJoins {
		var err error
		if table, err = from.gather(ctx, tx); err != nil {
			return nil, err
		}
	}
	b := &batch{
		tx: tx, dialect: d, rules: rules, shape: from.shape, tally: from.rows.Tally(), key: from.shape.key(),
		table: table, row: d.Quote(RowColumn(d).Name), accepted: table, writes: everyRow, deletes: "1 = 0",
	}
	if b.tally.Spared > 0 {
		b.accepted = fmt.Sprintf("(select * from %s where %s > 0)", b.table, b.row)
	}
	if rules.changes != nil && b.tally.Loaded > 0 {
		writes, deletes := rules.changes.Codes()
		b.writes, b.deletes = b.kindIn(writes), b.kindIn(deletes)
	}
	if err := warehouse.AnalyzeScratch(ctx, tx, b.table, append(b.shape.key(), RowColumn(d))); err != nil {
		return nil, err
	}
	gathered, err := b.shape.sums(ctx, tx, b.table, b.row+" > 0")
	if err != nil {
		return nil, err
	}
	if err := b.shape.compareTotals(b.tally.Sums, gathered, target); err != nil {
		return nil, err
	}
	if err := b.checkKinds(ctx); err != nil {
		return nil, err
	}
	return b, b.settleRepeats(ctx)
}

// firstKey describes the key of the first row s that a FROM clause gives. It is empty if there is none.
func (b *batch) firstKey(ctx context.Context, from string) (string, error) {
	found, err := warehouse.All(ctx, b.tx, b.dialect.Limit("select "+b.dialect.NamesOf("s", b.key)+" from "+from, 1))
	if len(found) == 0 || err != nil {
		return "", err
	}
	parts := make([]string, len(b.key))
	for i, column := range b.key {
		value := steps.Shorten(warehouse.Text(found[0][i]))
		if column.Type.Kind <= rows.Text {
			value = strconv.Quote(value)
		}
		parts[i] = column.Name + " = " + value
	}
	return strings.Join(parts, ", "), nil
}

// firstRepeat describes the first key that comes more than once in a FROM clause, and says how often.
func (b *batch) firstRepeat(ctx context.Context, from, groups string) (key, times string, err error) {
	found, err := warehouse.All(ctx, b.tx,
		b.dialect.Limit(fmt.Sprintf("select min(s.%s), count(*) from %s group by %s having count(*) > 1 order by 1",
			b.row, from, groups), 1))
	if len(found) == 0 || err != nil {
		return "", "", err
	}
	key, err = b.firstKey(ctx, fmt.Sprintf("%s s where %s = %s", b.table, b.row, *found[0][0]))
	return key, *found[0][1], err
}

// checkKinds fails the load for a change of unknown kind. If that were only left out, the changes after it would be
// applied to the wrong row.
func (b *batch) checkKinds(ctx context.Context) error {
	if b.rules.changes == nil || b.tally.Loaded == 0 {
		return nil
	}
	kind := b.dialect.Quote(b.shape.Columns[b.shape.Kind].Name)
	found, err := warehouse.All(ctx, b.tx,
		b.dialect.Limit(fmt.Sprintf("select %s from %s s where not (%s or %s)", kind, b.table, b.writes, b.deletes), 1))
	if len(found) == 0 || err != nil {
		return err
	}
	return fmt.Errorf("%s has %q in %s, which is not known as an insert, an update or a delete, "+
		"so nothing was loaded; list it under changes",
		b.shape.Source, steps.Shorten(warehouse.Text(found[0][0])), b.rules.changes.Column)
}

// settleRepeats leaves one row for each key in the batch, or fails.
func (b *batch) settleRepeats(ctx context.Context) error {
	groups := b.byKey("s")
	winner := b.rules.winner
	if winner == nil || b.tally.Loaded == 0 {
		key, times, err := b.firstRepeat(ctx, b.accepted+" s", groups)
		if key != "" {
			err = fmt.Errorf("%s has the key %s in %s rows, so nothing was loaded. Say which one counts, "+
				"with wins: last or wins: max(COLUMN)", b.shape.Source, key, times)
		}
		return err
	}
	losers, err := warehouse.Scratch(ctx, b.tx, warehouse.Unique("weir_losers"),
		[]warehouse.Column{RowColumn(b.dialect)}, RowColumn(b.dialect))
	if err != nil {
		return err
	}
	b.superseded, err = b.tx.Exec(ctx, fmt.Sprintf(
		"insert into %s select %s from (select s.%[2]s, row_number() over (partition by %s order by %s) as place "+
			"from %s s) ranked where place > 1",
		losers, b.row, groups, b.ranking(*winner), b.accepted))
	if err != nil || b.superseded == 0 {
		return err
	}
	if err := b.checkTies(ctx, groups, *winner); err != nil {
		return err
	}
	_, err = b.tx.Exec(ctx, fmt.Sprintf("delete from %s where %s in (select %[2]s from %s)", b.table, b.row, losers))
	return err
}

// checkTies fails if a key's last change could be either of two. Unlike a file's, a table's rows have no order.
func (b *batch) checkTies(ctx context.Context, groups string, winner loadspec.Winner) error {
	if b.rules.changes == nil || !b.rules.unordered || winner.Column == "" {
		return nil
	}
	var values, key, all []string
	for i, c := range b.shape.Columns {
		name := fmt.Sprint("weir_", i)
		values = append(values, b.dialect.Exactly("s."+b.dialect.Quote(c.Name), c.Column)+" as "+name)
		all = append(all, name)
		if slices.Contains(b.shape.Key, i) {
			key = append(key, name)
		}
	}
	ranked := fmt.Sprintf("select s.%s, %s, rank() over (partition by %s order by %s) as place from %s s",
		b.row, strings.Join(values, ", "), groups, b.ordering(winner), b.accepted)
	variants := fmt.Sprintf("select min(%s) as %[1]s, %s from (%s) ranked where place = 1 group by %s",
		b.row, strings.Join(key, ", "), ranked, strings.Join(all, ", "))
	tied, _, err := b.firstRepeat(ctx, "("+variants+") s", strings.Join(key, ", "))
	if tied == "" {
		return err
	}
	return fmt.Errorf("%s has different changes for the key %s with the same %s, so nothing was loaded. "+
		"Name a column that tells which came last in changes.order",
		b.shape.Source, tied, winner.Column)
}

// ranking gives the sort keys that put the winning row of each key first.
func (b *batch) ranking(winner loadspec.Winner) string {
	place := "s." + b.row + direction(winner)
	if winner.Column == "" {
		return place
	}
	return b.ordering(winner) + ", " + place
}

func direction(winner loadspec.Winner) string {
	if winner.Lowest {
		return ""
	}
	return " desc"
}

// ordering sorts by the winner's column. A NULL never beats a value.
func (b *batch) ordering(winner loadspec.Winner) string {
	column := b.shape.Columns[b.shape.Order].Column
	name := "s." + b.dialect.Quote(column.Name)
	value := name
	if column.Type.Kind == rows.Text {
		value = b.dialect.Exactly(name, column)
	}
	return fmt.Sprintf("case when %s is null then 1 else 0 end, %s%s", name, value, direction(winner))
}

// byKey gives the key of the row called alias in a form that compares, groups and sorts exactly.
func (b *batch) byKey(alias string) string {
	exact := make([]string, len(b.key))
	for i, column := range b.key {
		exact[i] = b.dialect.Exactly(alias+"."+b.dialect.Quote(column.Name), column)
	}
	return strings.Join(exact, ", ")
}

func (b *batch) kindIn(codes []string) string {
	for i, code := range codes {
		codes[i] = b.dialect.Text(code)
	}
	return fmt.Sprintf("upper(trim(s.%s)) in (%s)",
		b.dialect.Quote(b.shape.Columns[b.shape.Kind].Name), strings.Join(codes, ", "))
}
