package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// merge is an upsert or a sync. The source's rows gather in a scratch table, the batch, which is then compared with
// the table by key. An upsert reads only those of the table's rows that have a key in the batch.
type merge struct {
	*publication
	tally Tally
	// batch and row, its column of numbers, are SQL.
	batch, row string
	// key and values together are the columns that the table gets.
	key, values []warehouse.Column
	// pairs has the batch's accepted rows as s, and the table's as t.
	pairs warehouse.Pairing
	// outer is the FROM clause of the pairs as they were at first, with the batch's other rows too.
	outer string
	// writes, deletes and differs are conditions on a pair.
	writes, deletes, differs string
	counts                   jobs.Merged
}

// gather gives a table that holds the rows, and in which a merge finds them quickly by key.
func (p *publication) gather(ctx context.Context) (string, error) {
	if p.staged != nil && (p.dialect.Merging.HashJoins || !p.Mode.Merges()) {
		return p.staged.Table, nil
	}
	sent := p.shape.Sent(p.dialect)
	batch, err := warehouse.Joinable(ctx, p.tx, sent, p.shape.key())
	if err != nil {
		return "", err
	}
	return batch, p.insert(ctx, warehouse.Insertion{Table: batch, Columns: sent})
}

// merge is exchange for an upsert or a sync.
func (p *publication) merge(ctx context.Context) error {
	batch, err := p.gather(ctx)
	if err != nil {
		return err
	}
	m := p.newMerge(batch)
	for _, stage := range []func(context.Context) error{m.surveyBatch, m.checkKinds, m.settleRepeats, m.makeRoom, m.compare, m.countGone, m.apply} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	p.merged = &m.counts
	p.counted = jobs.TableChange{Inserted: m.counts.Inserted, Updated: m.counts.Updated + p.superseded.Returned, Deleted: m.counts.Deleted + p.superseded.Removed}
	return nil
}

func (p *publication) newMerge(batch string) *merge {
	d := p.dialect
	m := &merge{publication: p, tally: p.rows.Tally(), batch: batch, row: d.Quote(RowColumn(d).Name), key: p.shape.key()}
	m.pairs = d.Pair(p.target.SQL, m.batch, m.key)
	if m.tally.Spared > 0 {
		m.pairs.Source = fmt.Sprintf("(select * from %s where %s > 0)", m.batch, m.row)
	}
	same := []string{everyRow}
	for i, c := range p.shape.Columns {
		name := d.Quote(c.Name)
		if !slices.Contains(p.shape.Key, i) && !c.Carried {
			m.values, same = append(m.values, c.Column), append(same, d.Same("t."+name, "s."+name, c.Column))
		}
	}
	m.writes, m.deletes, m.differs = everyRow, "1 = 0", "not ("+strings.Join(same, " and ")+")"
	if p.Changes != nil && m.tally.Loaded > 0 {
		writes, deletes := p.Changes.Codes()
		m.writes, m.deletes = m.kindIn(writes), m.kindIn(deletes)
	}
	return m
}

func (m *merge) kindIn(codes []string) string {
	for i, code := range codes {
		codes[i] = m.dialect.Text(code)
	}
	return fmt.Sprintf("upper(trim(s.%s)) in (%s)", m.dialect.Quote(m.shape.Columns[m.shape.Kind].Name), strings.Join(codes, ", "))
}

// unpaired is the condition that a row of an outer join has no t.
func (m *merge) unpaired() string { return "t." + m.dialect.Quote(m.key[0].Name) + " is null" }

// action is what becomes of a row of an outer join.
func (m *merge) action() string {
	return fmt.Sprintf("case when %[1]s and %[2]s then %[4]d when %[1]s then %[5]d when %[2]s then %[6]d when %[3]s then %[7]d else %[4]d end",
		m.unpaired(), m.deletes, m.differs, history.Unchanged, history.Inserted, history.Deleted, history.Updated)
}

