package engine_test

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// contested is a store in which the first creation of a run meets a conflict.
type contested struct {
	store.Store
	met bool
}

func (c *contested) Commit(ctx context.Context, writes ...store.Write) error {
	creates := func(write store.Write) bool { return bytes.Contains(write.Value, []byte(`"event":"created"`)) }
	if !c.met && slices.ContainsFunc(writes, creates) {
		c.met = true
		return store.ErrConflict
	}
	return c.Store.Commit(ctx, writes...)
}

func TestAStartThatMeetsAConflictGivesEachNoticeOnce(t *testing.T) {
	file := func(name, content string) jobs.Input {
		return jobs.Input{File: "in/" + name, Stamp: content, Size: int64(len(content))}
	}
	for name, content := range map[string]string{"grown": "hab", "different": "hb"} {
		t.Run(name, func(t *testing.T) {
			w := setUp(t, "[{name: a, load: {from: {file: 'in/*'}, to: {connection: dw, table: calls}}}], "+
				"schedule: {watch: {file: 'in/*'}}")
			w.files = []jobs.Input{file("20261130", "ha")}
			w.run("g", "2026-11-30T10:00", nil)
			w.drain()

			w.files = []jobs.Input{file("20261130", content), file("new", "hc")}
			records := &contested{Store: w.store}
			w.options.Store = records
			w.Engine = engine.New(w.options)
			started, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: "2026-11-30T10:01"})
			if err != nil || !records.met || len(started.Notices) != 1 {
				t.Errorf("after a conflict (%t), the notices are %q: %v", records.met, started.Notices, err)
			}
		})
	}
}
