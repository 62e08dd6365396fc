package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

var reshaping = warehouse.Reshaping{Retype: retype, ViewText: viewText, Views: views}

// retype goes by way of a new column, since no statement of SQLite changes one. It is for users to run.
func retype(table, column, native string) []string {
	return []string{
		fmt.Sprintf("alter table %s add column weir_retyped %s", table, native),
		fmt.Sprintf("update %s set weir_retyped = %s", table, column),
		fmt.Sprintf("alter table %s drop column %s", table, column),
		fmt.Sprintf("alter table %s rename column weir_retyped to %s", table, column),
	}
}

// Widen implements warehouse.Widener. It edits the table's stored definition, as SQLite's manual describes under ALTER
// TABLE, so that the rowids and all that refers to the table stay.
func (s *session) Widen(ctx context.Context, table string, wider warehouse.Column) error {
	name := literal(anyCase.Bare(table))
	entry := "type = 'table' and name = " + name + " collate nocase"
	found, err := s.plain(ctx, fmt.Sprintf(`select sql, schema_version + 1, c.type, c.pk > 0 or exists (
			select 1 from main.sqlite_schema as child, pragma_foreign_key_list(child.name, 'main') as k
			where k."table" = %[2]s collate nocase and k."to" = c.name collate nocase)
		from (select sql from main.sqlite_schema where %[1]s), pragma_schema_version, pragma_table_info(%[2]s, 'main') as c
		where c.name = %[3]s`, entry, name, literal(wider.Name)))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("it has no column %s", wider.Name)
	}
	definition, version, was, isKey := *found[0][0], *found[0][1], *found[0][2], *found[0][3] == "1"
	converts := wide.Is(wider.Native) || affinityOf(was) != affinityOf(wider.Native)
	if converts && isKey {
		return fmt.Errorf("%s is in the primary key, or a foreign key refers to it, so it cannot become %s", wider.Name, wider.Native)
	}
	if definition, err = wide.Redeclare(definition, wider.Name, wider.Native); err != nil {
		return err
	}
	// The query at the end fails if SQLite cannot read the new definition.
	s.narrow = false
	err = s.script(ctx, fmt.Sprintf(`pragma writable_schema = on; update main.sqlite_schema set sql = %s where %s;
		pragma main.schema_version = %s; pragma writable_schema = reset; select * from %s limit 0`,
		literal(definition), entry, version, table))
	if err != nil || !converts {
		return err
	}
	return s.convert(ctx, table, wider)
}

// convert stores a column's values as its new type has them.
func (s *session) convert(ctx context.Context, table string, column warehouse.Column) error {
	name := names.Quote(column.Name)
	value := name
	if t := typeOf(column.Native); wide.Is(column.Native) && t.Precision > 0 {
		value = fmt.Sprintf("weir_wide(%s, %d)", name, t.Scale)
	} else if wide.Is(column.Native) {
		value = "weir_wide(" + name + ")"
	}
	_, err := s.conn.Config(sqlite3.DBCONFIG_ENABLE_TRIGGER, false)
	if err = errors.Join(err, s.defineExact()); err == nil {
		// Under the new type, an index may have other entries for the old values, which the update must find.
		err = s.script(ctx, fmt.Sprintf("reindex %s; update or abort %[1]s set %s = %s", table, name, value))
	}
	_, failure := s.conn.Config(sqlite3.DBCONFIG_ENABLE_TRIGGER, true)
	return errors.Join(err, failure)
}

func viewText(view string) string {
	return "select sql from sqlite_schema where type = 'view' and name = " + literal(anyCase.Bare(view)) + " collate nocase"
}

// views goes by the words of each view's SQL. A view's triggers are made again with it.
func views(table string) string {
	return fmt.Sprintf(`with recursive built (name, depth) as (
			select %s, 0
			union select s.name, depth + 1 from built join sqlite_schema s
			where type = 'view' and s.name <> built.name collate nocase and depth < 100
				and lower(sql || ' ') glob '*[^a-z0-9_]' || lower(built.name) || '[^a-z0-9_]*'
		), views as (
			select s.name, max(depth) as depth from built join sqlite_schema s on s.name = built.name collate nocase
			where type = 'view' group by s.name
		)
		select 'main."' || replace(views.name, '"', '""') || '"', sql from views join sqlite_schema on tbl_name = views.name
		order by depth, views.name, type desc`, literal(anyCase.Bare(table)))
}
