package sqlite

import (
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

var reshaping = warehouse.Reshaping{Retype: retype, ViewText: viewText, Views: views}

// retype goes by way of a new column, since SQLite cannot change one.
func retype(table, column, native string) []string {
	return []string{
		fmt.Sprintf("alter table %s add column weir_retyped %s", table, native),
		fmt.Sprintf("update %s set weir_retyped = %s", table, column),
		fmt.Sprintf("alter table %s drop column %s", table, column),
		fmt.Sprintf("alter table %s rename column weir_retyped to %s", table, column),
	}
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
