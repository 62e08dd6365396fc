package load

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// passedTable has the number of each held row that is not rejected, and its converted values. For the key of a
	// rejected row, it has the number negated.
	passedTable = "weir_passed"
	// A page of held rows ends at either of these.
	pageRows, pageBytes = 5000, 8 << 20
)

// screen puts the values that the database might change or refuse through the same rules as a file's. Usually there
// are none, and no value leaves the database.
func (in *inside) screen(ctx context.Context) error {
	if err := in.chooseScreened(ctx); err != nil {
		return err
	}
	if len(in.screened) == 0 {
		in.tally.Read, in.tally.Loaded = in.count, in.count
		return nil
	}
	into, err := in.createPassed(ctx)
	if err != nil {
		return err
	}
	for in.tally.Read < in.count && !in.limit.seenEnough(&in.tally) {
		out, err := in.readPage(ctx)
		if err != nil {
			return err
		}
		if err := in.record(out); err != nil {
			return err
		}
		out.batch.Values = append(out.batch.Values, out.spared.values...)
		if in.job.Progress != nil {
			in.job.Progress(engine.Progress{Rows: in.tally.Read})
		}
		into.Next = warehouse.Once(out.batch)
		if _, err := in.tx.Insert(ctx, into); err != nil {
			return fmt.Errorf("a value of %s does not fit the table %s, so nothing was loaded: %w", in.from, in.table, err)
		}
	}
	return nil
}

func (in *inside) chooseScreened(ctx context.Context) (err error) {
	for i, source := range in.sources {
		c := &in.plan.columns[i]
		screened := !c.keeps(source, in.dialect)
		if noDay := in.dialect.NoDay; !screened && noDay != "" && source.Type.Kind.Temporal() {
			if screened, err = warehouse.Any(ctx, in.tx, in.heldTable(), fmt.Sprintf(noDay, in.dialect.Quote(source.Name))); err != nil {
				return err
			}
		}
		if screened {
			in.retyped = append(in.retyped, i)
			in.logf("Checking each value of %s, since %s may not hold them all as they are.", c.Name, in.table)
		} else if c.nullFault() != "" {
			if screened, err = warehouse.Any(ctx, in.tx, in.heldTable(), in.dialect.Quote(source.Name)+" is null"); err != nil {
				return err
			}
		}
		if screened {
			in.screened = append(in.screened, i)
		}
	}
	return nil
}

func (in *inside) createPassed(ctx context.Context) (warehouse.Insertion, error) {
	into := warehouse.Insertion{Columns: []warehouse.Column{publish.RowColumn(in.dialect)}}
	for _, i := range in.retyped {
		into.Columns = append(into.Columns, in.valueOf(i))
	}
	var err error
	into.Table, err = warehouse.Scratch(ctx, in.tx, passedTable, into.Columns)
	if err == nil && !in.dialect.DDLCommits {
		_, err = in.tx.Exec(ctx, fmt.Sprintf("create unique index %s_row on %s (%s)", warehouse.HeldTable, in.heldTable(), warehouse.HeldRow))
	}
	return into, err
}

// readPage converts the held rows that follow those in the tally.
func (in *inside) readPage(ctx context.Context) (converted, error) {
	columns := make([]warehouse.Column, len(in.screened))
	for i, at := range in.screened {
		columns[i] = in.sources[at]
	}
	number := in.tally.Read
	page, err := in.tx.Query(ctx, fmt.Sprintf("select %s from %s where %s between %d and %d order by %[3]s",
		in.dialect.Names(columns, nil), in.heldTable(), warehouse.HeldRow, number+1, number+pageRows))
	if err != nil {
		return converted{}, err
	}
	out := converted{batch: rows.NewBatch(), sums: make([]rows.Sum, len(in.plan.totals))}
	out.batch.Width = 1 + len(in.retyped)
	values := make([]rows.Value, len(in.sources))
	var arena []byte
	for len(arena) < pageBytes && page.Next() {
		number++
		if reject := in.convertRow(page.Values(), values, &arena); reject != nil {
			reject.File, reject.Line = in.from, number
			out.rejects = append(out.rejects, *reject)
			continue
		}
		out.batch.Values = append(out.batch.Values, rows.Value{Int: number})
		for _, at := range in.retyped {
			out.batch.Values = append(out.batch.Values, values[at])
		}
		for i, at := range in.plan.totals {
			if slices.Contains(in.retyped, at) {
				out.sums[i].Add(&values[at])
			}
		}
	}
	if err := page.Close(); err != nil {
		return out, err
	}
	for i := range out.rejects {
		row, err := in.wholeRow(ctx, out.rejects[i].Line)
		if err != nil {
			return out, err
		}
		encoded, _ := json.Marshal(row)
		out.rejects[i].Record = string(encoded)
		in.spareHeld(&out.spared, out.rejects[i].Line, row, &arena)
	}
	return out, nil
}

