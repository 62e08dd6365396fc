package sqltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
)

// doubted gives the tables that a second run would harm, with "?" for a routine.
var doubted = map[string]string{
	"insert into t select * from s":                                                           "t",
	"insert into t select * from s; delete from s":                                            "t",
	"insert into t select * from s; delete from t where day = '{{cycle}}'":                    "t",
	"delete from t where day < '{{cycle}}'; insert into t select * from s":                    "t",
	"delete from t where a is null; insert into t select * from s":                            "t",
	"delete from u; insert into t select * from s":                                            "t",
	"create table if not exists t (a int); insert into t values (1)":                          "t",
	"insert into t select * from s where not exists (select 1 from u)":                        "t",
	"insert into t values (1, 2) on conflict (k) do update set n = t.n + excluded.n":          "t",
	"insert into t values (1, 2) on duplicate key update n = n + values(n)":                   "t",
	"merge into t x using s on x.k = s.k when matched then update set n = x.n + s.n":          "t",
	"update t set charge = round(charge * 1.06, 2) where taxed = 0":                           "t",
	"update t set a = b, b = a":                                                               "t",
	"update t set a = 1, name = name || 'x'":                                                  "t",
	"update t set a = case when a = 1 then 2 else 3 end":                                      "t",
	"update t set n = (select max(n) + 1 from t)":                                             "t",
	"update t set a = 'x' where a = 'y'; update t set a = 'y' where a = 'z'":                  "t",
	"delete from t where day = '{{cycle}}'; insert into t values (1); update t set a = a * 2": "t",
	"do $$ begin insert into t values (1); end $$":                                            "t",
	"insert into t select * from s where not exists (select 1 from t where t.k = s.k)":        "t",
	"insert into t select * from s on conflict do nothing":                                    "t",
	"delete from t where day = '{{cycle}}' and k = 'a'; insert into t select * from s":        "t",
	"call refresh()":    "?",
	"select refresh(1)": "?",

	"delete from t; insert into t select * from s; update t set a = a * 2":                                                  "",
	"truncate table T; insert into t select * from s":                                                                       "",
	"drop table if exists u, t; create table t (a int); insert into t values (1)":                                           "",
	"create temp table w (a int); insert into w values (1)":                                                                 "",
	"delete from t where day = '{{cycle}}'; insert into t select * from s":                                                  "",
	"delete from t where at >= '{{begin}}' and at < '{{end}}'; insert into t select * from s":                               "",
	"delete from t where k in (select k from s); insert into t select * from s":                                             "",
	"delete from t where region = {{params.r}}; insert into t values ({{params.r}})":                                        "",
	"insert into t values (1, 2) on conflict (k) do update set n = excluded.n + 1":                                          "",
	"insert into t values (1, 2) on duplicate key update n = values(n)":                                                     "",
	"insert or replace into t values (1)":                                                                                   "",
	"insert ignore into t values (1)":                                                                                       "",
	"insert into t select 1 where not exists (select 1 from t)":                                                             "",
	"delete from public.t where day = '{{cycle}}' and k = 'a'; insert into t values ('a')":                                  "",
	"merge into t using s on t.k = s.k when matched then update set n = s.n when not matched then insert values (s.k, s.n)": "",
	"update t set region = upper(trim(region)), a = coalesce(a, 0)":                                                         "",
	"update t set total = price * count, seen = 1 where total is null":                                                      "",
	"update t set name = (select name from s where s.k = t.k)":                                                              "",
	"update t set a = 1 where a = 0; update t set b = a":                                                                    "",
	"create view v as select * from t; grant select on v to x; analyze t; select pg_sleep(1)":                               "",
}

