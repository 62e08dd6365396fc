package example_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/catalogue"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/example"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func init() { steps.Register(example.Kind) }

const purge = `purge: {connection: dw, table: visits, where: "day < '{{date}}'"}`

func TestPurgeDeletesOnceAndCannotBeRolledBack(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table visits (day varchar(8))", "insert into visits values ('20261129')",
			"insert into visits values ('20261130')")
		job := stepstest.Job(t, purge, nil, nil)
		// The second attempt finds the receipt of the first.
		for job.Attempt = 1; job.Attempt <= 2; job.Attempt++ {
			if result, err := steps.Do(t.Context(), site, job); err != nil || result.Summary != "deleted 1 row" {
				t.Fatalf("attempt %d: got %q, %v", job.Attempt, result.Summary, err)
			}
		}
		site.Expect(t, "select day from visits", "20261130")
		job.Rollback = true
		if _, err := steps.Do(t.Context(), site, job); !errors.Is(err, steps.ErrNoUndo) {
			t.Errorf("a rollback gave %v", err)
		}
	})
}

func parse(steps string) (*spec.Project, error) {
	const head = "name: p\nconnections: {dw: 'sqlite:dw.db'}\ngroups:\n  g:\n    steps:\n"
	return spec.Parse(spec.Files{spec.MainFile: head + steps}, "")
}

func TestPurgeIsValidated(t *testing.T) {
	const load = "    - {name: land, load: {from: {file: a.csv}, to: {connection: dw, table: visits}}}\n"
	const audit = "    - {name: gate, audit: {connection: dw, table: visits, review: always}}\n"
	for steps, want := range map[string]string{
		"    - {name: a, purge: {connection: dw, table: t}}":                  `6:24: purge lacks "where"`,
		"    - {name: a, purge: {connection: wd, table: t, where: a = 1}}":    `6:37: unknown connection "wd"`,
		"    - {name: a, purge: {connection: dw, table: t, where: '{{dy}}'}}": `6:59: unknown macro`,
		load + "    - {name: a, " + purge + "}\n" + audit:                     "a changes visits, but the rows from land are held",
	} {
		if _, err := parse(steps); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\n got %v\nwant %s", steps, err, want)
		}
	}
}

func TestPurgeIsStoredAndCatalogued(t *testing.T) {
	project, err := parse("    - {name: a, " + purge + "}")
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(project)
	var stored spec.Project
	if err := errors.Join(err, json.Unmarshal(encoded, &stored)); err != nil {
		t.Fatal(err)
	}
	tables := catalogue.Build(&stored)
	if len(tables) != 1 || tables[0].Name != "visits" || tables[0].Writers[0].Kind != "purge" {
		t.Errorf("got %+v from %s", tables, encoded)
	}
}

func TestTheWalkThroughQuotesThisPackage(t *testing.T) {
	page, pageErr := os.ReadFile("../../../CONTRIBUTING.md")
	source, sourceErr := os.ReadFile("purge.go")
	if err := errors.Join(pageErr, sourceErr); err != nil {
		t.Fatal(err)
	}
	quoted := regexp.MustCompile("(?s)### A kind of step\n.*?```go\n(.*?)```").FindSubmatch(page)
	if quoted == nil || !strings.Contains(string(source), string(quoted[1])) {
		t.Error("the code in CONTRIBUTING.md is not that of purge.go")
	}
}
