package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

// prepare is compile for SQL in which wide decimals are to be numbers. It also gives the types of the result's wide
// columns, by position. The statement is nil if there is nothing left to run.
func (s *session) prepare(ctx context.Context, sql string) (*sqlite3.Stmt, map[int]string, error) {
	// Any fault is reported in the SQL as it was written.
	statement, err := s.compile(ctx, sql)
	if statement == nil {
		return nil, nil, err
	}
	var rewritten wide.Statement
	writes := s.writes
	needed, err := s.checkWide(ctx, sql)
	if !needed && err == nil && len(writes) > 0 {
		needed, err = s.declaresLong(ctx, writes)
	}
	if needed && err == nil {
		rewritten, err = wide.Rewrite(sql, s.catalogue(ctx))
	}
	if err == nil && rewritten.SQL == "" && rewritten.Creates == nil {
		return statement, rewritten.Types, nil
	}
	statement.Close()
	if err := cmp.Or(err, s.defineExact()); err != nil {
		return nil, nil, err
	}
	if rewritten.Creates != nil {
		return nil, nil, s.createAs(ctx, *rewritten.Creates, rewritten.Types)
	}
	statement, err = s.compile(ctx, rewritten.SQL)
	if err != nil && ctx.Err() == nil {
		err = wide.Refusal(rewritten.Cause, fmt.Errorf("SQLite says %s", err.Error()))
	}
	return statement, rewritten.Types, err
}

// checkWide tells whether the statement that was last compiled could meet a wide column. It fails if the statement
// would set off a trigger, a CHECK or the like that takes one for text.
func (s *session) checkWide(ctx context.Context, sql string) (needed bool, err error) {
	lower := strings.ToLower(sql)
	// Each of these may bring a wide column where there was none.
	if strings.Contains(lower, wide.Type) || strings.Contains(lower, "rollback") || strings.Contains(lower, "attach") {
		s.narrow, needed = false, true
	}
	if s.narrow {
		return false, nil
	}
	writes, within := s.writes, s.within
	for _, schema := range s.schemas() {
		found, err := s.plain(ctx, "select 1 from "+schemaTable(schema)+" where sql like '%"+wide.Type+"%' limit 1")
		if err != nil {
			return false, err
		}
		needed = needed || len(found) > 0
	}
	// Outside a transaction, another program may add such a column at any time.
	s.narrow = !needed && s.inTransaction
	if !needed || len(writes)+len(within) == 0 {
		return needed, nil
	}
	catalogue := s.catalogue(ctx)
	for _, schema := range s.schemas() {
		found, err := s.plain(ctx, fmt.Sprintf(`select type, name, tbl_name, sql from %s where sql is not null
			and (type in ('table', 'index') and tbl_name in (%s) or type = 'trigger' and name in (%s))`,
			schemaTable(schema), literals(writes), literals(within)))
		if err != nil {
			return false, err
		}
		for _, row := range found {
			table, err := catalogue("", *row[2])
			if err != nil {
				return false, err
			}
			if column := wide.Misjudged(*row[3], table, catalogue); column != "" {
				return false, wide.Refusal(column, fmt.Errorf(
					"the definition of the %s %s compares it, computes it or stores it in fewer digits", *row[0], *row[1]))
			}
		}
	}
	return true, nil
}

// declaresLong tells whether one of some tables has a column such as decimal(38,17), which must be guarded against long
// numbers even where no column is wide.
func (s *session) declaresLong(ctx context.Context, tables []string) (bool, error) {
	for _, schema := range s.schemas() {
		found, err := s.plain(ctx, fmt.Sprintf("select sql from %s where name in (%s) and type = 'table'",
			schemaTable(schema), literals(tables)))
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(found, func(row []*string) bool { return wide.DeclaresLong(*row[0]) }) {
			return true, nil
		}
	}
	return false, nil
}