func TestWhatIsHarmlessToRunTwice(t *testing.T) {
	for sql, want := range doubted {
		var got []string
		for _, doubt := range sqltext.Repeat(sql, postgres).Doubts {
			got = append(got, doubt.Table+strings.Repeat("?", 1-min(len(doubt.Table), 1)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %q\nwant %q", sql, got, want)
		}
	}
}

func TestHowFarAStatementReaches(t *testing.T) {
	for sql, want := range map[string]string{
		"insert into m select '{{cycle}}', sum(a) from t":                                                      "{[t] 0 []}",
		"insert into m select * from t where day = '{{cycle}}'":                                                "{[t] 1 []}",
		"select * from t where '{{ cycle }}' = day":                                                            "{[t] 1 []}",
		"select * from t where day = cast('{{cycle}}' as date) and a = b - 1":                                  "{[t] 1 []}",
		"select * from t where at >= '{{begin}}' and at < '{{end}}'":                                           "{[t] 1 []}",
		"select * from t where at between '{{begin}}' and '{{end}}'":                                           "{[t] 1 []}",
		"select * from t_{{date}}":                                                                             "{[t_{{date}}] 1 []}",
		"select * from t where day = '{{previous}}'":                                                           "{[t] 1 [previous]}",
		"select * from t where day in ('{{cycle}}', '{{last_year}}')":                                          "{[t] 2 [last_year]}",
		"select * from t where month = {{month}}":                                                              "{[t] 1 [month] ahead}",
		"select * from t where day <= '{{cycle}}'":                                                             "{[t] 0 [earlier]}",
		"select * from t where '{{cycle}}' >= day":                                                             "{[t] 0 [earlier]}",
		"select * from t where day <> '{{cycle}}'":                                                             "{[t] 0 []}",
		"select * from t where day > '{{cycle}}'::date - 7":                                                    "{[t] 0 [earlier] ahead}",
		"select * from t where day = date('{{cycle}}', '-1 day')":                                              "{[t] 0 [earlier]}",
		"select * from t where day >= date_trunc('month', date '{{cycle}}')":                                   "{[t] 0 [earlier] ahead}",
		"update h set valid_to = '{{previous}}' where valid_to is null":                                        "{[h] 0 []}",
		"insert into d select * from t where day = '{{cycle}}' on conflict do nothing":                         "{[d t] 1 []}",
		"select * from t where day + 1 = date '{{cycle}}'":                                                     "{[t] 0 [earlier]}",
		"select * from t where date(day, '+1 day') = '{{cycle}}'":                                              "{[t] 0 [earlier]}",
		"select * from t where strftime('%Y-%m', day) = strftime('%Y-%m', '{{cycle}}')":                        "{[t] 0 [earlier] ahead}",
		"select * from t where strftime('%Y%m%d', at) = '{{date}}' and (a = 1 or b = 2)":                       "{[t] 1 []}",
		"select * from t where day = '{{cycle}}' or k = 'a'":                                                   "{[t] 0 []}",
		"select k from t group by k having min(day) = '{{cycle}}'":                                             "{[t] 0 []}",
		"select * from t a join t b on b.day = a.day - 1 where a.day = '{{cycle}}'":                            "{[t t] 1 []}",
		"select * from t a join u b on b.k = a.k and b.day = a.day where a.day = '{{cycle}}'":                  "{[t u] 2 []}",
		"select * from (select day, coalesce(lag(v) over (order by day), 0) from t) w where day = '{{cycle}}'": "{[t] 1 [earlier]}",
		"select * from (select rank() over (order by v) from t where day = '{{cycle}}') w":                     "{[t] 1 []}",
		"delete from w; select * from w":                                                                       "{[w] 0 []} {[] 0 []}",
	} {
		var each []string
		for _, r := range sqltext.Reaches(sql, postgres) {
			each = append(each, fmt.Sprintf("{%v %d %v%s}", r.Tables, r.Pins, r.Spans, map[bool]string{true: " ahead"}[r.Ahead]))
		}
		if got := strings.Join(each, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func FuzzRepeat(f *testing.F) {
	for sql := range doubted {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		sqltext.Reaches(sql, postgres)
		for _, doubt := range sqltext.Repeat(sql, postgres).Doubts {
			if doubt.Inserts && doubt.Table == "" {
				t.Errorf("%q inserts into no table", sql)
			}
		}
	})
}
