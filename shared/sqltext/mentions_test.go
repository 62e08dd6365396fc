package sqltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
)

var tablesIn = map[string]string{
	"select * from a x, s.b join \"C d\" on x.i = f(1, 2), e where k in (select 1 from f) order by p, q":  `a s.b "C d" e f`,
	"select extract(year from day), 'from x' -- from y\n from t where a is distinct from b":               "t",
	"with r as (select * from a), q (n, m) as (select 1, 2) select * from r join q using (n)":             "a",
	"select * from generate_series(1, 3) g, (select 1 from a) s, (b join c on 1 = 1) for update":          "a b c",
	"delete from m where c = '{{cycle}}'; insert into m (a, b) select 1, 2 from calls_{{ month }}":        "deletes:m inserts:m[a b] calls_{{month}}",
	"insert into t select * from u_{{params.x}} on conflict (a) do update set b = 1, c = 2":               "inserts:t u_{{params.x}}",
	"update t set a = 1, b = 2 from u where t.i = u.i; truncate table v":                                  "updates:t u empties:v",
	"merge into t using u on t.i = u.i when matched then update set a = 1, b = 2":                         "merges:t u",
	"create table if not exists t (a int primary key, b numeric(12, 2) not null, unique (a, b))":          "creates:t[a int b numeric(12,2)]",
	"with a as (select * from a), b as (select * from a, c), c as (select 1) select * from b, c":          "a c",
	"with n as (select 1 union all select i from n) select * from n, (with t as (select 1) table t) x, t": "t",
	"with recursive a as (select * from a) insert into t select * from a, s.a":                            "inserts:t s.a",
	"table a union all table s.b except (table c)":                                                        "a s.b c",
	"with q as (table a) table q": "a",
	"select * from (table a) x where n in (table b); create table t as table c; lock table d": "a b creates:t c",
	"create view v as select * from t; create index i on t (a); drop table z":                 "creates:v t",
}

func TestTablesInSQL(t *testing.T) {
	for sql, want := range tablesIn {
		var got []string
		for _, m := range sqltext.Mentions(sql, "postgres") {
			if verb, _, _ := strings.Cut(m.Verb, " "); verb != "" {
				m.Table = verb + ":" + m.Table
			}
			var columns []string
			for _, column := range m.Columns {
				columns = append(columns, strings.TrimSpace(column.Name+" "+column.Type))
			}
			got = append(got, m.Table+strings.TrimSuffix(fmt.Sprint(columns), "[]"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %v\nwant %s", sql, got, want)
		}
	}
}

func FuzzMentions(f *testing.F) {
	for sql := range tablesIn {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, m := range sqltext.Mentions(sql, "") {
			if m.Table == "" {
				t.Fatal("a table has no name")
			}
		}
	})
}

func TestRedefined(t *testing.T) {
	script := `drop table if exists a, s.b; alter table c add d int, add e int; alter table f rename to g;
		alter table h rename column i to j; rename table k to l, m to n; drop view o; select 'drop table p'`
	if got := strings.Join(sqltext.Redefined(script, sqltext.MySQL), " "); got != "a s.b c f g h k l m n" {
		t.Errorf("got %s", got)
	}
}
