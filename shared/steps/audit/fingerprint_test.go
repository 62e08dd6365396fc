package audit_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// twoSites has a second connection, named billing.
type twoSites struct {
	*stepstest.Site
	billing warehouse.Database
}

func (s twoSites) Database(_ context.Context, name string) (warehouse.Database, error) {
	if name == "billing" {
		return s.billing, nil
	}
	return s.DB, nil
}

func TestEveryAuditThatDoesNotFailTakesAFingerprint(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table t (id int, gone int)", "insert into t values (1, null)")
	for settings, want := range map[string]bool{
		"checks: [not_null: id]":                                      true,
		"checks: [not_null: gone]":                                    true,
		"checks: [{not_null: gone, severity: warn}]":                  true,
		"checks: [not_null: gone, {not_null: gone, severity: error}]": false,
		"checks: [not_null: gone, {not_null: typo, severity: warn}]":  true,
		"review: always":                                              true,
		"where: id > 1, checks: [not_null: id]":                       true,
		"where: id > 1, allow_empty: true, checks: [not_null: id]":    true,
	} {
		job := auditJob(t, "table: t, "+settings)
		if got := find(t, site, job).Fingerprint != ""; got != want {
			t.Errorf("%s: taken is %v", settings, got)
		}
	}
}

func TestAFingerprintFollowsTheRows(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (part int, a text, b text, f double precision)", "insert into t values (1, 'x', 'y', 0.3), (1, 'p', null, 1), (2, 'z', 'z', 1)",
			"create table own (n int)", "create table asked (n int)", "create table summed (n int)", "create table other (n int)", "create table shown (n int)")
		job := auditJob(t, `table: t, where: part = 1, review: always, hide: [a], reports: [{name: r, table: shown}], checks: [{not_null: n, table: own},
			{rows: select * from asked}, {metric: {sql: select sum(n) from summed}}, {shell: echo ran >> runs},
			{reconcile: {left: {sql: select 0}, right: {sql: select count(*) from other}}}]`)
		approved := find(t, site, job).Fingerprint
		seen := map[string]bool{approved: true}
		job.Approved = approved
		now := func() string {
			found := find(t, site, job)
			if len(found.Checks) > 0 {
				t.Error("checks were run")
			}
			return found.Fingerprint
		}
		site.Exec(t, "update t set a = 'outside' where part = 2", "delete from t where a = 'x'", "insert into t values (1, 'x', 'y', 0.3)")
		if now() != approved {
			t.Error("the order of the rows, or a row outside the slice, changed the fingerprint")
		}
		for _, change := range []string{
			"insert into t values (1, 'x', 'y', 0.3), (1, 'x', 'y', 0.3)", "update t set b = '' where b is null", "update t set a = 'xy', b = '' where a = 'x'",
			"update t set f = 0.30000000000000004 where f < 1", "delete from t where a = 'p'", "alter table t rename column b to c",
			"insert into own values (1)", "insert into asked values (1)", "insert into summed values (1)", "insert into other values (1)",
			"insert into shown values (null)", "drop table own", "drop table asked",
		} {
			site.Exec(t, change)
			fingerprint := now()
			if seen[fingerprint] {
				t.Errorf("%s: the fingerprint did not change", change)
			}
			seen[fingerprint] = true
		}
		same(t, find(t, site, auditJob(t, "checks: [shell: wc -l < runs]")).Checks[0].Message, "1")
	})
}

func TestAProgramWithNoTableIsCoveredByItsReply(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	job := auditJob(t, "checks: [shell: cat reply; exit 1]")
	reply := func(rows string) string {
		find(t, site, auditJob(t, `checks: [shell: "echo '{\"rows\": [`+strings.ReplaceAll(rows, `"`, `\"`)+`]}' > reply"]`))
		return find(t, site, job).Fingerprint
	}
	job.Approved = reply(`{"n": 1}, {"n": 2}`)
	if reply(`{"n": 2}, {"n": 1}`) != job.Approved || reply(`{"n": 1}, {"n": 3}`) == job.Approved {
		t.Error("the fingerprint does not follow the rows")
	}
}

func TestRowsThatCannotBeFingerprintedOpenNoGate(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	site.Exec(t, "create table t (n int)", "insert into t values (0)", "create view v as select n, 1 / n as ratio from t")
	if _, err := audit.Run(t.Context(), site, auditJob(t, "table: v, review: always, checks: [not_null: n]")); err == nil || !strings.Contains(err.Error(), "fingerprint") {
		t.Errorf("got %v", err)
	}
}

func TestTheOrderOfAFloatSumIsNoChange(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	site.Exec(t, "create table t (f double precision)", "insert into t values (0.1), (0.2), (0.3)")
	job := auditJob(t, "review: always, checks: [metric: {sql: select sum(f) from t}]")
	before := find(t, site, job)
	site.Exec(t, "update t set f = f where f = 0.1")
	if after := find(t, site, job); after.Checks[0].Value == before.Checks[0].Value || after.Fingerprint != before.Fingerprint {
		t.Errorf("got %+v, then %+v", before, after)
	}
}

func TestALostConnectionIsNoChangeOfTheRows(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	site.Exec(t, "create view v as select pg_terminate_backend(pg_backend_pid()) as ended")
	job := auditJob(t, "table: v, review: always, checks: [not_null: ended]")
	job.Approved = "earlier"
	if result, err := audit.Run(t.Context(), site, job); err == nil || !strings.Contains(err.Error(), "was lost") {
		t.Errorf("got %+v, %v", result.Findings, err)
	}
}

func TestANewKindOfCheckIsCoveredByWhatItFinds(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table t (n int)")
	job := auditJob(t, "checks: [rows_of: t]")
	if uses := job.Project.Uses(job.Step, job.Macros); len(uses) != 1 || uses[0].Table != "t" || !uses[0].Audited {
		t.Errorf("the audit uses %+v", uses)
	}
	job.Approved = find(t, site, job).Fingerprint
	same(t, find(t, site, job).Fingerprint, job.Approved)
	site.Exec(t, "insert into t values (1)")
	if find(t, site, job).Fingerprint == job.Approved {
		t.Error("the fingerprint does not follow the rows")
	}
}
