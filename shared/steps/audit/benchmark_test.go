package audit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func twoMillionRows(b *testing.B, name string) *stepstest.Site {
	site := stepstest.Open(b, name)
	site.Exec(b, `create table t (id bigint, subscriber bigint, caller text, called text, region text, plan text, kind text, status text,
		cell int, seconds int, bytes bigint, charge decimal(12,2))`, `
		with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000000)
		insert into t select i, i / 2 + 1, '0' || (1300000000 + i), '0' || (1390000000 - i), 'r' || (i % 3), 'p' || (i % 2), 'k' || (i % 4), 's' || (i % 2),
			i % 5000, i % 3600, i * 7, i % 100000 / 100.0 from n`, "vacuum", "analyze t")
	return site
}

// twentyChecks gives each check with the condition that a person would write for it.
func twentyChecks() (checks, conditions []string) {
	add := func(check, condition string) {
		checks, conditions = append(checks, check), append(conditions, condition)
	}
	for column := range strings.FieldsSeq("id subscriber caller called region plan kind status seconds charge") {
		add("not_null: "+column, column+" is null")
	}
	for _, c := range [][2]string{{"region", "'r0', 'r1', 'r2'"}, {"plan", "'p0', 'p1'"}, {"kind", "'k0', 'k1', 'k2', 'k3'"}, {"status", "'s0', 's1'"}} {
		add(fmt.Sprintf("accepted_values: {column: %s, values: [%s]}", c[0], c[1]), fmt.Sprintf("%s not in (%s)", c[0], c[1]))
	}
	for column := range strings.FieldsSeq("id subscriber cell seconds bytes charge") {
		add(fmt.Sprintf("range: {column: %s, min: 0, max: 99999999}", column), fmt.Sprintf("%[1]s < 0 or %[1]s > 99999999", column))
	}
	return checks, conditions
}

// BenchmarkTwentyRowChecks races an audit against one query a check, in turns, on the same rows.
func BenchmarkTwentyRowChecks(b *testing.B) {
	checks, conditions := twentyChecks()
	for _, name := range []string{"sqlite", "postgres"} {
		b.Run(name, func(b *testing.B) {
			site, job := twoMillionRows(b, name), auditJob(b, "table: t, checks: ["+strings.Join(checks, ", ")+"]")
			var together, apart time.Duration
			for b.Loop() {
				start := time.Now()
				for _, check := range find(b, site, job).Checks {
					if check.Status != jobs.CheckPassed {
						b.Fatal(check.Message)
					}
				}
				together += time.Since(start)
				start = time.Now()
				for _, condition := range conditions {
					site.Expect(b, "select count(*) from t where "+condition, "0")
				}
				apart += time.Since(start)
			}
			b.ReportMetric(together.Seconds()/float64(b.N), "audit-s")
			b.ReportMetric(apart.Seconds()/float64(b.N), "queries-s")
			b.ReportMetric(apart.Seconds()/together.Seconds(), "times-as-fast")
		})
	}
}

func BenchmarkTwoMillionRows(b *testing.B) {
	for _, name := range []string{"sqlite", "postgres"} {
		b.Run(name, func(b *testing.B) {
			site := twoMillionRows(b, name)
			for _, c := range [][2]string{
				{"fingerprint", "review: always"},
				{"unique", "checks: [unique: id]"},
				{"relationships", "checks: [relationships: {column: subscriber, to: t, field: id}]"},
				{"codes", "checks: [codes: {column: cell, to: t, field: cell}]"},
				{"metric", "checks: [metric: {value: sum(charge), by: region}]"},
				{"report", "reports: [{name: r, rows: [region, plan], columns: status, value: sum(charge)}]"},
				{"reconcile", "checks: [reconcile: {by: id, left: {sql: 'select id, charge from t'}, right: {sql: 'select id, charge from t'}}]"},
			} {
				job := auditJob(b, "table: t, "+c[1])
				b.Run(c[0], func(b *testing.B) {
					for b.Loop() {
						if checks := find(b, site, job).Checks; len(checks) > 0 && checks[0].Status != jobs.CheckPassed {
							b.Fatal(checks[0].Message)
						}
					}
				})
			}
		})
	}
}
