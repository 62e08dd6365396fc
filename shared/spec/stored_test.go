package spec_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

// A version is named by a digest of this JSON, so the same files must give the same bytes in every release. The project
// has each kind of step and of check that the first release had, and resolved.json is what that release made of it.
func TestTheResolvedFormIsAsItWasStored(t *testing.T) {
	indented, err := os.ReadFile("testdata/stored/resolved.json")
	if err != nil {
		t.Fatal(err)
	}
	var want bytes.Buffer
	equal(t, "compacting", json.Compact(&want, indented), nil)
	files, err := spec.ReadFolder("testdata/stored", "")
	if err != nil {
		t.Fatal(err)
	}
	noRows := func(*spec.Project, string, string) ([]string, [][]*string, error) {
		return []string{"region"}, nil, nil
	}
	parsed, err := spec.ParseWith(t.Context(), files, "", answering(noRows), nil)
	equal(t, "parsing", err, nil)
	var reopened *spec.Project
	equal(t, "reading", json.Unmarshal(want.Bytes(), &reopened), nil)
	for what, project := range map[string]*spec.Project{"parsed": parsed, "reopened": reopened} {
		got, err := json.Marshal(project)
		equal(t, "writing", err, nil)
		equal(t, what, string(got), want.String())
	}
}
