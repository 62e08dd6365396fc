package selects

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
)

// known gives the columns of two tables. Those of any other are not known.
func known(table string) Result {
	columns := map[string][]string{"o": {"id", "cust", "total"}, "c": {"cust", "name"}}[sqltext.Folded(table)]
	return OfTable(table, columns, columns != nil)
}

// brief writes each column as name=kind(inputs), with a ? for each doubt, and then the rest.
func brief(result Result) string {
	var parts []string
	for _, column := range result.Columns {
		var inputs []string
		for _, input := range column.Inputs {
			inputs = append(inputs, input.Table+"."+input.Column)
		}
		kind := []string{"", "calc", "win", "agg"}[column.Kind]
		parts = append(parts, column.Name+"="+kind+"("+strings.Join(inputs, " ")+")"+strings.Repeat("?", len(column.Doubts)))
	}
	for _, rest := range result.Rest {
		parts = append(parts, "*"+rest.Table+strings.Repeat("?", min(len(rest.Doubt), 1)))
	}
	return strings.Join(parts, " ")
}

const pg, lite, my, ms, ora = sqltext.Postgres, sqltext.SQLite, sqltext.MySQL, sqltext.SQLServer, sqltext.Oracle

var cases = []struct{ engine, query, want string }{
	{pg, `select id, o.total as t, (cust) who, "id" "A ""b""" from o;`, `id=(o.id) t=(o.total) who=(o.cust) A "b"=(o.id)`},
	{pg, `select count(*) n, sum(total) as total, count(distinct cust), count(1) k from o`, `n=agg(o.) total=agg(o.total) count=agg(o.cust) k=agg(o.)`},
	{pg, "select /* a, */ id -- , b from x\n, 'x, from' s, '{{cycle}}' as day, {{ params.n }} n, 1.5 f from o", `id=(o.id) s=calc() day=calc() n=calc() f=calc()`},
	{pg, `select a from t_{{params.x}} where d = '{{cycle}}'`, `a=(t_{{params.x}}.a)`},
	{pg, `select name, total from o join c on left(c.name, 1) = 'a' left outer join u on true`, `name=(c.name) total=(o.total)`},
	{pg, `select x from o, u`, `x=(u.x)`},
	{pg, `select x, u.y, raw.v.z, v.w from u, raw.v`, `x=()? y=(u.y) z=(raw.v.z) w=(raw.v.w)`},
	{pg, `select cust, nope from o, c`, `cust=()? nope=()?`},
	{pg, `select * from o join c using (cust)`, `cust=(o.cust) id=(o.id) total=(o.total) name=(c.name)`},
	{lite, `select * from o natural join c`, `id=(o.id) cust=(o.cust) total=(o.total) name=(c.name)`},
	{pg, `select cust from o right join c using (cust)`, `cust=(c.cust)`},
	{pg, `select k from u full outer join v using (k)`, `k=(u.k v.k)`},
	{pg, `select * from u natural join v`, `*?`},
	{pg, `select x.*, u.* from c x, u`, `cust=(c.cust) name=(c.name) *u`},
	{pg, `with o as (select total * 2 as total from o), b as (select * from o) select total from b`, `total=calc(o.total)`},
	{pg, `select a.id, o.total from (with o as (select 1 id) select * from o) a, o`, `id=calc() total=(o.total)`},
	{pg, `with o as (select 1 id) select id from raw.o`, `id=(raw.o.id)`},
	{pg, `with s as materialized (select * from u), t(n) as (select sum(a) from s) select n from t`, `n=agg(u.a)`},
	{pg, `with t(a, b) as (select * from u) select a from t`, `a=()?`},
	{pg, `with recursive t(a, b, k) as (select id, cust, total from o union all select b, k, k from t) select a from t`, `a=(o.id o.cust o.total)`},
	{pg, `select id, total from o union all (select cust, 0 from c) except select a, b from u order by 1`, `id=(o.id c.cust) total=calc(o.total)`},
	{pg, `select id from o union select * from u`, `id=(o.id)?`},
	{pg, `select * from u union select * from v`, `*?`},
	{pg, `select sum(a) over (partition by b order by d desc nulls last rows between unbounded preceding and current row) s from u`, `s=win(u.a u.b u.d)`},
	{pg, `select rank() over w r, lag(a) over (w range 1 preceding) l from u window w as (order by d)`, `r=win(u.d) l=win(u.a u.d)`},
	{pg, `select count(*) filter (where a is not null) n, percentile_cont(0.5) within group (order by b) m from u`, `n=agg(u. u.a) m=agg(u.b)`},
	{pg, `select case when a is distinct from b then day else null end, case x when 1 then y end z from u`, `case when a is distinct from b then day else null end=calc(u.a u.b u.day) z=calc(u.x u.y)`},
	{pg, `select cast(a as double precision) x, b::timestamp with time zone, d::numeric(6, 2) day, e at time zone 'UTC' t from u`, `x=calc(u.a) b=calc(u.b) day=calc(u.d) t=calc(u.e)`},
	{pg, `select extract(year from d) y, date '2026-01-01' + interval '1' day as e, trim(both 'x' from s) t, current_date n from u`, `y=calc(u.d) e=calc() t=calc(u.s) n=calc()`},
	{pg, `select d + interval '1 day' day, d - interval '2' day from u`, `day=calc(u.d) d - interval '2' day=calc(u.d)`},
	{pg, `select distinct on (a) b, j->>'k' k, array[a, b] l, a not in (1, z) m, f(days => d) n from u`, `b=(u.b) k=calc(u.j) l=calc(u.a u.b) m=calc(u.a u.z) n=calc(u.d)`},
	{pg, `select (select max(name) from c where c.cust = o.cust) n, exists (select 1 from u) e, (select total from u) t from o`, `n=agg(c.name) e=calc(u.) t=calc()?`},
	{pg, `select l.x, tag from o, lateral (select total + 1 x) l cross join unnest(o.cust) t(tag)`, `x=calc(o.total) tag=calc(o.cust)`},
	{pg, `select to_json(u) j, g.d from u, generate_series(1, 2) g`, `j=calc()? d=()?`},
	{pg, `select k, name from (values (1, 'a'), (2, 'b')) v(k, l) join (o join c using (cust)) on true`, `k=calc() name=(c.name)`},
	{lite, "select max(a, b) m, [x y], `z`, a is b s from u limit 1", `m=calc(u.a u.b) x y=(u.x y) z=(u.z) s=calc(u.a u.b)`},
	{my, "select \"a\" s, date_add(d, interval n day) e, datediff(a, b) f, timestampdiff(day, a, b) g, convert(a, char) h, @v i # x\nfrom u use index (k)", `s=calc() e=calc(u.d u.n) f=calc(u.a u.b) g=calc(u.a u.b) h=calc(u.a) i=calc()`},
	{my, `select group_concat(distinct a order by b separator ',') l from u`, `l=agg(u.a u.b)`},
	{ms, `select top (5) with ties n = a + 1, datediff(day, a, b) d, convert(varchar(9), [e]) e, x.y from u with (nolock) outer apply (select u.z y) x`, `n=calc(u.a) d=calc(u.a u.b) e=calc(u.e) y=(u.z)`},
	{ora, `select sysdate d, max(a) keep (dense_rank first order by b) m from u minus select 1, 2 from dual`, `d=calc() m=agg(u.a u.b)`},
	{ora, `select * from u pivot (sum(a) for b in (1))`, `*?`},
	{pg, `delete from o returning id`, `*?`},
	{pg, `select id from o; select 1`, `*?`},
	{pg, `select (id from o`, `*?`},
	{pg, `select 'id from o`, `*?`},
	{pg, ``, `*?`},
}

