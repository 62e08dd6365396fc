package audit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

// dbtJob runs a command beside the recorded artifacts, where ./replay stands in for dbt.
func dbtJob(t *testing.T, settings, command string) jobs.Job {
	t.Helper()
	recorded, err := filepath.Abs("dbt/testdata")
	if err != nil {
		t.Fatal(err)
	}
	return auditJob(t, fmt.Sprintf("%schecks: [dbt: {project: %q, run: %q}]", settings, recorded, command))
}

func TestDbtAsAWhole(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	for _, c := range []struct{ settings, command, want string }{
		{"", "./replay passed", "pass 0: dbt 1.11.7 ran 5 tests: 0 failed and 0 warned"},
		{"", "./replay failed", "fail 1: dbt 1.11.7 ran 3 tests: 1 failed and 1 warned; dbt skipped 2 tests; " +
			"dbt did not build revenue, and an approval will not either"},
		{"", "./replay failed || true", "fail 1: dbt 1.11.7 ran 3 tests"},
		{"", "./replay unit", "fail 1: dbt 1.11.7 ran 4 tests"},
		{"", "./replay none", "fail 0: dbt 1.11.7 ran 0 tests: 0 failed and 0 warned; the command selected no test"},
		{"allow_empty: true, ", "./replay none", "pass 0: dbt 1.11.7 ran 0 tests"},
		{"", "./replay broken_model", `error : dbt had an error in orders: Database Error in model orders (models/orders.sql) column "nothing"`},
		{"", "./replay broken_test", "error : dbt had an error in no_refunds: Database Error"},
		{"hide: [phone], ", "./replay broken_test", "error : dbt had an error in no_refunds: dbt's message is left out"},
		{"", "./replay compiled", "error : dbt compiled its tests and did not run them"},
		{"", "./replay passed; exit 1", "error : the command returned 1, which dbt's results do not explain"},
		{"", "./replay failed || exit 2", "error : the command returned 2, which"},
		{"", "./replay passed; kill -9 $$", "error : signal: killed"},
		{"", "true", "error : the command returned 0, and wrote no run_results.json"},
		{"", "./replay passed; rm $DBT_TARGET_PATH/manifest.json", "error : the command returned 0, and left no manifest.json that"},
		{"", "./replay passed; echo { > $DBT_TARGET_PATH/run_results.json", "error : the command returned 0, and left no run_results.json that"},
		{"", "./replay passed; cp none/manifest.json $DBT_TARGET_PATH", "error : the command returned 0, and left a run_results.json and a manifest.json that are not of one"},
	} {
		got := said(find(t, site, dbtJob(t, c.settings, c.command)).Checks[0])
		same(t, got[:min(len(got), len(c.want))], c.want)
	}
}

func TestDbtTests(t *testing.T) {
	found := find(t, stepstest.Open(t, "sqlite"), dbtJob(t, "", "./replay failed")).Checks
	var lines []string
	for _, check := range found[1:] {
		lines = append(lines, fmt.Sprintf("%s %s %s", check.Name, check.Severity, said(check)))
	}
	same(t, strings.Join(lines, "\n"), `dbt.accepted_values_orders_status__paid warn fail 1: Got 1 result, configured to warn if != 0
dbt.no_refunds review pass 0: dbt passed it
dbt.not_null_revenue_total review skipped : dbt did not run it
dbt.unique_orders_id review fail 1: Got 1 result, configured to fail if != 0
dbt.revenue.adds_up review skipped : dbt did not run it`)
	same(t, found[2].SQL, `select id from "shop"."public"."orders" where amount < 0`)
}

func TestDbtTestsThatChangeAfterFailing(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	edited := func(file, from, to string) string {
		return fmt.Sprintf(`./replay passed; sed 's/%s/%s/g' passed/%s > $DBT_TARGET_PATH/%[3]s`, from, to, file)
	}
	for _, c := range []struct{ before, now, eased string }{
		{"failed", "./replay passed", ""},
		{"unit", "./replay passed", ""},
		{"unit", "./replay failed", ""},
		{"failed", "./replay eased", "unique_orders_id"},
		{"failed", edited("manifest.json", "ERROR", "warn"), "unique_orders_id"},
		{"failed", edited("manifest.json", "!= 0", "> 9"), "unique_orders_id"},
		{"failed", edited("run_results.json", "> 1", "> 9"), "unique_orders_id"},
		{"unit", edited("manifest.json", `"total": 7`, `"total": 14`), "revenue.adds_up"},
	} {
		job := dbtJob(t, "", c.now)
		job.FailedBefore = map[string]string{}
		for _, check := range find(t, site, dbtJob(t, "", "./replay "+c.before)).Checks {
			if check.Definition != "" {
				job.FailedBefore[check.Definition] = check.Name
			}
		}
		_, eased, _ := strings.Cut(find(t, site, job).Checks[0].Message, "changed or removed: ")
		same(t, eased, c.eased)
	}
}

func TestThousandsOfDbtTests(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	const count = 10_000
	results := []map[string]any{{"unique_id": "test.shop.first", "status": "fail", "failures": 7, "compiled_code": "select 1"}}
	for i := range count {
		results = append(results, map[string]any{
			"unique_id": fmt.Sprintf("test.shop.not_null_customer_orders_column_%d.0123456789", i), "status": "pass",
			"failures": 0, "compiled_code": strings.Repeat("select 1 ", 50),
		})
	}
	artifact, err := json.Marshal(map[string]any{"metadata": map[string]string{"invocation_id": "a"}, "results": results})
	if err == nil {
		err = os.WriteFile(filepath.Join(site.Dir(), "big"), artifact, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	found := find(t, site, auditJob(t,
		`checks: [dbt: 'cp big $DBT_TARGET_PATH/run_results.json; cp big $DBT_TARGET_PATH/manifest.json']`))
	same(t, fmt.Sprint(len(found.Checks), found.SQLOmitted), fmt.Sprint(count+2, count))
	same(t, found.Checks[1].Value+" "+found.Checks[1].SQL, "7 select 1")
}

func TestOtherChecksSeeWhatDbtBuilt(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table t (id int)")
	job := dbtJob(t, "table: t, ", "echo building; ./replay passed")
	var build sync.Once
	job.Log = onWrite(func() { build.Do(func() { site.Exec(t, "insert into t values (1)") }) })
	same(t, fmt.Sprint(find(t, site, job).Tables[0].Rows), "1")
}

type onWrite func()

func (do onWrite) Write(data []byte) (int, error) {
	do()
	return len(data), nil
}

func TestViewersSeeNoCompiledSQL(t *testing.T) {
	job := dbtJob(t, "", "./replay failed")
	found := find(t, stepstest.Open(t, "sqlite"), job)
	withheld := sight.Sight{ResultsOnly: true}.Samples(job.Step, &found)
	if shown := fmt.Sprint(found); strings.Contains(shown, "select") || !strings.Contains(withheld, "SQL") {
		t.Errorf("a viewer is told %q, and sees %s", withheld, shown)
	}
}
