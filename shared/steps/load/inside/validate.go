package inside

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// passedTable has the number of each materialized row that is not rejected, and its converted values. For the key of a
	// rejected row, it has the number negated.
	passedTable = "weir_passed"
	// pageRows is the most materialized rows that are read at once.
	pageRows = 5000
)

// validate puts the values that the database might change or refuse through the same rules as a file's. Usually there
// are none, and no value leaves the database.
func (s *validation) validate(ctx context.Context) error {
	if err := s.chooseChecked(ctx); err != nil {
		return err
	}
	if len(s.checked) == 0 {
		s.account.LoadedAll(s.materialized.count)
		return nil
	}
	into, err := s.createPassed(ctx)
	if err != nil {
		return err
	}
	for s.account.Tally.Read < s.materialized.count && !s.account.SeenEnough() {
		batch, err := s.readPage(ctx)
		if err != nil {
			return err
		}
		into.Next = warehouse.Once(batch)
		if _, err := s.tx.Insert(ctx, into); err != nil {
			return fmt.Errorf("a value of %s does not fit the table %s, so nothing was loaded: %w",
				s.shape.Source, s.target.Name(), err)
		}
	}
	return nil
}

func (s *validation) chooseChecked(ctx context.Context) (err error) {
	for i, source := range s.sources {
		checked := !s.plan.Keeps(i, source)
		noDay := s.dialect.NoDay
		if !checked && noDay != "" && source.Type.Kind.Temporal() {
			checked, err = warehouse.Any(ctx, s.tx, s.sourceTable(), fmt.Sprintf(noDay, s.dialect.Quote(source.Name)))
			if err != nil {
				return err
			}
		}
		if checked {
			s.retyped = append(s.retyped, i)
			if s.log != nil {
				fmt.Fprintf(s.log, "Checking each value of %s, since %s may not hold them all as they are.\n",
					s.plan.ColumnName(i), s.target.Name())
			}
		} else if s.plan.RefusesNull(i) {
			checked, err = warehouse.Any(ctx, s.tx, s.sourceTable(), s.dialect.Quote(source.Name)+" is null")
			if err != nil {
				return err
			}
		}
		if checked {
			s.checked = append(s.checked, i)
		}
	}
	return nil
}

func (s *validation) createPassed(ctx context.Context) (warehouse.Insertion, error) {
	into := warehouse.Insertion{Columns: []warehouse.Column{publish.RowColumn(s.dialect)}}
	for _, i := range s.retyped {
		into.Columns = append(into.Columns, s.valueOf(i))
	}
	var err error
	into.Table, err = warehouse.Scratch(ctx, s.tx, passedTable, into.Columns)
	if err == nil && !s.dialect.DDLCommits {
		_, err = s.tx.Exec(ctx, fmt.Sprintf("create unique index %s_row on %s (%s)",
			warehouse.MaterializedTable, s.sourceTable(), warehouse.RowNumber))
	}
	return into, err
}

// readPage converts and counts the materialized rows that follow those in the account. It returns rows for passedTable.
func (s *validation) readPage(ctx context.Context) (*rows.Batch, error) {
	columns := make([]warehouse.Column, len(s.checked))
	for i, at := range s.checked {
		columns[i] = s.sources[at]
	}
	number := s.account.Tally.Read
	result, err := s.tx.Query(ctx, fmt.Sprintf("select %s from %s where %s between %d and %d order by %[3]s",
		s.dialect.Names(columns, nil), s.sourceTable(), warehouse.RowNumber, number+1, number+pageRows))
	if err != nil {
		return nil, err
	}
	page := s.plan.NewPage(s.checked, s.retyped)
	for !page.Full() && result.Next() {
		number++
		page.Add(number, result.Values())
	}
	if err := result.Close(); err != nil {
		return nil, err
	}
	return page.Finish(s.account, func(number int64) (map[string]*string, error) { return s.wholeRow(ctx, number) })
}

// wholeRow gives a materialized row's values by name.
func (s *validation) wholeRow(ctx context.Context, number int64) (map[string]*string, error) {
	found, err := warehouse.All(ctx, s.tx, fmt.Sprintf("select %s from %s where %s = %d",
		s.dialect.Names(s.materialized.columns, nil), s.sourceTable(), warehouse.RowNumber, number))
	if err != nil {
		return nil, err
	}
	row := map[string]*string{}
	for i, column := range s.materialized.columns {
		row[column.Name] = found[0][i]
	}
	return row, nil
}