// wideColumns gives the types of a relation's wide columns, by position, since SQLite has none for those that a view
// computes.
func (s *session) wideColumns(ctx context.Context, table string) (map[int]string, error) {
	s.writes, s.within = nil, nil
	if needed, err := s.checkWide(ctx, ""); !needed {
		return nil, err
	}
	// A view that is refused can still be described, and replaced.
	rewritten, _ := wide.Rewrite("select * from "+table, s.catalogue(ctx))
	return rewritten.Types, nil
}

func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = literal(text)
	}
	return strings.Join(quoted, ", ")
}

// schemas come in the order in which SQLite searches them for a table.
func (s *session) schemas() []string {
	schemas := []string{"temp", "main"}
	for n := 2; s.conn.DBName(n) != ""; n++ {
		schemas = append(schemas, s.conn.DBName(n))
	}
	return schemas
}

func schemaTable(schema string) string { return names.Quote(schema) + ".sqlite_master" }

// plain runs a small query as it stands.
func (s *session) plain(ctx context.Context, sql string) (all [][]*string, err error) {
	statement, err := s.compile(ctx, sql)
	if err != nil {
		return nil, err
	}
	r := &result{ctx: ctx, statement: statement, columns: make([]warehouse.Column, statement.ColumnCount())}
	for r.Next() {
		all = append(all, r.Values())
	}
	return all, r.Close()
}

func (s *session) catalogue(ctx context.Context) wide.Catalogue {
	return func(schema, name string) (relation wide.Relation, err error) {
		schemas := []string{schema}
		if schema == "" {
			schemas = s.schemas()
		}
		for _, schema := range schemas {
			found, err := s.plain(ctx, fmt.Sprintf(`select iif(type = 'view', sql, '') from %s
				where name = %s collate nocase and type in ('table', 'view')`, schemaTable(schema), literal(name)))
			if err != nil {
				return relation, err
			}
			if len(found) > 0 {
				relation.Schema, relation.View = strings.ToLower(schema), *found[0][0]
				break
			}
		}
		found, err := s.plain(ctx, fmt.Sprintf(`select name, type, hidden, name in (select c.name
			from pragma_index_list(%[1]s, %[2]s) as i, pragma_index_info(i.name, %[2]s) as c) from pragma_table_xinfo(%[1]s, %[2]s)`,
			literal(name), literal(cmp.Or(relation.Schema, "main"))))
		if err != nil {
			return wide.Relation{}, err
		}
		for _, row := range found {
			column := wide.Column{
				Name: *row[0], Declared: *row[1], Hidden: *row[2] == "1", Generated: *row[2] > "1", Indexed: warehouse.Text(row[3]) == "1",
			}
			if name == warehouse.MaterializedTable {
				column.Declared = cmp.Or(column.Declared, s.held[column.Name])
			}
			relation.Columns = append(relation.Columns, column)
		}
		return relation, nil
	}
}

// createAs does the work of a CREATE TABLE AS, and declares the wide columns as such. SQLite first makes the table
// empty, to name the columns and to choose the others' types.
func (s *session) createAs(ctx context.Context, create wide.Creation, wideTypes map[int]string) error {
	if err := s.script(ctx, fmt.Sprintf("savepoint weir_create; %s as select * from (%s) limit 0", create.Head, create.Query)); err != nil {
		return cmp.Or(err, s.script(ctx, "rollback to weir_create; release weir_create"))
	}
	parts := warehouse.SplitName(create.Table)
	empty, err := s.catalogue(ctx)(names.Stored(parts[0]), names.Stored(parts[1]))
	if err == nil {
		definitions := make([]string, len(empty.Columns))
		for i, column := range empty.Columns {
			definitions[i] = names.Quote(column.Name) + " " + cmp.Or(wideTypes[i], column.Declared)
		}
		err = s.script(ctx, fmt.Sprintf("rollback to weir_create; %s (%s); insert into %s %s; release weir_create",
			create.Head, strings.Join(definitions, ", "), create.Table, create.Query))
	}
	if err != nil {
		return cmp.Or(err, s.script(ctx, "rollback to weir_create; release weir_create"))
	}
	return nil
}
