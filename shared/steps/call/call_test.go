package call_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/call"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func open(t *testing.T) *stepstest.Site {
	site := stepstest.Open(t, "postgres")
	site.Exec(t, "create table notes (note text)",
		`create procedure note(body text) language plpgsql as $$ begin insert into notes values (body); commit; raise notice 'noted'; end $$`,
		`create procedure outputs(day date, out message text, n int, out code int) language plpgsql as $$ begin code := n; message := 'for ' || day; end $$`,
		`create procedure both_ways(n int, inout rc int, inout why text default 'fine') language plpgsql as $$ begin rc := n; end $$`,
		`create procedure twice(a int, out code int) language plpgsql as $$ begin code := 0; end $$`,
		`create procedure twice(a int, b int, c int, out code int) language plpgsql as $$ begin code := c; end $$`,
		`create function echo(n int) returns int language sql return n`,
		`create function truth(b bool) returns bool language sql return b`,
		`create function words() returns text language sql return 'hello'`,
		`create function nothing() returns void language plpgsql as $$ begin end $$`,
		`create function counted(out loaded bigint, out code numeric) language sql as 'select 42, 0'`,
		`create function many() returns table (code int, message text) language sql as $$ values (0, 'a'), (7, 'b'), (8, 'c') $$`,
		`create function broken() returns int language plpgsql as $$ begin raise exception 'no rates'; end $$`)
	return site
}

func TestCodeAndMessage(t *testing.T) {
	site := open(t)
	for action, want := range map[string]string{
		`procedure: outputs, args: ["{{cycle}}", 0]`:                        "outputs returned 0: for 2026-11-30",
		`procedure: Outputs, args: ["{{params.day}}", "{{params.number}}"]`: "failed: Outputs returned -5: for 2026-11-30",
		`procedure: both_ways, args: 0`:                                     "both_ways returned 0: fine",
		`procedure: both_ways, args: [3, null, bad]`:                        "failed: both_ways returned 3: bad",
		`procedure: twice, args: [1, 2, 4]`:                                 "failed: twice returned 4",
		`function: echo, args: [0]`:                                         "echo returned 0",
		`function: pg_catalog.length, args: [ab]`:                           "failed: pg_catalog.length returned 2",
		`function: echo, args: [null]`:                                      "failed: echo: its return code, echo, is NULL and not a whole number",
		`function: truth, args: [true]`:                                     "truth returned 0",
		`function: truth, args: [false]`:                                    "failed: truth returned 1",
		`function: words`:                                                   "words returned: hello",
		`function: nothing`:                                                 "nothing returned",
		`function: counted`:                                                 "counted returned 0",
		`function: many`:                                                    "failed: many returned 7: b",
		`function: broken`:                                                  "failed: broken: no rates (SQLSTATE P0001)",
	} {
		result, err := call.Run(t.Context(), site, stepstest.Job(t, "call: {connection: dw, "+action+"}", nil, nil))
		got := result.Summary
		if err != nil {
			got = "failed: " + err.Error()
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", action, got, want)
		}
		if strings.Contains(want, "-5") && (*result.Code != -5 || result.Message != "for 2026-11-30" || result.Target != "dw") {
			t.Errorf("a failure records %+v", result)
		}
	}
}

func TestAProcedureInAnotherSchema(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	site.Exec(t, `create schema "Other Place"`, `create procedure "Other Place".p(out code int) language sql as 'select 0'`)
	result, err := call.Run(t.Context(), site, stepstest.Job(t, "call: {connection: dw, procedure: Other Place.p}", nil, nil))
	if err != nil || *result.Code != 0 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestUndo(t *testing.T) {
	const value = `it's'); drop table notes; --\`
	site := open(t)
	job := stepstest.Job(t, `call: {connection: dw, procedure: note, args: ["{{params.text}}"], undo: "delete from notes"}`, nil, map[string]string{"text": value})
	if job.Step.Transactional() || !job.Step.Undoable() {
		t.Error("a call cannot be repeated freely, and this one can be undone")
	}
	for _, c := range []struct {
		undo, rollback bool
		want           string
	}{{false, false, value}, {true, false, value}, {false, true, ""}} {
		job.Undo, job.Rollback = c.undo, c.rollback
		if result, err := call.Run(t.Context(), site, job); err != nil || result.Undone != (c.undo || c.rollback) {
			t.Errorf("%+v: %+v, %v", c, result, err)
		}
		site.Expect(t, "select * from notes", c.want)
	}
	if log := fmt.Sprint(job.Log); !strings.Contains(log, "NOTICE: noted") {
		t.Errorf("log %q", log)
	}
	job.Step.Definition.(*call.Call).Undo = ""
	if _, err := call.Run(t.Context(), site, job); !errors.Is(err, steps.ErrNoUndo) {
		t.Errorf("a rollback without undo: %v", err)
	}
}
