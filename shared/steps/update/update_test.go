package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/steps/update"
	"github.com/weir-etl/weir/shared/warehouse"
)

func fill(t *testing.T, site *stepstest.Site) {
	t.Helper()
	d := site.DB.Dialect()
	site.Exec(t, "create table calls ("+d.Definitions([]warehouse.Column{
		{Name: d.Stored("id"), Type: rows.Type{Kind: rows.Int}}, {Name: d.Stored("name"), Native: "varchar(8)"}, {Name: d.Stored("former"), Native: "varchar(8)"},
		{Name: d.Stored("charge"), Type: rows.Type{Kind: rows.Decimal, Precision: 8, Scale: 2}},
	})+")", "insert into calls values (1, ' ab', null, 1.10), (2, 'AB', null, 2.20), (3, null, 'x', 10)")
}

func job(t *testing.T, rest string) jobs.Job {
	t.Helper()
	job := stepstest.Job(t, "update: {"+rest+"}", nil, map[string]string{"text": "it's"})
	job.State = fmt.Sprintf("%x", len(rest))
	return job
}

func TestRulesRunInOrderAndCountRealChanges(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		fill(t, site)
		work := job(t, `to: {connection: dw, table: calls}, undo: update calls set former = null, rules: [
			{name: trim, set: {name: trim(name)}}, {name: lower, set: {name: lower(name), former: name}, where: id < 3},
			{set: {name: "{{params.text}}", former: null}, where: name is null or id = 9}, {name: triple, set: {charge: charge * 3}, where: id = 1}]`)
		for work.Attempt = 1; work.Attempt <= 2; work.Attempt++ {
			result, err := update.Run(t.Context(), site, work)
			if want := "5 rows changed (trim: 1, lower: 2, rule 3: 1, triple: 1)"; err != nil || result.Summary != want || result.Rules[1].Changed != 2 {
				t.Fatalf("got %+v, %v; want %s", result, err, want)
			}
		}
		site.Expect(t, "select id, name, coalesce(former, '-') from calls order by id", "1,ab,ab|2,ab,AB|3,it's,-")
		site.Expect(t, "select id from calls where charge = 3.30", "1")

		work.Rollback = true
		if _, err := update.Run(t.Context(), site, work); err != nil {
			t.Fatal(err)
		}
		site.Expect(t, "select count(former) from calls", "0")
	})
}

func TestToWhereConfinesEveryRule(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		fill(t, site)
		_, err := update.Run(t.Context(), site, job(t, `to: {connection: dw, where: id = 1 or id = 2}, rules: [{table: calls, set: {former: "'y'"}, where: id = 2 or id = 3}]`))
		if err != nil {
			t.Fatal(err)
		}
		site.Expect(t, "select former from calls order by id", "|y|x")
	})
}

func TestAFailedRuleChangesNothing(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		fill(t, site)
		for set, want := range map[string]string{
			"charge: charge / 7.0":    "write round(charge / 7.0, 2)",
			"id: id + 0.5":            "1.5 does not fit",
			`name: "'too long here'"`: "rule 2: ",
			"name: unknown_word":      `"'unknown_word'"`,
			"naame: name":             `did you mean "name"`,
		} {
			_, err := update.Run(t.Context(), site, job(t, `to: {connection: dw, table: calls}, rules: [{set: {former: "'y'"}}, {set: {`+set+`}}]`))
			if !strings.Contains(strings.ToLower(fmt.Sprint(err)), want) {
				t.Errorf("%s: got %v, want %s", set, err, want)
			}
		}
		site.Expect(t, "select id, name, former from calls where charge in (1.10, 2.20, 10) order by id", "1, ab,|2,AB,|3,,x")
	})
}
