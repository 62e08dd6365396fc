package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// inside is a load from a table or query. The source is read once, into a temporary table, so that all that is counted,
// checked and inserted is the same rows, even if they come from the target itself. Where that is so anyway, the rows
// go straight into the table.
type inside struct {
	fitted
	tx       warehouse.Tx
	straight bool
	// held are the source's columns, and count its rows.
	held  []warehouse.Column
	count int64
	// screened indexes the plan's columns whose values Weir must look at. Of those, it converts retyped.
	screened, retyped []int
}

func (in *inside) Open(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) (_ []warehouse.Column, err error) {
	in.tx = tx
	if in.straight, err = in.goesStraight(ctx, table); err == nil && !in.straight {
		err = in.hold(ctx)
	}
	if err != nil {
		return nil, err
	}
	return in.columnsIfMissing(table)
}

func (in *inside) Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	if in.straight {
		return in.copyStraight(ctx, into)
	}
	if err := in.screen(ctx); err != nil {
		return err
	}
	if err := in.judge(); err != nil {
		return err
	}
	if err := in.addTotals(ctx); err != nil {
		return err
	}
	if err := in.sendSpared(ctx, into); err != nil {
		return err
	}
	values := make([]string, len(in.sources))
	for i := range values {
		values[i] = in.dialect.Quote(in.valueOf(i).Name)
	}
	if in.Mode.Merges() {
		values = append(values, "held."+warehouse.HeldRow)
	}
	return in.target.InsertFrom(ctx, tx, into, in.from, strings.Join(values, ", "), in.accepted(), in.tally.Loaded)
}

func (in *inside) hold(ctx context.Context) (err error) {
	if in.held, in.count, err = in.tx.Hold(ctx, in.query); err != nil {
		return fmt.Errorf("cannot read %s: %w", in.from, err)
	}
	return in.findSources()
}

// findSources leaves out the source's own stamps, unless columns asks for one.
func (in *inside) findSources() error {
	if in.wanted, in.sources = in.Columns, nil; len(in.wanted) == 0 {
		in.sources = slices.DeleteFunc(slices.Clone(in.held), func(c warehouse.Column) bool { return steps.IsStamp(c.Name) })
		for _, source := range in.sources {
			name := source.Name
			if in.dialect.Stored(name) != name {
				name = in.dialect.Quote(name)
			}
			in.wanted = append(in.wanted, wanted{Name: name})
		}
		if len(in.wanted) == 0 {
			return fmt.Errorf("%s has no column to load", in.from)
		}
		return nil
	}
	for _, want := range in.wanted {
		source, err := in.findSource(in.held, heading(want))
		if err != nil {
			return err
		}
		in.sources = append(in.sources, source)
	}
	return nil
}

// keeps reports whether the database can copy any value of source into c without changing it.
func (c *column) keeps(source warehouse.Column, dialect warehouse.Dialect) bool {
	if c.Type != "" && !c.read.Type.Holds(source.Type) {
		return false
	}
	if strings.EqualFold(c.target.Native, source.Native) || c.Type == "" && c.target.Native == "" {
		return true
	}
	if t := c.target.Type; dialect.NoLimits && (t.Length > 0 || t.Kind == rows.Decimal) {
		return false
	}
	return c.target.Check == nil && c.target.Type.Holds(source.Type)
}

// accepted is the FROM clause of the rows to load.
func (in *inside) accepted() string {
	if len(in.screened) == 0 {
		return in.heldTable() + " held"
	}
	return fmt.Sprintf("%s held join %s passed on held.%s = passed.%[3]s", in.heldTable(), in.dialect.ScratchName(passedTable), warehouse.HeldRow)
}

func (in *inside) heldTable() string { return in.dialect.ScratchName(warehouse.HeldTable) }

// valueOf gives the column of accepted that has the values for one of the plan's.
func (in *inside) valueOf(i int) warehouse.Column {
	if !slices.Contains(in.retyped, i) {
		return in.sources[i]
	}
	passed := in.plan.columns[i].target
	passed.Name = fmt.Sprintf("weir_%d", i)
	return passed
}

// addTotals sums the source's values of the columns that Weir has not read itself.
func (in *inside) addTotals(ctx context.Context) error {
	for i, at := range in.plan.totals {
		if slices.Contains(in.retyped, at) {
			continue
		}
		sum, err := in.tx.Sum(ctx, in.accepted(), in.sources[at], history.EveryRow)
		if err != nil {
			return fmt.Errorf("totals: %w", err)
		}
		in.tally.sum(i).AddSum(sum)
	}
	return nil
}
