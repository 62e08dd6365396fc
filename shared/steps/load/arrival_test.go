package load_test

import (
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/files/filestest"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func TestWaitsForEachMarker(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	folder := filestest.Place{T: t, Location: disk.New(site.Folder)}
	job := stepstest.Job(t, "load: {from: {file: in/*, ready: .ok, wait: 1h}, to: {connection: dw, table: calls}}", nil, nil)
	job.Started = time.Now()
	for _, step := range []struct{ comes, want string }{
		{"other", "waiting for in/*"},
		{"in/a.csv", "waiting for the marker in/a.csv.ok"},
		{"in/a.csv.ok", "loaded 1 row into calls"},
	} {
		folder.Put(step.comes, "id\n1\n")
		result, err := load.Run(t.Context(), site, job)
		job.Checkpoint = result.Checkpoint
		if err != nil || result.Summary != step.want {
			t.Fatalf("after %s: %+v, %v", step.comes, result, err)
		}
	}
}
