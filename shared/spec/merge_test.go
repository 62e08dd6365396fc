package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

func TestModeAndLayoutProblems(t *testing.T) {
	const project = `name: p
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    steps:
    - name: land
      load: {from: {file: in.csv}, columns: {id: int, op: text}, to: {connection: dw, table: t, %s}, %s}
`
	for _, c := range []struct{ to, rest, want string }{
		{"", "mode: sync, key: id, wins: max(op), max_deletes: 100%, keep: {for: 1 year, column: d}", ""},
		{"template: u, storage: strict, partition: etl_cycle, rebuild_indexes: true", "keep: 13 months", ""},
		{"partition: {hash: id, count: 4}", "mode: upsert, key: [id], changes: {column: op, delete: 1}", ""},
		{"", "mode: upsert", "mode: upsert needs key"},
		{"", "key: [id]", "key is for mode: upsert, sync or scd2"},
		{"", "mode: sync, key: [idd]", `did you mean "id"?`},
		{"", "mode: sync, key: [id], wins: newest", "wins needs first, last"},
		{"", "mode: sync, key: [id], max_deletes: half", "a count or a percentage"},
		{"", "mode: upsert, key: [id], max_deletes: 5", "max_deletes is for mode: sync"},
		{"", "mode: upsert, key: [id], summary: {by: op, values: {n: count(*)}, to: s}", "a summary cannot follow"},
		{"", "mode: sync, key: [id], changes: {column: op}", "sync would delete the rest"},
		{"", "mode: upsert, key: [id], changes: {column: op, delete: u}", "U cannot stand both"},
		{"", "mode: upsert, key: [id], keep: 1 year", "keep would drop live rows"},
		{"", "keep: 13", "such as 13 months"},
		{"", "keep: {column: d}", "for"},
		{"partition: {hash: id}", "", "hash needs count"},
		{"partition: region", "", `"region" is not one`},
		{"partition: op", "mode: sync, key: [id]", "add op to key"},
		{"rebuild_indexes: true", "mode: sync, key: [id]", "cannot drop them"},
		{"template: t", "", "its own template"},
		{"storage: 'strict; vacuum'", "", "semicolon"},
	} {
		_, err := spec.Parse(spec.Files{spec.MainFile: fmt.Sprintf(project, c.to, c.rest)}, "")
		if got := fmt.Sprint(err); (err == nil) != (c.want == "") || !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("%s %s\n got %s\nwant %s", c.to, c.rest, got, c.want)
		}
	}
}