func TestRead(t *testing.T) {
	for _, c := range cases {
		if got := brief(Read(c.query, c.engine, known)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.query, got, c.want)
		}
	}
}

func TestExpressionsAreKeptThroughSubqueries(t *testing.T) {
	result := Read(`with s as (select sum(total) as cents from o), t as (select cents / 100 d from s) select d from t`, pg, known)
	if got, want := result.Value("D").Expressions, []Expression{{"d", "cents / 100"}, {"cents", "sum(total)"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLimits(t *testing.T) {
	doubling := "with t0 as (select * from o)"
	for i := range 60 {
		doubling += fmt.Sprintf(", t%d as (select *, * from t%d)", i+1, i)
	}
	for query, want := range map[string]string{
		"select " + strings.Repeat("(", 101) + "1" + strings.Repeat(")", 101): "the query nests more than 100 deep",
		doubling + " select * from t60":                                       "the query is too large to follow",
	} {
		if got := Read(query, pg, known).Rest; len(got) != 1 || got[0].Doubt != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		for _, engine := range sqltext.EngineNames() {
			for _, column := range Read(query, engine, known).Columns {
				if column.Kind == Copy && (len(column.Expressions) > 0 || len(column.Inputs)+len(column.Doubts) == 0) {
					t.Errorf("%s: %+v is no copy", engine, column)
				}
				for _, input := range column.Inputs {
					if !strings.Contains(query, input.Table) {
						t.Errorf("%s: the query does not name %s", engine, input.Table)
					}
				}
			}
		}
	})
}
