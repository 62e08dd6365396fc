package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func TestSeveralFormulasAndChanges(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (region text, n int, m int)", "insert into t values ('a', 100000, 100000)")
		job := auditJob(t, `table: t, checks: [
			{name: both ways, metric: {value: sum(n), change: [{within: 5%}, {vs: last_year, within: 1%}]}},
			{name: noted, metric: {value: sum(m), change: {vs: previous}}},
			{name: two, metric: {value: {lines: count(*), all n: sum(n)}, by: region, change: {within: 5%}}}]`)
		first := find(t, site, job)
		same(t, first.Checks[0].Uncompared, "not compared with the previous cycle: the baseline is missing, and not compared with last year: the baseline is missing")
		same(t, said(first.Checks[1])+first.Checks[1].Uncompared, "pass 100000: 100,000, recorded")

		site.Exec(t, "update t set n = 105002, m = 99999")
		job.Previous, job.LastYear = stored(t, "2026-11-29", first), stored(t, "2025-11-30", first)
		second := find(t, site, job).Checks
		same(t, said(second[0])+second[0].Uncompared,
			"fail 105002: the value is 105,002, up 5.002% from 100,000 in 2026-11-29 (limit 5%) and up 5.00% from 100,000 in 2025-11-30 (limit 1%)")
		same(t, said(second[1]), "pass 99999: 99,999, down 0.001% from 100,000 in 2026-11-29")
		same(t, *second[1].Indicators[0].ChangePrevious, "0.00")
		same(t, second[2].Message, "all n / a is 105,002, up 5.002% from 100,000 in 2026-11-29 (limit 5%)")
	})
}

func TestARedefinedNumberHasNoBaseline(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table t (region text, n int)", "insert into t values ('a', 7)")
	const changed = "not compared with 2026-11-29: "
	for _, c := range [][3]string{
		{"value: sum(n)", "value: count(*)", changed + "the formula has changed"},
		{"value: sum(n)", "value: SUM( n ) /* same */", ""},
		{"value: sum(n), by: region", "value: sum(n)", changed + "by has changed"},
		{"sql: select 1", "sql: select 2", changed + "the formula has changed"},
		{"value: {a: sum(n), b: sum(n), c: sum(n)}", "value: {a: sum(n), b: count(*)}", changed + "the formula of b has changed"},
	} {
		const settings = "table: t, checks: [{name: m, metric: {%s, change: {within: 0}}}]"
		job := auditJob(t, fmt.Sprintf(settings, c[1]))
		job.Previous = stored(t, "2026-11-29", find(t, site, auditJob(t, fmt.Sprintf(settings, c[0]))))
		check := find(t, site, job).Checks[0]
		same(t, string(check.Status)+" "+check.Uncompared, "pass "+c[2])
		if !strings.HasSuffix(check.Message, c[2]) {
			t.Errorf("the message is %q", check.Message)
		}
	}
	first := find(t, site, auditJob(t, "table: t, reports: [{name: by region, columns: [region], value: sum(n)}]"))
	for settings, want := range map[string]string{
		"columns: region, value: sum(n)": "7/7/0.00 []",
		"columns: region":                "1 [Not compared with 2026-11-29: the formula has changed]",
		"rows: region, value: sum(n)":    "7 [Not compared with 2026-11-29: the rows or columns have changed]",
	} {
		job := auditJob(t, "table: t, reports: [{name: by region, "+settings+"}]")
		job.Previous = stored(t, "2026-11-29", first)
		report := find(t, site, job).Reports[0]
		same(t, fmt.Sprint(figureOf(report.Cells[0].Figure), " ", report.Uncompared), want)
	}
}

func TestAnyCheckNamesItsSlice(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table t (n int)", "insert into t values (1), (2), (3)")
	for _, test := range []string{"rows: select 1 where 0", "metric: {sql: select 1}", "shell: 'true'"} {
		job := auditJob(t, "review: always, table: t, where: n = 1, checks: [{where: n = 2, "+test+"}]")
		before := find(t, site, job)
		same(t, fmt.Sprint(before.Tables, before.Checks[0].Status), "[{t n = 1 1} {t n = 2 1}]pass")
		site.Exec(t, "insert into t values (2)")
		if find(t, site, job).Fingerprint == before.Fingerprint {
			t.Errorf("%s: the fingerprint misses the check's slice", test)
		}
		site.Exec(t, "delete from t where n = 2", "insert into t values (2)")
	}
}

func TestANameWithSpacesIsOneValue(t *testing.T) {
	found := run(t, stepstest.Open(t, "sqlite"), "review: always",
		`name: late files, category: data quality, shell: 'printf "<%s>" {{check}} {{category}}'`,
		`name: 1 or 1, rows: "select {{check}} as id"`)
	same(t, found.Checks[0].Message, "<late files><data quality>")
	same(t, brief(found.Checks[1], "id"), "fail 1 1 or 1")
}

func TestAFailedReconcileShowsADifference(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	found := run(t, site, "review: always",
		"reconcile: {left: {sql: 'select 1, 1005'}, right: {sql: 'select 1, 1000'}}",
		"reconcile: {by: k, left: {sql: 'select 1 as k, 3 union select 2, 5'}, right: {sql: 'select 1 as k, 5 union select 2, 3'}}")
	same(t, said(found.Checks[0]), "fail 5: the sides differ: value_1 left 1, right 1; value_2 left 1,005, right 1,000")
	same(t, found.Checks[1].Value, "-2")
}
