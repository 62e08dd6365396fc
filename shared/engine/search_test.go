package engine_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/jobs"
)

func TestExcerptsCoverALogAndFindItsEnd(t *testing.T) {
	const size = logs.ExcerptBytes
	line := "a line of thirty-two bytes: 界\n"
	for _, log := range []string{"", line, strings.Repeat(line, size/32), strings.Repeat(line, size/32+1), strings.Repeat(line, 70_001), strings.Repeat("界", size)} {
		w := setUp(t, "[{name: a, shell: x}]")
		w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
			_, err := io.WriteString(job.Log, log)
			return jobs.Result{}, err
		}
		w.start()
		w.settle()
		tail, err := w.Logs.Excerpt(t.Context(), theRun.Step("a"), logs.Page{Offset: -1})
		w.must(err)
		if tail.More || tail.Text != log[tail.Start:] || len(tail.Text) < min(len(log), size/2) {
			t.Errorf("the end of %d bytes is %d from %d", len(log), len(tail.Text), tail.Start)
		}
		var whole strings.Builder
		for part := (logs.Excerpt{More: true}); part.More; whole.WriteString(strings.ToValidUTF8(part.Text, "?")) {
			part, err = w.Logs.Excerpt(t.Context(), theRun.Step("a"), logs.Page{Offset: part.Next})
			w.must(err)
		}
		if whole.String() != log {
			t.Errorf("the excerpts of %d bytes make %d", len(log), whole.Len())
		}
	}
}

func TestSearchesGoOnWhereTheyStopped(t *testing.T) {
	w := setUp(t, "[{name: a, shell: x}]")
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		_, err := fmt.Fprintf(job.Log, "first\n%sDay %s\n", strings.Repeat("界", 500), job.ID.Cycle[8:])
		return jobs.Result{}, err
	}
	w.backfill(backfills.BackfillRequest{From: "2026-08-01", To: "2026-11-30"})
	w.drain()
	var hits, entries, calls int
	for page := (queries.LogHits{}); calls == 0 || page.Next != ""; calls++ {
		var err error
		page, err = w.Queries.SearchLogs(t.Context(), queries.ResultFilter{Text: "DAY 31", Limit: 1000, After: page.Next})
		w.must(err)
		for _, hit := range page.Hits {
			hits++
			if hit.Lines[0].Number != 2 || !strings.HasSuffix(hit.Lines[0].Text, "界Day 31") {
				t.Errorf("found %+v", hit.Lines)
			}
		}
	}
	for page := (queries.LedgerHits{}); page.Searched == 0 || page.Next != ""; calls++ {
		var err error
		page, err = w.Queries.SearchLedgers(t.Context(), queries.LedgerFilter{Text: "Created", After: page.Next})
		w.must(err)
		entries += len(page.Entries)
	}
	if hits != 2 || entries != 122 || calls != 6 {
		t.Errorf("found %d logs and %d entries in %d calls", hits, entries, calls)
	}
}
