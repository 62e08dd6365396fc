package writers_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

const (
	appending = "load: {from: {file: in.csv}, to: {connection: dw, table: calls}, columns: {id: int}}"
	inserting = "sql: {connection: dw, run: insert into totals values (1), undo: delete from totals}"
)

type bench struct {
	*testing.T
	*stepstest.Site
	runner *kinds.Runner
}

func eachEngine(t *testing.T, test func(bench)) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		if err := os.WriteFile(filepath.Join(site.Folder, "in.csv"), []byte("id\n1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		site.Exec(t, "create table totals (n int)", "create table totals_default (n int)", "create table totals_dev (n int)")
		runner := kinds.New(kinds.Options{Dir: site.Folder, Env: func(string) (string, bool) { return site.URL, true }})
		t.Cleanup(func() { runner.Close() })
		test(bench{t, site, runner})
	})
}

// job is an action as "state project env group step" has it. The groups daily and weekly are defined, besides its own.
func (b bench) job(who, action string) jobs.Job {
	job, is := stepstest.Job(b.T, action, nil, nil), strings.Fields(who)
	job.State, job.Project.Name, job.Macros.Env, job.ID.Group, job.ID.Name, job.Step.Name = is[0], is[1], is[2], is[3], is[4], is[4]
	job.Project.Groups[job.ID.Group], job.Groups = job.Project.Groups["daily"], []string{"weekly", job.ID.Group}
	if job.ID.Group == "weekly" {
		job.Groups = append(job.Groups, "daily")
	}
	return job
}

// run expects an error that holds refusal, or none if that is empty.
func (b bench) run(job jobs.Job, refusal string) {
	b.Helper()
	_, err := b.runner.Run(b.Context(), job)
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(commands.Flags{}.Word(advice.Of(err)), refusal) {
		b.Fatalf("%s of %s: got %v, want %q", job.Self(), job.State, err, refusal)
	}
}

func (b bench) adopt(job jobs.Job) jobs.Job {
	b.Helper()
	claims, err := b.runner.Claims(b.Context(), job)
	if err != nil || len(claims.Rivals) != 1 {
		b.Fatalf("got %+v, %v", claims, err)
	}
	job.Adoption = jobs.Adoption{At: time.Now(), Steps: map[string]jobs.Writer{job.ID.Name: claims.Rivals[0].Writer}}
	if err := b.runner.TakeOver(b.Context(), job, claims.Rivals); err != nil {
		b.Fatal(err)
	}
	return job
}

const owner = "a shop default daily work"

var rivals = []string{"b shop default daily work", "c shop dev daily work", "a shop default nightly work", "d store default daily work"}

func TestAnotherWriterIsRefusedUntilItAdopts(t *testing.T) {
	for table, action := range map[string]string{"calls": appending, "totals": inserting} {
		t.Run(table, func(t *testing.T) {
			eachEngine(t, func(b bench) {
				b.run(b.job(owner, action), "")
				for _, rival := range rivals {
					b.run(b.job(rival, action), "project shop, environment default, group daily, step work")
				}
				for _, rival := range rivals[:3] {
					b.run(b.adopt(b.job(rival, action)), "")
					b.Expect(b.T, "select count(*) from "+table, "1")
					b.run(b.job(owner, action), "weir adopt daily")
				}
			})
		})
	}
}

func TestRowsThatHaveOnlyReceiptsHaveAnOwner(t *testing.T) {
	eachEngine(t, func(b bench) {
		actions := map[string]string{"1": appending, "2": inserting, "3": strings.Replace(appending, "calls", `"calls_{{date}}"`, 1)}
		apart := `sql: {connection: dw, run: "insert into totals_{{env}} values (1)"}`
		for step, action := range actions {
			b.run(b.job(owner+step, action), "")
		}
		b.run(b.job(owner, apart), "")
		b.Exec(b.T, "drop table weir_writers")
		for step, action := range actions {
			for _, rival := range rivals {
				job := b.job(rival+step, action)
				job.Macros.Cycle = job.Macros.Calendar.Previous(job.Macros.Cycle)
				job.ID.Cycle = job.Macros.Cycle.Name
				b.run(job, "weir adopt")
			}
			b.run(b.job(owner+step, action), "")
		}
		b.run(b.job(rivals[1], apart), "")
	})
}

func TestWritersThatMayShare(t *testing.T) {
	eachEngine(t, func(b bench) {
		for _, who := range []string{owner, "a shop default weekly work", "b store default daily land", "c depot default hourly work"} {
			b.run(b.job(who, appending), "")
		}
		b.Expect(b.T, "select count(*) from calls", "4")
		b.run(b.job(rivals[1], strings.Replace(appending, "calls", "calls_dev", 1)), "")

		// A group that has always written a table stays in it when the other is deleted.
		weekly := b.job("a shop default weekly more", appending)
		weekly.Groups = []string{"weekly"}
		b.run(weekly, "")
	})
}

func TestAStepThatPublishedNothingOwnsNothing(t *testing.T) {
	eachEngine(t, func(b bench) {
		b.run(b.job(owner, strings.Replace(appending, "in.csv", "missing.csv", 1)), "missing.csv")
		b.run(b.job(rivals[0], appending), "")
	})
}

func TestAWorkerTakesOverWhenItNextRuns(t *testing.T) {
	eachEngine(t, func(b bench) {
		former, heir := b.job(owner, appending), b.job(rivals[2], appending)
		former.Step.Host, heir.Step.Host, former.Adoption.At = "edge", "edge", time.Now()
		b.run(former, "")
		b.run(heir, "weir adopt nightly --step work --from shop/default/daily/work")
		heir.Adoption = jobs.Adoption{At: time.Now(), Steps: map[string]jobs.Writer{"work": former.Self()}}
		b.run(heir, "")
		b.run(former, "group nightly")
		b.Expect(b.T, "select count(*) from calls", "1")
	})
}

func TestACycleOfAFormerNameIsNotDoubled(t *testing.T) {
	eachEngine(t, func(b bench) {
		b.run(b.job(owner, appending), "")
		renamed := b.job("a store default daily work", appending)
		b.run(renamed, "weir adopt daily --step work --from shop/default/daily/work")
		renamed.ID.Cycle = "2026-12-01"
		b.run(renamed, "")
	})
}
