package spec_test

import (
	"fmt"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

func TestConventions(t *testing.T) {
	const definitions = `name: telecom
connections: {dw: "postgres://db/dw"}
tasks:
  t_land:
    owner: finance
    load: {from: {file: a.csv}, to: {connection: dw, table: "dw.F_calls_{{month}}"}}
groups:
  daily:
    description: Lands the calls
    steps:
      - {name: land, layer: Fact, task: t_land}
      - {name: raw, load: {from: {file: a.csv}, to: {connection: dw, table: raw}}}
      - {name: close, call: {connection: dw, procedure: finance.p_close}}
conventions: `
	for conventions, want := range map[string]string{
		`{tables: {fact: [D_*, "f_*_[0-9]*"], mart: M_*}, procedures: P_*, functions: FN_*, tasks: T_*, groups: [daily]}`: "<nil>",
		`{tables: {fact: [D_*, dw*]}}`: "weir.yaml:6:61: the table dw.F_calls_{{month}}, in the fact layer, breaks the project's conventions: its name must match D_* or dw*",
		`{procedures: SP_*}`:           "weir.yaml:13:57: the procedure finance.p_close breaks the project's conventions: its name must match SP_*",
		`{tasks: "?_x*", groups: G_*}`: "weir.yaml:4:3: the task t_land breaks the project's conventions: its name must match ?_x*\n" +
			"weir.yaml:8:3: the group daily breaks the project's conventions: its name must match G_*",
		`{require: [owner, description]}`: "weir.yaml:4:3: the task t_land has no description, which the project's conventions require\n" +
			"weir.yaml:8:3: the group daily has no owner, which the project's conventions require",
		`{require: author}`: `weir.yaml:14:24: require cannot list "author"; choose from "owner", "description"`,
		`{tasks: "^T_.*"}`:  `weir.yaml:14:22: "^T_.*" is not a pattern for names; write one such as F_*, with *, ? and [...]`,
		`{tasks: "T_[a"}`:   `weir.yaml:14:22: "T_[a" is not a pattern for names; write one such as F_*, with *, ? and [...]`,
	} {
		if _, err := spec.Parse(spec.Files{spec.MainFile: definitions + conventions}, ""); fmt.Sprint(err) != want {
			t.Errorf("%s\n got %v\nwant %s", conventions, err, want)
		}
	}
}
