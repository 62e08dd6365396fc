package attempts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
)

// watchRunning raises, once each, the alerts that cannot wait for a running attempt to end.
func watchRunning(w *state.Work, c *state.Change) (entries []ledger.Entry) {
	raise := func(kind spec.AlertKind, what string) {
		if !slices.Contains(w.Record.Alerted, kind) && !w.Record.Unconfirmed {
			w.Record.Alerted = append(w.Record.Alerted, kind)
			entries = append(entries, outbox.AddAboutAttempt(w, c, kind, what))
		}
	}
	limit := time.Duration(w.Definition.StallAfter)
	if limit > 0 && state.Now().Sub(w.Record.Lease.LastActive) > limit {
		raise(spec.AlertStalled, fmt.Sprintf("is stalled: it has shown no output or progress for %s", limit))
	}
	if breach := overlong(w); breach != "" {
		raise(spec.AlertMonitor, breach)
	}
	return entries
}

// overlong words the breach of a monitor's duration. It is empty if there is none.
func overlong(w *state.Work) string {
	monitor := w.Definition.Monitor
	took := state.Now().Sub(w.Record.Latest.Started)
	if monitor == nil || monitor.Duration == 0 || took <= time.Duration(monitor.Duration) {
		return ""
	}
	return fmt.Sprintf("has taken longer than %s", time.Duration(monitor.Duration))
}

// breaches lists the limits of its monitor that an ended attempt went past.
func breaches(ctx context.Context, records *state.Store, w *state.Work, end ending) (found []string) {
	monitor := w.Definition.Monitor
	if monitor == nil || w.Record.Latest.Rollback || w.Record.Unconfirmed {
		return nil
	}
	if breach := overlong(w); breach != "" {
		// A heartbeat may have raised this alert already.
		current, err := records.ReadStep(ctx, w.ID)
		if err != nil || !slices.Contains(current.Alerted, spec.AlertMonitor) {
			found = append(found, breach)
		}
	}
	rows := end.result.Changed
	if counts := end.result.Rows; counts != nil {
		rows = &counts.Loaded
		if monitor.MaxRejects != nil && counts.Rejected > int64(*monitor.MaxRejects) {
			breach := fmt.Sprintf("rejected %d rows, over max_rejects of %d", counts.Rejected, *monitor.MaxRejects)
			found = append(found, breach)
		}
	}
	switch {
	case rows == nil || end.status != state.Succeeded:
	case monitor.MinRows != nil && *rows < int64(*monitor.MinRows):
		found = append(found, fmt.Sprintf("wrote %d rows, under min_rows of %d", *rows, *monitor.MinRows))
	case monitor.MaxRows != nil && *rows > int64(*monitor.MaxRows):
		found = append(found, fmt.Sprintf("wrote %d rows, over max_rows of %d", *rows, *monitor.MaxRows))
	}
	if monitor.Log != "" && logs.Matches(ctx, records.Blobs, w.ID, w.Record.Latest.Number, monitor.Log) {
		found = append(found, "logged a line that matches "+monitor.Log)
	}
	return found
}
