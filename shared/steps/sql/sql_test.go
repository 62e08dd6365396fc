package sql_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

func script(t *testing.T, text string, params map[string]string) jobs.Job {
	t.Helper()
	job := stepstest.Job(t, "sql: {connection: dw, file: work.sql, undo: delete from notes}", spec.Files{"work.sql": text}, params)
	job.State = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, text, params)))
	return job
}

func succeed(t *testing.T, site *stepstest.Site, job jobs.Job) jobs.Result {
	t.Helper()
	result, err := sql.Run(t.Context(), site, job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func fail(t *testing.T, site *stepstest.Site, job jobs.Job, want string) jobs.Result {
	t.Helper()
	result, err := sql.Run(t.Context(), site, job)
	if !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	return result
}

func TestSemicolonsThatEndNothing(t *testing.T) {
	triggers := map[string]string{
		"sqlite": `create trigger copy after insert on notes begin
			insert into [co;pies] values (case when new.note = '' then 'none' else new.note end); select 1; end;`,
		"postgres": `create function same(t text) returns text language sql begin atomic select 1; select case when true then t end; end;
			create function copy() returns trigger language plpgsql as $body$
			begin insert into "co;pies" values (same(new.note)); raise notice $$copied; %$$, E'\';'; return new; end $body$;
			/* outer /* inner; */ still; */ create trigger copy after insert on notes for each row execute function copy();`,
	}
	for engine, trigger := range triggers {
		site := stepstest.Open(t, engine)
		job := script(t, `create table notes (note text); create table "co;pies" (note text); -- it's; a comment
			`+trigger+`;;
			insert into notes values ('a;b'), ('it''s; -- here') /* ; */
			-- the end`, nil)
		result := succeed(t, site, job)
		site.Expect(t, `select note from "co;pies" order by 1`, "a;b|it's; -- here")
		if log := fmt.Sprint(job.Log); !strings.HasSuffix(result.Summary, "statements, 2 rows changed") || !strings.Contains(log, "): 2 rows changed") {
			t.Errorf("summary %q, log %q", result.Summary, log)
		}
	}
}

func TestFailureChangesNothingAndNamesItsPlace(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table notes (note text)")
		job := script(t, "insert into notes values ({{params.text}});\n\n-- next\ninsert into\n  nowhere values (1);", map[string]string{"text": "a\nb\nc"})
		fail(t, site, job, "work.sql:5: statement 2 (insert into nowhere values (1)): ")
		site.Expect(t, "select count(*) from notes", "0")
		site.Expect(t, "select done_attempt from weir_receipts", "0")

		job.Step.Definition.(*sql.SQL).Run = "insert into notes values ('a');\ncommit;\nselect 1"
		fail(t, site, job, "work.sql:2: remove COMMIT")
		site.Expect(t, "select count(*) from notes", "0")

		succeed(t, site, script(t, "savepoint s; insert into notes values ('a'); rollback to s; insert into notes values ('b')", nil))
		site.Expect(t, "select * from notes", "b")
	})
}

func TestWorkHappensOnce(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table notes (note text)", "insert into notes values ('old')")
		job := script(t, "insert into notes values ('{{attempt}}')", nil)
		attempt := func(number, first int, undo bool) jobs.Job {
			job.Attempt, job.Macros.Attempt, job.FirstAttempt, job.Undo = number, number, first, undo
			return job
		}
		first := succeed(t, site, attempt(1, 1, false))
		if again := succeed(t, site, attempt(2, 1, false)); again.Summary != first.Summary || again.Undone {
			t.Errorf("after a crash: %+v", again)
		}
		site.Expect(t, "select * from notes order by 1", "1|old")

		if _, err := sql.Run(t.Context(), site, attempt(1, 1, false)); !errors.Is(err, receipts.ErrSuperseded) {
			t.Errorf("a late attempt: %v", err)
		}

		working := job.Step.Definition.(*sql.SQL).Run
		job.Step.Definition.(*sql.SQL).Run = "select * from nowhere"
		if fail(t, site, attempt(3, 3, true), "work.sql:1:").Undone {
			t.Error("an undo that was rolled back counts as done")
		}
		site.Expect(t, "select * from notes order by 1", "1|old")

		job.Step.Definition.(*sql.SQL).Run = working
		if !succeed(t, site, attempt(4, 3, true)).Undone || !succeed(t, site, attempt(5, 3, true)).Undone {
			t.Error("the undo is not reported")
		}
		site.Expect(t, "select * from notes", "4")

		// The state never learnt that attempt 4 committed, but the receipt knows.
		succeed(t, site, attempt(6, 6, false))
		site.Expect(t, "select * from notes", "6")
	})
}

func TestValuesAreNeverCode(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table notes (note text, number int, day date)")
		for _, text := range []string{"'); drop table notes; --", `back\'slash\`, "$$; {{cycle}} */ \n中", "0551", ""} {
			succeed(t, site, script(t, `delete from notes;
				insert into notes -- {{params.text}}
				values ({{params.text}}, 1-{{params.number}}, {{params.day}})`, map[string]string{"text": text}))
			site.Expect(t, "select * from notes", text+",6,2026-11-30")
		}
		site.Exec(t, "create table calls_north_202611 (one int)")
		named := "insert into calls_{{params.text}}_{{month}} select 1"
		succeed(t, site, script(t, named, nil))
		site.Expect(t, "select one from calls_north_202611", "1")
		fail(t, site, script(t, named, map[string]string{"text": "x; drop table notes"}), "work.sql:1: statement 1")
	})
}

func TestWithoutATransaction(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table notes (note text)", "insert into notes values ('old')")
		job := stepstest.Job(t, `
sql:
  connection: dw
  transaction: false
  undo: delete from notes
  run: |
    begin; insert into notes values ('kept'); commit;
    `+cmp.Or(map[string]string{"mysql": "optimize table notes"}[site.DB.Dialect().Engine], "vacuum")+`;
    select * from nowhere`, nil, nil)
		job.Undo = true
		if !fail(t, site, job, "line 3 of run: statement 5 (select * from nowhere): ").Undone {
			t.Error("the committed undo is not reported")
		}
		site.Expect(t, "select * from notes", "kept")
	})
}

func TestTimeoutStopsTheStatement(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table notes (note text)")
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		_, err := sql.Run(ctx, site, script(t, `insert into notes values ('a');
			with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n`, nil))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		site.Expect(t, "select count(*) from notes", "0")
	})
}