func (m *merge) makeRoom(ctx context.Context) error {
	if m.divider == nil {
		return nil
	}
	return m.addPartitions(ctx, m.batch)
}

func (m *merge) findOuter(ctx context.Context) (string, error) {
	return warehouse.QuickOuter(ctx, m.tx, m.pairs, slices.Concat(m.key, m.values))
}

// compare counts what the batch would do.
func (m *merge) compare(ctx context.Context) error {
	if err := m.checkSlice(ctx, "%[1]s has the key %[3]s, and so has a row of %[2]s outside to.where, so nothing was loaded. "+
		"If each slice has its own keys, add the columns of to.where to key"); err != nil {
		return err
	}
	var err error
	if m.outer, err = m.findOuter(ctx); err != nil {
		return err
	}
	found, err := warehouse.All(ctx, m.tx, fmt.Sprintf("select weir_action, count(*) from (select %s as weir_action from %s) actions group by weir_action",
		m.action(), m.outer))
	if err != nil {
		return fmt.Errorf("cannot compare %s with the table %s: %w", m.shape.Source, m.table, err)
	}
	c := &m.counts
	counts := map[history.Action]*int64{history.Unchanged: &c.Unchanged, history.Inserted: &c.Inserted, history.Updated: &c.Updated, history.Deleted: &c.Deleted}
	for _, row := range found {
		action, _ := strconv.Atoi(*row[0])
		*counts[history.Action(action)], _ = strconv.ParseInt(*row[1], 10, 64)
	}
	if c.Unchanged+c.Inserted+c.Updated+c.Deleted+c.Superseded != m.tally.Loaded {
		return m.repeatInTable(ctx)
	}
	return nil
}

// gone is the condition for the rows that a sync deletes. The table has no alias there, and its own name may be s.
func (m *merge) gone() string {
	return fmt.Sprintf("%s and not exists (select 1 from %s weir_batch where %s)", m.slice(), m.batch, m.dialect.SameKey("weir_batch", m.target.SQL, m.key))
}

func (m *merge) apply(ctx context.Context) error {
	d, c := m.dialect, m.counts
	stamps := m.stamps
	change, err := m.begin(ctx)
	if err != nil {
		return err
	}
	set, written := m.assignments(stamps)
	change.Merges(m.key, written)
	part, allKeys, err := m.narrow(ctx)
	if err != nil {
		return err
	}
	if err := part.takeSample(ctx); err != nil {
		return err
	}
	if err := part.keepForRollback(ctx, change, allKeys); err != nil {
		return err
	}
	if m.Mode == spec.Upsert {
		if err := m.supersede(ctx, change); err != nil {
			return err
		}
	}
	if err := part.remove(ctx); err != nil {
		return err
	}
	if err := m.change(ctx, "update", c.Updated, d.UpdatePaired(part.pairs.And(m.writes).And(m.differs), set)); err != nil {
		return err
	}
	columns := slices.Concat(m.key, m.values)
	query := fmt.Sprintf("select %s%s from %s where %s and %s", d.NamesOf("s", columns), d.Constants(stamps), part.outer, m.unpaired(), m.writes)
	if err := m.change(ctx, "insert", c.Inserted, d.InsertFrom(m.target.SQL, d.Names(columns, stamps), query)); err != nil {
		return err
	}
	if err := m.checkSlice(ctx, "%[1]s has a row outside to.where, with the key %[3]s, so nothing was loaded into %[2]s"); err != nil {
		return err
	}
	if err := m.verifyTotals(ctx); err != nil {
		return err
	}
	return change.Record(ctx, c.Inserted+c.Updated)
}

// doomed is a query of the rows to delete.
func (m *merge) doomed() string {
	if m.Mode == spec.Sync {
		return "select " + m.dialect.Names(m.target.Columns, nil) + " from " + m.target.SQL + " where " + m.gone()
	}
	return m.rowsOf(m.pairs.And(m.deletes))
}

