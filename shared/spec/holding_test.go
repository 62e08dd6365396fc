package spec_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

// shortSteps lets each case stay on one line.
var shortSteps = strings.NewReplacer(
	"LOAD(", "load: {from: {file: a.csv}, to: {connection: dw, table: ", ")LOAD", "}}",
	"COPY(", "load: {to: {connection: dw, table: copied}, from: {connection: dw, table: ", ")COPY", "}}",
	"AUDIT(", "audit: {connection: dw, checks: [not_null: id], table: ", ")AUDIT", "}",
	"MEND(", "update: {rules: [set: {a: 1}], to: {connection: dw, table: ", ")MEND", "}}",
)

func TestWhatIsHeld(t *testing.T) {
	const land, gate = "{name: land, LOAD(t)LOAD}, ", "{name: gate, AUDIT(t)AUDIT}"
	for steps, want := range map[string]string{
		land + gate: "land: gate",
		land + "{name: gate, AUDIT(view_of_t)AUDIT}":                                                                                                              "land: gate",
		land + `{name: gate, AUDIT('public."T"')AUDIT}`:                                                                                                           "land: gate",
		land + "{name: gate, audit: {connection: same, table: t, review: always}}":                                                                                "land: gate",
		land + "{name: gate, audit: {connection: dw, table: u, checks: [{table: t, not_null: id}]}}":                                                              "land: gate",
		land + "{name: gate, audit: {connection: dw, checks: [rows: select * from t where a]}}":                                                                   "land: gate",
		"{name: land, LOAD(t)LOAD, checks: [not_null: id]}":                                                                                                       "land: land.checks",
		"{name: land, for_each: {n: [1, 2]}, LOAD(t)LOAD, checks: [not_null: id]}":                                                                                "land.1: land.1.checks; land.2: land.2.checks",
		`{name: land, for_each: {n: [1, 2]}, LOAD("t{{params.n}}")LOAD}, {name: gate, AUDIT(t2)AUDIT}`:                                                            "land.2: gate",
		land + "{name: mend, MEND(t)MEND}, " + gate:                                                                                                               "land: gate; mend: gate",
		land + "{name: first, AUDIT(t)AUDIT}, " + gate:                                                                                                            "land: first gate",
		land + "{name: gate, for_each: {n: [1, 2]}, AUDIT(t)AUDIT}, {name: use, COPY(t)COPY}":                                                                     "land: gate.1 gate.2 gate.publish",
		land + "{name: quiet, shell: {run: x, reads_tables: false}}, {name: other, COPY(u)COPY}, " + gate:                                                         "land: gate",
		land + "{name: look, needs: land, audit: {connection: dw, table: t, checks: [{not_null: id, severity: warn}]}}, {name: gate, needs: land, AUDIT(t)AUDIT}": "land: gate",
		"{name: u, LOAD(u)LOAD}, " + land + "{name: refers, audit: {connection: dw, table: u, checks: [relationships: {column: a, to: t, field: a}]}}, " + gate:   "u: refers gate; land: refers gate",

		"{name: land, load: {from: {file: a.csv}, to: {connection: dw, table: t}, hold: false}}, " + gate:                          "",
		"{name: land, LOAD(pending.t)LOAD}, {name: other, LOAD(t)LOAD}, " + gate:                                                   "other: gate",
		land + "{name: gate, enabled: false, AUDIT(t)AUDIT}":                                                                       "",
		land + "{name: gate, audit: {connection: other, table: t, review: always}}":                                                "",
		land + "{name: gate, audit: {connection: dw, table: t, checks: [{not_null: id, severity: warn}]}}":                         "",
		land + "{name: gate, audit: {connection: dw, table: u, checks: [relationships: {column: a, to: t, field: a}]}}":            "",
		land + "{name: gate, audit: {connection: dw, table: u, checks: [rows: select * from t where a]}}":                          "",
		land + "{name: use, COPY(t)COPY}, {name: gate, audit: {connection: dw, checks: [rows: select * from t join copied on a]}}": "use: gate",

		land + gate + ", {name: use, needs: [], COPY(t)COPY}":                                                        "!use reads t.*wait for gate",
		land + "{name: fix, sql: {connection: dw, run: do $$ begin insert into u select * from t; end $$}}, " + gate: "!fix reads t.*Move it after gate",
		land + "{name: use, COPY(t)COPY}, " + gate:                                                                   "!use reads t.*hold: false on land",
		land + gate + ", {name: use, needs: land, COPY(t)COPY}":                                                      "!use reads t.*wait for gate",
		land + gate + ", {name: mend, needs: land, MEND(t)MEND}":                                                     "!mend reads t",
		land + "{name: any, shell: x}, " + gate:                                                                      "!any may read t.*reads_tables: false.*hold: false",
		land + "{name: any, call: {connection: dw, procedure: p}}, " + gate:                                          "!any may read t",
		land + "{name: fix, sql: {connection: dw, run: delete from t}}, " + gate:                                     "!fix changes t.*update step",
		land + "{name: out, export: {from: {connection: dw, table: t}, to: {file: b.csv}}}, " + gate:                 "!out reads t",
		land + "{name: gate, audit: {connection: dw, table: t, checks: [shell: x]}}":                                 "!gate has a command.*hold: false",
		land + "{name: gate, for_each: {n: [1, 2]}, AUDIT(t)AUDIT}, {name: use, needs: gate.1, COPY(t)COPY}":         "!wait for gate.2",
		"{name: fill, sql: {connection: dw, run: select 1}, checks: [not_null: id]}":                                 "!only a load or a match",
		"{name: land, LOAD(t)LOAD, checks: [range: {column: a}]}":                                                    "!needs min, max or both",
	} {
		project, err := spec.Parse(spec.Files{spec.MainFile: "{name: p, connections: {dw: 'postgres://db/a', same: 'postgres://db/a', other: 'postgres://db/b'}, groups: {g: {steps: [" +
			shortSteps.Replace(steps) + "]}}}"}, "")
		if refusal, refused := strings.CutPrefix(want, "!"); refused {
			if err == nil || !regexp.MustCompile(refusal).MatchString(err.Error()) {
				t.Errorf("%s\n got %v\nwant %s", steps, err, refusal)
			}
			continue
		}
		if err != nil {
			t.Errorf("%s: %v", steps, err)
			continue
		}
		var held []string
		for _, step := range project.Groups["g"].Steps {
			if step.HeldBy != nil {
				held = append(held, step.Name+": "+strings.Join(step.HeldBy, " "))
			}
		}
		if got := strings.Join(held, "; "); got != want {
			t.Errorf("%s\n got %q\nwant %q", steps, got, want)
		}
	}
}
