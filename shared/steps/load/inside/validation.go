package inside

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// sourceRows describes the source's rows in the temporary table.
type sourceRows struct {
	columns []warehouse.Column
	count   int64
}

// validation takes the materialized rows to the table, less those that are rejected.
type validation struct {
	tx           warehouse.Tx
	dialect      warehouse.Dialect
	target       *publish.Target
	log          io.Writer
	plan         *convert.Plan
	shape        publish.Shape
	account      *convert.Account
	materialized sourceRows
	// sources has the materialized column for each of the plan's.
	sources []warehouse.Column
	// checked indexes the plan's columns whose values Weir must look at. Of those, it converts retyped.
	checked, retyped []int
}

func (s *validation) insert(ctx context.Context, into warehouse.Insertion) error {
	if err := s.validate(ctx); err != nil {
		return err
	}
	if err := s.account.Judge(); err != nil {
		return err
	}
	if err := s.addTotals(ctx); err != nil {
		return err
	}
	if err := s.sendSpared(ctx, into); err != nil {
		return err
	}
	values := make([]string, len(s.sources))
	for i := range values {
		values[i] = s.dialect.Quote(s.valueOf(i).Name)
	}
	if len(s.shape.Key) > 0 {
		// A merge takes the number of each row too.
		values = append(values, "held."+warehouse.RowNumber)
	}
	return s.target.InsertFrom(ctx, s.tx, into, s.shape.Source, strings.Join(values, ", "), s.accepted(),
		s.account.Tally.Loaded)
}

// accepted is the FROM clause of the rows to load.
func (s *validation) accepted() string {
	if len(s.checked) == 0 {
		return s.sourceTable() + " held"
	}
	return fmt.Sprintf("%s held join %s passed on held.%s = passed.%[3]s",
		s.sourceTable(), s.dialect.ScratchName(passedTable), warehouse.RowNumber)
}

func (s *validation) sourceTable() string { return s.dialect.ScratchName(warehouse.MaterializedTable) }

// valueOf gives the column of accepted that has the values for one of the plan's.
func (s *validation) valueOf(i int) warehouse.Column {
	if !slices.Contains(s.retyped, i) {
		return s.sources[i]
	}
	passed := s.shape.Columns[i].Column
	passed.Name = fmt.Sprintf("weir_%d", i)
	return passed
}

// addTotals sums the source's values of the columns that Weir has not read itself.
func (s *validation) addTotals(ctx context.Context) error {
	for i, total := range s.shape.Totals {
		if slices.Contains(s.retyped, total.Column) {
			continue
		}
		sum, err := s.tx.Sum(ctx, s.accepted(), s.sources[total.Column], history.EveryRow)
		if err != nil {
			return fmt.Errorf("totals: %w", err)
		}
		s.account.AddSum(i, sum)
	}
	return nil
}

// sendSpared puts the keys of a sync's rejects in its batch.
func (s *validation) sendSpared(ctx context.Context, into warehouse.Insertion) error {
	if s.account.Tally.Spared == 0 {
		return nil
	}
	var key, targets []warehouse.Column
	for _, at := range s.shape.Key {
		key = append(key, s.valueOf(at))
		targets = append(targets, s.shape.Columns[at].Column)
	}
	d := s.dialect
	query := fmt.Sprintf("select %s, 0 from %s held join %s passed on held.%s = -passed.%[4]s",
		d.Names(key, nil), s.sourceTable(), d.ScratchName(passedTable), warehouse.RowNumber)
	return warehouse.ExecAll(ctx, s.tx,
		d.InsertFrom(into.Table, d.Names(append(targets, publish.RowColumn(s.dialect)), nil), query))
}
