package engine_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

func (w *world) tamper(t *testing.T, key store.Key, old, replacement string) {
	t.Helper()
	item, err := w.store.Get(t.Context(), key)
	if err != nil || !bytes.Contains(item.Value, []byte(old)) {
		t.Fatalf("%v holds %s: %v", key, item.Value, err)
	}
	w.must(w.store.Commit(t.Context(), store.Write{Key: key, If: item.Revision, Value: bytes.Replace(item.Value, []byte(old), []byte(replacement), 1)}))
}

func TestAnAlteredLedgerIsNoticed(t *testing.T) {
	entry := func(sort string) store.Key { return store.Key{Partition: "ledger/" + theRun.String(), Sort: sort} }
	for name, alter := range map[string]func(*testing.T, *world){
		"first entry edited": func(t *testing.T, w *world) { w.tamper(t, entry("review/00000001"), "started", "skipped") },
		"last entry edited":  func(t *testing.T, w *world) { w.tamper(t, entry("review/00000003"), "auditor", "another") },
		"last entry deleted": func(t *testing.T, w *world) {
			w.must(w.store.Commit(t.Context(), store.Write{Key: entry("review/00000003"), If: store.Any}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := heldOnce(t)
			w.must(w.decide("review", ledger.ChoiceApprove, ""))
			alter(t, w)
			if _, err := w.Queries.Ledger(t.Context(), theRun); err == nil || !strings.Contains(err.Error(), "altered") {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	w := heldOnce(t)
	w.tamper(t, store.Key{Partition: "project", Sort: "head"}, `"format":1`, `"format":2`)
	fresh := engine.New(w.options)
	_, statusErr := fresh.Queries.Status(t.Context(), theRun)
	_, gatesErr := fresh.Gates.Waiting(t.Context(), ledger.Requester{})
	_, startErr := fresh.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g"})
	for _, err := range []error{statusErr, gatesErr, startErr} {
		if err == nil || !strings.Contains(err.Error(), "a newer Weir") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAStateKeepsToOneEnvironment(t *testing.T) {
	w := setUp(t, gated)
	files := spec.Files{spec.MainFile: "{name: p, environments: {prod: {}}, groups: {g: {steps: [{name: a, shell: x}]}}}"}
	if _, err := w.Definitions.Apply(t.Context(), operator, definitions.ApplyRequest{Files: files, Env: "prod"}); err == nil || !strings.Contains(worded(err), "--env default") {
		t.Fatalf("got %v", err)
	}
}

// A new id for unchanged files would make every project's next run apply them again.
func TestTheSameFilesKeepTheirVersion(t *testing.T) {
	w := setUp(t, "[{name: land, sql: {connection: dw, run: x}}]")
	w.start()
	if version := w.status().Version; version != "35fb2753a7d5e82c" {
		t.Errorf("the version is %s", version)
	}
}
