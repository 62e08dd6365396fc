package oracle

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/journal"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// split gives the schema and the object that a name stands for.
func (s *session) split(name string) (schema, object string) {
	if parts := warehouse.SplitName(name); len(parts) > 1 {
		return dialect.Stored(parts[0]), dialect.Bare(name)
	}
	return s.schema, dialect.Bare(name)
}

func (s *session) fullName(name string) string {
	schema, object := s.split(name)
	return dialect.Quote(schema) + "." + dialect.Quote(object)
}

// Describe follows a synonym.
func (s *session) Describe(ctx context.Context, name string) (warehouse.Table, error) {
	if strings.HasPrefix(name, dialect.ScratchPrefix) {
		columns, err := s.columnsOf(ctx, "select * from "+name)
		return warehouse.Table{SQL: name, Columns: columns}, err
	}
	table, err := s.describe(ctx, name)
	if err != nil || len(table.Columns) > 0 {
		return table, err
	}
	schema, object := s.split(name)
	owners := literal(schema)
	if len(warehouse.SplitName(name)) == 1 {
		owners += ", 'PUBLIC'"
	}
	found, err := s.Texts(ctx, fmt.Sprintf(`select table_owner, table_name from all_synonyms
		where owner in (%s) and synonym_name = %s and db_link is null and table_owner not in ('SYS', 'SYSTEM')
		order by case owner when 'PUBLIC' then 1 else 0 end`, owners, literal(object)))
	if err == nil && len(found) > 0 {
		table, err = s.describe(ctx, dialect.Quote(found[0][0])+"."+dialect.Quote(found[0][1]))
	}
	if err == nil && len(table.Columns) == 0 {
		err = warehouse.NoTable(ctx, s, name)
	}
	return table, err
}

var sizes = regexp.MustCompile(`\(\d+\)`)

// describe gives no columns for a table that is missing, or that no transaction has committed.
func (s *session) describe(ctx context.Context, name string) (table warehouse.Table, err error) {
	table.SQL = s.fullName(name)
	// The list of pending tables is read before the catalogue, since a failed load's table is dropped before it leaves
	// the list.
	failed := s.Failed
	hidden, err := journal.Hides(ctx, journalConn{s}, table.SQL)
	if is(err, noSuchTable) {
		s.Failed = failed
	} else if hidden || err != nil {
		return table, err
	}
	found, err := s.Texts(ctx,
		fmt.Sprintf(`select column_name, lower(data_type), char_length, nvl(data_precision, 38), nvl(data_scale, %d),
			case when data_type like '%%CHAR%%' or data_type = 'RAW' then data_length end, char_used,
			nullable, default_on_null, nvl(default_length, 0), virtual_column
		from all_tab_cols where %s and hidden_column = 'NO' order by column_id`,
			anyScale, isTable("owner", "table_name", table.SQL)))
	for _, row := range found {
		number := func(i int) int { return sqlconn.Number(row[i]) }
		column := declared{
			Field: sqlconn.Field{
				Type: sizes.ReplaceAllString(row[1], ""), Length: number(2), Precision: number(3), Scale: number(4),
			},
			bytes: number(5), inChars: row[6] == "C", charset: s.charset,
		}.column(row[0])
		// An identity is only a default: were it left out of a rollback, the rows would come back under other numbers.
		column.NotNull = row[7] == "N" || row[8] == "YES"
		column.HasDefault = row[9] != "0"
		column.Generated = row[10] == "YES"
		table.Columns = append(table.Columns, column)
	}
	return table, err
}

func (t declared) column(name string) warehouse.Column {
	return warehouse.Column{Name: name, Type: t.rowsType(), Native: t.native(), Check: t.check()}
}

// typeCodes names the types by the numbers that DBMS_SQL gives. A CHAR comes with its padding, and needs no more.
var typeCodes = map[int]string{
	1: "varchar2", 96: "varchar2", 2: "number", 12: "date", 23: "raw", 100: "binary_float", 101: "binary_double",
	112: "clob", 113: "blob",
	180: "timestamp", 181: "timestamp with time zone", 231: "timestamp with local time zone",
	182: "interval year to month", 183: "interval day to second", 11: "urowid", 69: "urowid", 208: "urowid",
	119: "json", 252: "boolean",
}

// columnsOf gives the types that hold a query's values, which the driver does not know exactly. It reads no row.
func (s *session) columnsOf(ctx context.Context, query string) ([]warehouse.Column, error) {
	listed, err := s.answer(ctx, fmt.Sprintf(`declare
			handle integer := dbms_sql.open_cursor; width integer; c dbms_sql.desc_tab2; listed varchar2(32767);
		begin
			dbms_sql.parse(handle, %s, dbms_sql.native);
			dbms_sql.describe_columns2(handle, width, c);
			dbms_sql.close_cursor(handle);
			for i in 1 .. width loop
				listed := listed || c(i).col_type || ',' || c(i).col_charsetform || ',' || c(i).col_max_len || ',' ||
					c(i).col_precision || ',' || c(i).col_scale || ',' || c(i).col_name || '"';
			end loop;
			:1 := listed;
		end;`, literal("select * from ("+query+")")))
	if err != nil {
		return nil, err
	}
	return parseColumns(listed, s.charset)
}

// parseColumns reads a list in which each column ends with a double quote, which no name can hold.
func parseColumns(listed string, charset int) (columns []warehouse.Column, err error) {
	const national = 2
	for one := range strings.SplitSeq(strings.TrimSuffix(listed, `"`), `"`) {
		fields := strings.SplitN(one, ",", 6)
		number := func(i int) int { return sqlconn.Number(fields[i]) }
		t := declared{
			Field: sqlconn.Field{Type: typeCodes[number(0)], Precision: number(3), Scale: number(4)}, charset: charset,
		}
		size := max(number(2), 1)
		switch {
		case t.Type == "":
			return nil, fmt.Errorf("cannot copy the type of the column %s within the database; convert it in a query",
				fields[5])
		case number(1) == national:
			t.Length = (size + 1) / 2
			t.Type = map[string]string{"varchar2": "nvarchar2", "clob": "nclob"}[t.Type]
		case t.Type == "varchar2", t.Type == "raw":
			t.Length, t.bytes = size, size
		}
		columns = append(columns, t.column(fields[5]))
	}
	return columns, nil
}
