package audit_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
)

func auditJob(t testing.TB, settings string) jobs.Job {
	t.Helper()
	return stepstest.Job(t, "audit: {connection: dw, "+settings+"}", nil, nil)
}

func find(t testing.TB, site *stepstest.Site, job jobs.Job) jobs.Findings {
	t.Helper()
	result, err := audit.Run(t.Context(), site, job)
	if err != nil {
		t.Fatal(err)
	}
	return *result.Findings
}

// stored returns findings as a later cycle gets them.
func stored(t *testing.T, cycle string, findings jobs.Findings) (baseline *jobs.Baseline) {
	encoded, _ := json.Marshal(jobs.Baseline{Cycle: cycle, Findings: findings})
	if err := json.Unmarshal(encoded, &baseline); err != nil {
		t.Fatal(err)
	}
	return baseline
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func said(check jobs.CheckResult) string {
	return fmt.Sprintf("%s %s: %s", check.Status, check.Value, check.Message)
}

func figureOf(f jobs.Figure) string {
	words := []string{}
	for _, value := range []*string{f.Value, f.Previous, f.ChangePrevious, f.LastYear, f.ChangeLastYear} {
		words = append(words, warehouse.Text(value))
	}
	return strings.TrimRight(strings.Join(words, "/"), "/") + strings.Repeat("!", len(f.Outlier))
}

func sampleOf(check jobs.CheckResult) string {
	var lines []string
	for _, row := range check.Rows {
		var values []string
		for _, column := range check.Columns {
			values = append(values, warehouse.Text(row[column]))
		}
		lines = append(lines, strings.Join(values, ","))
	}
	return strings.Join(lines, " | ")
}

func TestMetricsAreExact(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (id int, price decimal(15,2), cost decimal(15,2), wide "+wideDecimal(site)+", code text)", `insert into t values
			(1, 9999999999999.99, 9999999999999.98, '9.0000000001', '551'), (2, 9999999999999.99, 9999999999999.97, '100000000000000000000.1', '552'),
			(3, 0.10, 0.20, '-5', null), (4, 0.22, null, null, '551')`)
		site.Exec(t, "create table whole (price decimal(6,2))", "insert into whole values (1), (2)")
		value := func(expression string) string { return fmt.Sprintf("metric: {value: %q}", expression) }
		expect(t, site, "table: t", [][2]string{
			{value("sum(price)"), "pass 20000000000000.30"},
			{value("sum(price - cost)"), "pass -0.07"},
			{value("sum(price) - sum(cost)"), "pass 0.15"},
			{value("sum(price * id)"), "pass 30000000000001.15"},
			{value("sum(price) / count(*)") + ", table: whole", "pass 1.5"},
			{value("avg(id)"), "pass 2.5"},
			{value("avg(price)") + ", where: id > 2", "pass 0.16"},
			{value("sum(wide)"), "pass 100000000000000000004.1000000001"},
			{value("-sum(wide)"), "pass -100000000000000000004.1000000001"},
			{value("coalesce(sum(wide), 0)"), "pass 100000000000000000004.1000000001"},
			{value("max(wide)"), "pass 100000000000000000000.1000000000"},
			{value("case when sum(-1 * wide) > 0 then 1 else 2 end"), "pass 2"},
			{value("count(distinct code)"), "pass 2"},
			{value("sum(price)") + ", where: id > 9", "pass "},
			{"metric: {value: sum(price), min: 0}, where: id > 9", "fail  "},
			{"metric: {value: sum(price), min: 20000000000000.30, max: 20000000000000.3}", "pass 20000000000000.30"},
			{"metric: {value: sum(price), max: 20000000000000.2999999}", "fail 20000000000000.30 "},
			{"metric: {sql: 'select sum(price) - sum(cost) from t'}", "pass 0.15"},
			{"metric: {value: 'select count(*) from t'}", "pass 4"},
			{"metric: {sql: 'select id from t'}", "error the query returns several rows"},
			{"metric: {sql: 'select code, count(*) from t group by code'}", "error code is text and not a number"},
			{value("sum(code)"), "error sum needs a column of numbers, but code is text"},
			{value("max(code)"), "error max needs a column of numbers"},
			{value("price"), "error "},
			{value("sum(nothing)"), "error "},
		})
	})
}

func TestMetricsAgainstBaselines(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (region text, n int)",
			"insert into t values ('east', 1000), ('north', 100), ('south', 100), ('west', 5), ('zero', 0), ('still', 0), (null, 1), ('(null)', 2)")
		job := auditJob(t, `table: t, checks: [
			{name: by_region, metric: {value: sum(n), by: region, change: {within: 5%}}},
			{name: overall, metric: {value: sum(n), change: {vs: previous, within: 5%}}},
			{name: yearly, metric: {value: sum(n), change: {vs: last_year, within: 1}}},
			{name: noted, metric: {value: sum(n), by: region}},
			{name: two, metric: {sql: "select region, count(*) as items, sum(n) as amount from t where n > 50 group by region", by: region, change: {within: 5%}}}]`)
		first := find(t, site, job)
		same(t, said(first.Checks[0]), "pass 1208: 8 values, not compared with the previous cycle: the baseline is missing")

		site.Exec(t, "delete from t where region = 'west'", "update t set n = 92 where region = 'north'", "update t set n = 105 where region = 'south'",
			"update t set n = 3 where region = 'zero'", "insert into t values ('new', 9)")
		job.Previous = stored(t, "2026-11-29", first)
		second := find(t, site, job)
		same(t, said(second.Checks[0]), "fail 1212: north is 92, down 8.00% from 100 in 2026-11-29 (limit 5%); "+
			"west has vanished, after 5 in 2026-11-29; zero is 3, up from 0 in 2026-11-29 (limit 5%)")
		var figures []string
		for _, one := range second.Checks[0].Indicators {
			figures = append(figures, strings.Join(one.Member, "")+"="+figureOf(one.Figure))
		}
		same(t, strings.Join(figures, " "), `"(null)"=2/2/0.00 east=1000/1000/0.00 new=9 north=92/100/-8.00! south=105/100/5.00 `+
			"still=0/0/0.00 west=/5! zero=3/0! (null)=1/1/0.00 =1212/1208/0.33")
		same(t, *second.Checks[0].Rows[0]["region"], "north")
		same(t, said(second.Checks[1]), "pass 1212: 1,212, up 0.33% from 1,208 in 2026-11-29 (limit 5%)")
		same(t, said(second.Checks[2]), "pass 1212: 1,212, not compared with last year: the baseline is missing")
		same(t, said(second.Checks[3]), "pass 1212: 9 values, recorded")
		same(t, said(second.Checks[4]), "fail : amount / north is 92, down 8.00% from 100 in 2026-11-29 (limit 5%)")

		// Once its absence has been accepted, a member is not missed again.
		job.Previous, job.LastYear = stored(t, "2026-11-29", second), stored(t, "2025-11-30", first)
		third := find(t, site, job)
		same(t, said(third.Checks[0]), "pass 1212: 8 values, within 5% of 2026-11-29")
		same(t, said(third.Checks[2]), "fail 1212: the value is 1,212, up 0.33% from 1,208 in 2025-11-30 (limit 1)")
	})
}

func TestReportTotalsComeFromTheRows(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (city text, county int, status text, who int, n decimal(6,2))",
			"insert into t values ('A', 10, 'on', 1, 1), ('A', 10, 'on', 2, 2), ('A', 9, 'on', 1, 9), ('A', 9, null, 1, 4), ('B', 1, 'on', 1, 14)")
		job := auditJob(t, `table: t, reports: [{name: people, rows: [city, county], columns: status, value: count(distinct who)},
			{name: mean, rows: city, value: avg(n)}, {name: broken, rows: [town]}]`)
		cells := func(report jobs.Report) string {
			var all []string
			for _, cell := range report.Cells {
				all = append(all, strings.Join(cell.Rows, ".")+":"+warehouse.Text(cell.Column)+"="+figureOf(cell.Figure))
			}
			return strings.Join(all, " ")
		}
		first := find(t, site, job)
		same(t, cells(first.Reports[0]), "A.9:on=1 A.9:(null)=1 A.9:=1 A.10:on=2 A.10:=2 A:on=2 A:(null)=1 A:=2 B.1:on=1 B.1:=1 B:on=1 B:=1 :on=2 :(null)=1 :=2")
		same(t, cells(first.Reports[1]), "A:=4 B:=14 :=6")
		same(t, first.Checks[0].Kind+" "+said(first.Checks[0]), `report error : t has no column "town"; choose from city, county, n, status, who`)

		site.Exec(t, "delete from t where city = 'B'", "update t set n = 3 where n = 2")
		job.Previous, job.LastYear = stored(t, "2026-11-29", first), stored(t, "2025-11-30", first)
		same(t, cells(find(t, site, job).Reports[1]), "A:=4.25/4/6.25/4/6.25! B:=/14//14!! :=4.25/6/-29.17/6/-29.17!!")
	})
}

func TestReconcileAcrossEngines(t *testing.T) {
	left, right := stepstest.Open(t, "sqlite"), stepstest.Open(t, "postgres")
	for site, rows := range map[*stepstest.Site]string{
		left:  "('a', 1, 0.10), ('a', 1, 0.20), ('B', 2, 101), ('c', 3, 5), (null, 10, 1)",
		right: "('a', 1, 0.30), ('B', 2, 100), ('d', 4, 5), (null, 10, 1)",
	} {
		site.Exec(t, "create table t (region text, number decimal(4,1), amount decimal(12,2))", "insert into t values "+rows)
	}
	for _, c := range [][4]string{
		{"select sum(amount) from t", "", "fail 1.00: the sides differ: left 107.30, right 106.30", "sum(amount),107.3,106.30,1.00"},
		{"select sum(amount) from t", "within: 1", "pass 1.00: the sides agree (limit 1): left 107.30, right 106.30", ""},
		{"select sum(amount) as s from t", "within: 0.94%", "fail 1.00: the sides differ (limit 0.94%): left 107.30, right 106.30", "s,107.3,106.30,1.00"},
		{"select sum(amount) from t where number = 1", "", "pass 0.00: the sides agree: left 0.30, right 0.30", ""},
		{"select sum(amount) from t where number = 99", "", "pass 0: the sides agree: left 0, right 0", ""},
		{
			"select region, sum(amount) as s from t group by region", "by: region, within: 1%",
			"fail 1.00: a difference in 2 keys, out of 5 keys (limit 1%): left 107.30, right 106.30", "c,s,5,,5 | d,s,,5.00,-5.00",
		},
		{
			"select count(*) as n, number, sum(amount) as s from t where number < 3 group by number", "by: number",
			"fail 1: a difference in 2 keys, out of 2 keys: n left 3, right 2; s left 101.30, right 100.30", "1,n,2,1,1 | 2,s,101,100.00,1.00",
		},
		{
			"select number, 1 + 1, sum(amount) as s from t where number = 2 group by number", "by: number",
			"fail 1.00: a difference in 1 key, out of 1 key: 1 + 1 left 2, right 2; s left 101.00, right 100.00", "2,s,101,100.00,1.00",
		},
		{"select region, amount from t", "by: region", "error : left: the query returns several rows for a; group it by the columns in by", ""},
		{"select amount from t", "", "error : left: the query returns several rows; name the columns that tell them apart in by", ""},
		{"select count(*) as n from t", "by: region", `error : left: the query returns no column "region"`, ""},
	} {
		job := auditJob(t, fmt.Sprintf("checks: [reconcile: {left: {sql: %[1]q}, right: {sql: %[1]q}, %s}]", c[0], c[1]))
		job.Step.Audit.Checks[0].Definition.(*audit.Reconcile).Right.Connection = "billing"
		result, err := audit.Run(t.Context(), twoSites{left, right.DB}, job)
		if err != nil {
			t.Fatal(err)
		}
		check := result.Findings.Checks[0]
		same(t, said(check)[:min(len(c[2]), len(said(check)))], c[2])
		same(t, sampleOf(check), c[3])
	}
}

func TestCodes(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (id int, code text)", "insert into t values (1, 'a'), (2, 'a'), (3, 'x'), (4, null), (5, 'b')",
			"create table plans (code text)", "insert into plans values ('a'), ('a'), ('b'), ('c'), ('c'), (null)")
		check := run(t, site, "table: t", "codes: {column: code, to: plans, field: code}").Checks[0]
		same(t, said(check), "fail 1: 1 row with code not in plans.code (1 unknown code); 1 unused code")
		same(t, fmt.Sprint(*check.Codes), "{[{x 1 20.00 true} {a 2 40.00 false} {b 1 20.00 false} {(null) 1 20.00 false}] 4 [c] 1}")
		same(t, sampleOf(check), "x,3")
	})
}

func TestEvidenceIsBounded(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (id int, gone int, a text, b text, c text)", fmt.Sprintf(
			"with recursive n(i) as (select 6000 union all select i - 1 from n where i > 1) insert into t select i, null, '%[1]s', '%[1]s', '%[1]s' from n", strings.Repeat("x", 900)))
		found := find(t, site, auditJob(t, `table: t, reports: [{name: r, rows: id}], checks: [{metric: {value: count(*), by: id}}, {metric: {value: count(*), by: a}},
			{reconcile: {left: {sql: 'select id, 1 from t'}, right: {sql: 'select id, 2 from t'}, by: id}}, {codes: {column: id, to: t, field: gone}}`+
			strings.Repeat(", {not_null: gone, where: id < 200}", 15)+"]"))
		for i, want := range map[int]string{0: "at most 2000 members", 1: "too long to name a member", 2: "in 6,000 keys", 3: "6,000 unknown codes", 19: "at most 5000 cells"} {
			if !strings.Contains(found.Checks[i].Message, want) {
				t.Errorf("got %s, want %s", found.Checks[i].Message, want)
			}
		}
		encoded, _ := json.Marshal(found)
		if last := found.Checks[18]; len(encoded) > 3<<20 || len(last.Rows) != 50 || last.SampledFrom != 199 || *found.Checks[2].Rows[9]["id"] != "10" {
			t.Errorf("%d bytes, and %d rows of %d", len(encoded), len(last.Rows), last.SampledFrom)
		}
	})
}
