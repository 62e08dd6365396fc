package aws_test

import (
	"net/http"
	"testing"

	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
)

func TestAnEditGetsAMachineAndOutlastsAStaleApply(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("  daily:\n    steps:\n      - {name: first, shell: \"true\"} # stays\n")
	var newest definitions.Definitions
	s.call("admin", http.MethodGet, "/api/definitions", nil, &newest)
	step := `{"name": "second", "sql": {"connection": "dw", "run": "create table edited as select 1 as n"}}`
	var saved definitions.Applied
	s.call("admin", http.MethodPost, "/api/definitions/edits", definitions.EditRequest{
		Base: newest.Version, Edits: []edits.Edit{{Op: edits.Insert, Path: []string{"groups", "daily", "steps"}, Place: 1, Value: []byte(step)}},
	}, &saved)
	if len(saved.Published) != 1 {
		t.Errorf("the edit published %v", saved.Published)
	}
	s.expectText(s.weir(1, "apply"), "the-admin", "weir pull")
	s.weir(0, "run", "daily", "--cycle", "2026-11-30")
	s.expectRows("select n::text from edited", "1")
	s.weir(0, "pull")
	s.expectText(s.weir(0, "apply"), "No changes")
}
