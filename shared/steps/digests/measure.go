package digests

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// table is a user's table, with its entries.
type table struct {
	register
	// described has no columns if the table is missing.
	described warehouse.Table
}

// findTable finds a table by the name that a user wrote. It may be missing.
func findTable(ctx context.Context, reader warehouse.Reader, name string) (t table, err error) {
	t.described.SQL = reader.Dialect().Table(name)
	found, err := warehouse.Find(ctx, reader, name)
	if err != nil {
		return t, err
	}
	if found != nil {
		t.described = *found
	}
	t.register, err = findRegister(ctx, reader, t.described.SQL)
	return t, err
}

func (t table) isView(ctx context.Context, reader warehouse.Reader) (bool, error) {
	if len(t.described.Columns) == 0 {
		return false, nil
	}
	return warehouse.IsView(ctx, reader, t.described)
}

// sums has a Sum for each entry, by its id. An entry that has no rows may be missing.
type sums map[string]Sum

// stampColumn finds etl_load.
func (t table) stampColumn() (warehouse.Column, bool) {
	column, found := t.described.Column(steps.LoadStamp)
	return column, found && !column.Generated
}

// stamped is the condition for the rows that have one of some stamps.
func (t table) stamped(stamps []string) string {
	column, found := t.stampColumn()
	if !found {
		return noRow
	}
	if column.Type.Kind != rows.Text {
		column.Type = rows.Type{Kind: rows.Int}
	}
	var constants []string
	for _, stamp := range stamps {
		constants = append(constants, t.dialect.Value(stamp, column.Type))
	}
	return among(t.dialect.Quote(column.Name), constants)
}

// condition gives the SQL for the rows of a pick, other than those of no run.
func (t table) condition(pick Pick) string {
	if pick.Stamp != "" {
		return t.stamped([]string{pick.Stamp})
	}
	return cmp.Or(pick.Where, everyRow)
}

// Rows are those of a table that a change is confined to, as the text after the FROM of a query.
type Rows string

func (t table) where(condition string) Rows { return Rows(t.described.SQL + " where " + condition) }

// query gives the rows of a query of all the table's columns. They go by the table's name, which a condition may use.
func (t table) query(sql string) Rows {
	return Rows("(" + sql + ") " + t.dialect.Quote(t.dialect.Bare(t.described.SQL)))
}

// stampsIn lists the stamps that some rows have.
func (t table) stampsIn(ctx context.Context, reader warehouse.Reader, within Rows) (stamps []string, err error) {
	column, found := t.stampColumn()
	if !found {
		return nil, nil
	}
	distinct, err := warehouse.All(ctx, reader, "select distinct "+t.dialect.Quote(column.Name)+" from "+string(within))
	for _, row := range distinct {
		if row[0] != nil && isStamp(*row[0]) {
			stamps = append(stamps, *row[0])
		}
	}
	return stamps, err
}

// isStamp is false of a value of etl_load that no load can have written.
func isStamp(text string) bool {
	return text != "" && len(text) <= maxStampBytes && strings.Trim(text, "0123456789") == ""
}

// maxConditions is the most conditions that one query tests.
const maxConditions = 400

// fewConditions are tested on every row. More are first tried on the distinct values of their columns.
const fewConditions = 4

// reached leaves out the entries whose condition none of some rows meets. A table has one for each cycle that has
// replaced or audited a slice of it, and a change reaches few of those.
func (t table) reached(ctx context.Context, reader warehouse.Reader, within Rows, all []*entry) ([]*entry, error) {
	var kept, conditional []*entry
	for _, e := range all {
		if e.Where == "" {
			kept = append(kept, e)
		} else {
			conditional = append(conditional, e)
		}
	}
	if len(conditional) <= fewConditions {
		kept, _, err := t.runnable(ctx, reader, all)
		return kept, err
	}
	for some := range slices.Chunk(conditional, maxConditions) {
		var tests []string
		for _, e := range some {
			tests = append(tests, "max(case when "+e.Where+" then 1 else 0 end)")
		}
		named := cmp.Or(t.dialect.Names(t.columnsNamedBy(some), nil), "1 as weir_row")
		values := t.query("select distinct " + named + " from " + string(within))
		found, err := warehouse.All(ctx, reader, "select "+strings.Join(tests, ", ")+" from "+string(values))
		if err != nil {
			return nil, err
		}
		for i, e := range some {
			if warehouse.Text(found[0][i]) == "1" {
				kept = append(kept, e)
			}
		}
	}
	return kept, nil
}

