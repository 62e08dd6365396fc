package spec_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

// Each case describes its last step as "harm | with | lookbacks | live".
func TestWhatARedoInvolves(t *testing.T) {
	const (
		land    = "{name: land, LOAD(t)LOAD}, "
		stage   = "{name: land, load: {from: {file: a.csv}, to: {connection: dw, table: t}, mode: replace}}, "
		today   = "etl_cycle = '{{cycle}}'"
		doubled = "changes values of t from what they are"
	)
	script := func(sql string, more ...string) string {
		return fmt.Sprintf("{name: last, sql: {connection: dw, run: %q%s}}", sql, strings.Join(more, ""))
	}
	for steps, want := range map[string]string{
		land + script("insert into m select * from t where "+today):                                      "adds rows to m|||",
		land + script("insert into m select * from t where "+today, ", repeatable: true"):                "|||",
		land + script("insert into m select * from t where "+today, ", undo: delete from m"):             "|||",
		"{name: wipe, sql: {connection: dw, run: delete from m}}, " + script("insert into m values (1)"): "adds rows to m|wipe||",
		land + script("update t set a = a * 2 where "+today):                                             doubled + "|land||",
		land + script("update t set a = a * 2"):                                                          doubled + "||t earlier|",
		stage + script("update t set a = a * 2"):                                                         doubled + "|land||",
		land + "{name: more, LOAD(t)LOAD}, " + script("update t set a = a * 2 where "+today):             doubled + "|land more||",
		land + script("update t set a = upper(a)"):                                                       "|||",
		"{name: last, call: {connection: dw, procedure: p, args: ['{{previous}}']}}":                     "calls a routine|| previous, unknown|",

		land + script("delete from m where d = '{{cycle}}'; insert into m select * from t where etl_cycle = '{{previous}}'"): "||t previous|",
		land + script("delete from m where d = '{{cycle}}'; insert into m select * from t"):                                  "||t unknown|all of t",
		stage + script("delete from m where d = '{{cycle}}'; insert into m select * from t"):                                 "|||",
		land + script("delete from m; insert into m select * from t"):                                                        "|||t",
		land + script("delete from m; insert into m select * from t where "+today):                                           "||m earlier|",
		"{name: last, shell: x}":                             "|| unknown|",
		"{name: last, shell: {run: x, reads_tables: false}}": "|||",
		"{name: last, LOAD(t)LOAD}":                          "|||a.csv",
	} {
		project, err := spec.Parse(spec.Files{spec.MainFile: "{name: p, connections: {dw: 'postgres://db/a'}, groups: {g: {steps: [" + shortSteps.Replace(steps) + "]}}}"}, "")
		if err != nil {
			t.Errorf("%s: %v", steps, err)
			continue
		}
		redos := project.Redos("g")
		redo := redos[len(redos)-1]
		var lookbacks []string
		for _, lookback := range redo.Lookbacks {
			lookbacks = append(lookbacks, lookback.Table.Name+" "+cmp.Or(string(lookback.Span), "unknown"))
		}
		for _, table := range redo.Whole {
			redo.Live = append(redo.Live, "all of "+table.Name)
		}
		if got := strings.Join([]string{redo.Harm, strings.Join(redo.With, " "), strings.Join(lookbacks, ","), strings.Join(redo.Live, " ")}, "|"); got != want {
			t.Errorf("%s\n got %s\nwant %s", steps, got, want)
		}
	}
}