// rowsOf is a query of the table's rows that have a pair. A * would leave out invisible columns.
func (m *merge) rowsOf(pairs warehouse.Pairing) string {
	return "select " + m.dialect.NamesOf("t", m.target.Columns) + " from " + pairs.From()
}

func (m *merge) remove(ctx context.Context) error {
	statement := m.dialect.DeletePaired(m.pairs.And(m.deletes))
	if m.Mode == spec.Sync {
		statement = "delete from " + m.target.SQL + " where " + m.gone()
	}
	done, err := m.exec(ctx, "delete", m.counts.Deleted, statement)
	if err == nil && done < m.counts.Deleted {
		// Some engines do not count a row that a cascade within the table reached first.
		var left int64
		left, err = warehouse.Count(ctx, m.tx, "("+m.doomed()+") doomed", everyRow)
		done = m.counts.Deleted - left
	}
	return cmp.Or(err, m.checkDone("delete", m.counts.Deleted, done))
}

func (m *merge) assignments(stamps []warehouse.Constant) (set []warehouse.Field, written []warehouse.Column) {
	written = slices.Clone(m.values)
	for _, column := range m.values {
		name := m.dialect.Quote(column.Name)
		set = append(set, warehouse.Field{Name: name, SQL: "s." + name})
	}
	for _, stamp := range stamps {
		set, written = append(set, warehouse.Field{Name: m.dialect.Quote(stamp.Name), SQL: stamp.SQL(m.dialect)}), append(written, stamp.Column)
	}
	return set, written
}

// keepForRollback saves the batch's keys, and the rows that are about to change. An upsert saves its unchanged keys
// too: it relies on those rows, so the load that put them there must stay.
func (m *merge) keepForRollback(ctx context.Context, change *history.Change, keys string) error {
	c := m.counts
	count := c.Inserted + c.Updated + c.Deleted + c.Unchanged
	if m.Mode == spec.Sync {
		keys, count = fmt.Sprintf("%s where %s <> %d", m.keysOf(m.action(), m.outer), m.action(), history.Unchanged), c.Inserted+c.Updated
	}
	if count > 0 {
		if err := change.KeepKeys(ctx, keys, c.Inserted); err != nil {
			return err
		}
	}
	if c.Deleted > 0 {
		if err := change.KeepDoomed(ctx, m.doomed()); err != nil {
			return err
		}
	}
	if c.Updated == 0 {
		return nil
	}
	return change.KeepRows(ctx, m.rowsOf(m.pairs.And(m.writes).And(m.differs)))
}

// change runs a statement that must affect want rows.
func (m *merge) change(ctx context.Context, verb string, want int64, statement string) error {
	done, err := m.exec(ctx, verb, want, statement)
	return cmp.Or(err, m.checkDone(verb, want, done))
}

func (m *merge) exec(ctx context.Context, verb string, want int64, statement string) (int64, error) {
	if want == 0 {
		return 0, nil
	}
	done, err := m.tx.Exec(ctx, statement)
	if err != nil {
		return 0, fmt.Errorf("the table %s refused to %s a row, so nothing was loaded: %w", m.table, verb, err)
	}
	return done, nil
}

func (m *merge) checkDone(verb string, want, done int64) error {
	if done != want {
		return Mismatch{fmt.Sprintf("the table %s was to %s %s and did %d, perhaps because of a trigger or another writer",
			m.table, verb, steps.Count(want, "row"), done)}
	}
	return nil
}

// describeMerge words a merge's counts.
func describeMerge(c jobs.Merged) string {
	text := fmt.Sprintf("%s inserted, %s updated, %s unchanged, %s deleted",
		humanize.Comma(c.Inserted), humanize.Comma(c.Updated), humanize.Comma(c.Unchanged), humanize.Comma(c.Deleted))
	if c.Superseded > 0 {
		text += ", " + humanize.Comma(c.Superseded) + " superseded"
	}
	return text
}