// columnsNamedBy gives the columns that the conditions of some entries name.
func (t table) columnsNamedBy(entries []*entry) []warehouse.Column {
	named := map[string]bool{}
	for _, e := range entries {
		for _, name := range sqltext.Names(e.Where, t.dialect.Engine) {
			named[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(t.described.Columns), func(column warehouse.Column) bool {
		return !named[sqltext.Folded(t.dialect.Quote(column.Name))]
	})
}

// sumAll gives the sums of some slices as they are, from one reading of the table. unpicked has the error of each whose
// condition no longer runs.
func (t table) sumAll(
	ctx context.Context, reader warehouse.Reader, all []*entry,
) (found sums, unpicked map[string]error, err error) {
	if len(t.described.Columns) == 0 || len(all) == 0 {
		return nil, nil, nil
	}
	entries, unpicked, err := t.runnable(ctx, reader, all)
	if err != nil {
		return nil, nil, err
	}
	condition, known := t.anyOf(entries), stampsOf(entries)
	if slices.ContainsFunc(entries, isOfNoRun) {
		ofRuns, err := t.stampsOfRuns(ctx, reader)
		if err != nil {
			return nil, nil, err
		}
		condition = anyOf([]string{condition, warehouse.Unless(t.stamped(ofRuns))})
		for _, stamp := range ofRuns {
			known[stamp] = true
		}
	}
	found, err = t.sum(ctx, reader, t.where(condition), entries, known)
	return found, unpicked, err
}

// runnable sets apart, by id, the entries whose condition no longer runs, as when a column has gone.
func (t table) runnable(
	ctx context.Context, reader warehouse.Reader, all []*entry,
) (kept []*entry, unpicked map[string]error, err error) {
	unpicked = map[string]error{}
	for _, e := range all {
		var fault error
		if e.Where != "" {
			_, fault = warehouse.Any(ctx, reader, t.described.SQL, noRow+" and "+e.Where)
		}
		switch {
		case isFatal(ctx, fault):
			return nil, nil, fault
		case fault != nil:
			unpicked[e.id()] = fault
		default:
			kept = append(kept, e)
		}
	}
	return kept, unpicked, nil
}

// sum reads some rows once, and adds each to the entries that it belongs to. A row is of no run unless its stamp is
// among known.
func (t table) sum(
	ctx context.Context, reader warehouse.Reader, within Rows, entries []*entry, known map[string]bool,
) (sums, error) {
	total := sums{}
	if len(t.described.Columns) == 0 {
		return total, nil
	}
	for len(entries) > 0 {
		s := newSorter(t, known)
		entries = s.take(entries)
		query := "select " + strings.Join(slices.Concat(t.selectList(), s.tests), ", ") + " from " + string(within)
		if err := warehouse.Stream(ctx, reader, query, s.addAll); err != nil {
			return nil, err
		}
		for _, one := range s.all {
			total[one.id] = one.sum
		}
	}
	return total, nil
}

// selectList has SQL for each of the table's columns.
func (t table) selectList() (selected []string) {
	for _, column := range t.described.Columns {
		name := t.dialect.Quote(column.Name)
		if keptAsText(t.dialect, column) {
			name = "cast(" + name + " as text)"
		}
		selected = append(selected, name)
	}
	return selected
}

// stampsOf gives the set of the stamps that some entries have.
func stampsOf(entries []*entry) map[string]bool {
	stamps := map[string]bool{}
	for _, e := range entries {
		if isStamp(e.Stamp) {
			stamps[e.Stamp] = true
		}
	}
	return stamps
}

// hasMoreThan tells whether there are more than so many rows, and reads no more than that.
func (t table) hasMoreThan(ctx context.Context, reader warehouse.Reader, within Rows, limit int) (bool, error) {
	if len(t.described.Columns) == 0 {
		return false, nil
	}
	first := t.dialect.Limit("select 1 as weir_row from "+string(within), limit+1)
	count, err := warehouse.Count(ctx, reader, "("+first+") weir_first", everyRow)
	return count > int64(limit), err
}