// spareHeld is spare for a held row, and gives rows for passedTable. What the database would have copied of the key does
// not pass through text.
func (in *inside) spareHeld(all *spared, number int64, row map[string]*string, arena *[]byte) {
	var one converted
	one.spare(in.plan, func(at int, v *rows.Value) bool {
		text := row[in.sources[at].Name]
		if !slices.Contains(in.retyped, at) {
			v.Null = text == nil
			return true
		}
		return in.plan.columns[at].parse(text, v, arena) == nil
	})
	if all.keyless += one.spared.keyless; one.spared.count == 0 {
		return
	}
	all.values, all.count = append(all.values, rows.Value{Int: -number}), all.count+1
	for _, at := range in.retyped {
		all.values = append(all.values, one.spared.values[at])
	}
}

// convertRow sets the values of the retyped columns from the texts of the screened ones, or rejects the row.
func (in *inside) convertRow(texts []*string, values []rows.Value, arena *[]byte) *engine.Reject {
	for i, at := range in.screened {
		c, v := &in.plan.columns[at], &values[at]
		var err error
		if *v = (rows.Value{Null: texts[i] == nil}); !v.Null && slices.Contains(in.retyped, at) {
			err = c.parse(texts[i], v, arena)
		}
		reason := ""
		if err != nil {
			reason = err.Error()
		} else if v.Null {
			reason = c.nullFault()
		}
		if reason != "" {
			return &engine.Reject{Column: c.Name, Value: legible([]byte(warehouse.Text(texts[i]))), Reason: reason}
		}
	}
	return nil
}

// parse reads a value that the database gave as text.
func (c *column) parse(text *string, v *rows.Value, arena *[]byte) error {
	if *v = (rows.Value{Null: text == nil}); v.Null {
		return nil
	}
	start := len(*arena)
	*arena = append(*arena, *text...)
	if err := c.read.Parse((*arena)[start:], v); err != nil || v.Null || c.plain {
		return err
	}
	return c.fit(v, arena)
}

// sendSpared puts the keys of a sync's rejects in its batch.
func (in *inside) sendSpared(ctx context.Context, into warehouse.Insertion) error {
	if in.tally.Spared == 0 {
		return nil
	}
	var key, targets []warehouse.Column
	for _, at := range in.plan.key {
		key, targets = append(key, in.valueOf(at)), append(targets, in.plan.columns[at].target)
	}
	d := in.dialect
	query := fmt.Sprintf("select %s, 0 from %s held join %s passed on held.%s = -passed.%[4]s", d.Names(key, nil), in.heldTable(), d.ScratchName(passedTable), warehouse.HeldRow)
	return warehouse.ExecAll(ctx, in.tx, d.InsertFrom(into.Table, d.Names(append(targets, publish.RowColumn(in.dialect)), nil), query))
}

// wholeRow gives a held row's values by name.
func (in *inside) wholeRow(ctx context.Context, number int64) (map[string]*string, error) {
	found, err := warehouse.All(ctx, in.tx, fmt.Sprintf("select %s from %s where %s = %d",
		in.dialect.Names(in.held, nil), in.heldTable(), warehouse.HeldRow, number))
	if err != nil {
		return nil, err
	}
	row := map[string]*string{}
	for i, column := range in.held {
		row[column.Name] = found[0][i]
	}
	return row, nil
}
