package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

const relayTable = "#weir_relay"

// bulkTypes are those that the driver's bulk copy sends faithfully. It sends a varchar as UTF-8 whatever its code page,
// and wraps money around where it overflows.
var bulkTypes = []string{
	"bigint", "int", "smallint", "tinyint", "bit", "decimal", "numeric", "float", "real", "date", "datetime2",
	"datetimeoffset", "nvarchar", "varbinary",
}

func baseType(column warehouse.Column) string {
	native := cmp.Or(column.Native, typeName(column.Type))
	return native[:strings.IndexAny(native+"(", "( ")]
}

// Insert uses bulk copy: into the table itself where that is faithful, and otherwise by way of a temporary one.
func (tx transaction) Insert(ctx context.Context, into warehouse.Insertion) (int64, error) {
	columns := sqlconn.Columns(into)
	direct := !slices.ContainsFunc(columns, func(column warehouse.Column) bool {
		return !slices.Contains(bulkTypes, baseType(column))
	})
	if direct && !strings.HasPrefix(into.Table, "#") {
		// Bulk copy would renumber an IDENTITY, and count a trigger's rows with the table's.
		sys, id := catalogue(into.Table)
		found, err := tx.Texts(ctx, fmt.Sprintf(`select name from %[1]s.identity_columns where object_id = %[2]s
			union all select null from %[1]s.triggers where parent_id = %[2]s union all select null from %[1]s.views where object_id = %[2]s`, sys, id))
		if err != nil {
			return 0, err
		}
		direct = !slices.ContainsFunc(found, func(row []string) bool {
			return row[0] == "" || slices.ContainsFunc(columns, func(column warehouse.Column) bool {
				return column.Name == row[0]
			})
		})
	}
	if direct {
		return tx.bulkCopy(ctx, into.Table, into)
	}
	return tx.relay(ctx, into, columns)
}

func (tx transaction) relay(ctx context.Context, into warehouse.Insertion, columns []warehouse.Column) (int64, error) {
	sent := slices.Clone(columns)
	for i, column := range columns {
		sent[i].Native = typeName(column.Type)
	}
	if err := tx.Script(ctx, createScratch(relayTable, dialect.Definitions(sent), "")...); err != nil {
		return 0, err
	}
	if _, err := tx.bulkCopy(ctx, relayTable, into); err != nil {
		return 0, err
	}
	if err := tx.checkCodePages(ctx, columns); err != nil {
		return 0, err
	}
	list := dialect.Names(columns, nil)
	taken, err := tx.Exec(ctx, insertFrom(into.Table, list, "select "+list+" from "+relayTable))
	if err != nil {
		return 0, err
	}
	return taken, tx.Script(ctx, "drop table "+relayTable)
}

// checkCodePages has the last word on what a varchar holds: the server's tables of characters are not quite Weir's.
func (tx transaction) checkCodePages(ctx context.Context, columns []warehouse.Column) error {
	for _, column := range columns {
		_, collation, ok := strings.Cut(column.Native, " collate ")
		if !ok || strings.HasPrefix(column.Native, "n") {
			continue
		}
		name := dialect.Quote(column.Name)
		stored := fmt.Sprintf("cast(%s collate %s as varchar(max))", name, collation)
		changed, err := tx.Texts(ctx,
			fmt.Sprintf("select top (1) %s from %s where %s <> %s",
				name, relayTable, dialect.Exactly(name, column), dialect.Exactly(stored, column)))
		if err != nil {
			return err
		}
		if len(changed) > 0 {
			return tx.Note(ctx, fmt.Errorf("the column %s lacks a character of %.80q; make it nvarchar",
				column.Name, changed[0][0]))
		}
	}
	return nil
}

func (tx transaction) bulkCopy(ctx context.Context, table string, into warehouse.Insertion) (int64, error) {
	if err := tx.CheckFailed(); err != nil {
		return 0, err
	}
	columns := sqlconn.Columns(into)
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = column.Name
	}
	bulk := tx.Raw().(*mssql.Conn).CreateBulkContext(ctx, table, list)
	bulk.Options = mssql.BulkOptions{CheckConstraints: true, FireTriggers: true, KeepNulls: true}
	values := make([]any, len(columns))
	err := sqlconn.EachRow(into, func(row []rows.Value) error {
		for i := range row {
			values[i] = bulkValue(&row[i], columns[i].Type)
		}
		return tx.Note(ctx, cmp.Or(ctx.Err(), bulk.AddRow(values)))
	})
	if err != nil {
		// The driver has no way to abandon a copy, and can send nothing else until it ends.
		tx.Failed = cmp.Or(tx.Failed, err)
		tx.Cut()
		return 0, err
	}
	taken, err := bulk.Done()
	return taken, tx.Note(ctx, err)
}

// bulkValue gives a decimal as text, which the driver reads exactly.
func bulkValue(v *rows.Value, t rows.Type) any {
	if v.Null {
		return nil
	}
	switch t.Kind {
	case rows.Int:
		return v.Int
	case rows.Float:
		return v.Float()
	case rows.Bool:
		return v.Int != 0
	case rows.Date:
		return time.Unix(v.Int*24*60*60, 0).UTC()
	case rows.Timestamp, rows.TimestampTZ:
		return time.UnixMicro(v.Int).UTC()
	case rows.Bytes:
		// The driver takes a nil slice for NULL.
		return append([]byte{}, v.Text...)
	case rows.Decimal:
		return string(v.AppendText(nil, t))
	}
	return string(v.Text)
}
