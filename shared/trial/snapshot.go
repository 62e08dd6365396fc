package trial

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/match/spill"
	"github.com/weir-etl/weir/shared/warehouse"
)

// snapshot keeps a table's rows in a file that has no name. Its zero value is a table that does not exist.
type snapshot struct {
	exists bool
	// columns leave out the stamps, which differ in every run.
	columns []warehouse.Column
	// where is the condition for its rows.
	where string
	rows  spill.File
}

func (s *snapshot) close() { _ = s.rows.Close() } // nothing in it is needed any more

func (s *snapshot) take(ctx context.Context, reader warehouse.Reader, table warehouse.Table, where string) error {
	columns := slices.DeleteFunc(slices.Clone(table.Columns), func(c warehouse.Column) bool {
		return steps.IsStamp(c.Name)
	})
	query := "select " + reader.Dialect().Names(table.Columns, nil) + " from " + table.SQL
	if len(columns) > 0 {
		query = "select " + reader.Dialect().Names(columns, nil) + " from " + table.SQL
	}
	if where != "" {
		query += " where " + where
	}
	result, err := reader.Query(ctx, query)
	if err != nil {
		return err
	}
	s.exists, s.columns, s.where = true, columns, where
	for err == nil && result.Next() {
		err = s.add(result.Values()[:len(columns)])
	}
	return errors.Join(err, result.Close())
}

// add writes each value after its length plus one, and NULL as a length of 0.
func (s *snapshot) add(row []*string) error {
	var record []byte
	for _, value := range row {
		if value == nil {
			record = append(record, 0)
		} else {
			record = append(binary.AppendUvarint(record, uint64(len(*value))+1), *value...)
		}
	}
	return s.rows.Add(nil, record)
}

// each visits the rows in order. A row is valid only during its visit.
func (s *snapshot) each(visit func(row []*string)) error {
	row, texts := make([]*string, len(s.columns)), make([]string, len(s.columns))
	return s.rows.Stream(func(_, record []byte) error {
		whole := string(record)
		for i, at := 0, 0; i < len(row); i++ {
			length, size := binary.Uvarint(record[at:])
			at += size
			row[i] = nil
			if length > 0 {
				texts[i], row[i] = whole[at:at+int(length)-1], &texts[i]
				at += int(length) - 1
			}
		}
		visit(row)
		return nil
	})
}

// place finds a column. It is -1 if there is none.
func (s *snapshot) place(name string) int {
	found, ok := warehouse.Table{Columns: s.columns}.Column(name)
	return slices.IndexFunc(s.columns, func(c warehouse.Column) bool { return ok && c.Name == found.Name })
}
