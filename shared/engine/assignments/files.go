package assignments

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// prepareFiles tells a step that moves or copies files what has been done with them before.
func prepareFiles(ctx context.Context, records *state.Store, w *state.Work, a *jobs.Assignment) (err error) {
	if connection, removes := w.Definition.RemovesFiles(); removes {
		a.Reads, err = readsBefore(ctx, records, w, connection)
	} else if w.Definition.OnlyCopiesFiles() {
		a.Delivered, err = delivered(ctx, records, w)
	}
	return err
}

// readsBefore lists the files that earlier steps have read from a connection, so that no unread one is taken away.
func readsBefore(
	ctx context.Context, records *state.Store, w *state.Work, connection string,
) (reads []jobs.Read, err error) {
	graph := w.Version.Graph(w.ID.Group)
	before := graph.Before(w.ID.Name)
	for _, step := range graph.Steps {
		use := step.FilesRead()
		if use.Pattern == "" || use.Connection != connection || !before[step.Name] || step.Name == w.ID.Name {
			continue
		}
		read := jobs.Read{Step: step.Name, Pattern: use.Pattern, Ready: use.Ready, Control: use.Control}
		id := w.ID.Step(step.Name)
		record, err := records.ReadStep(ctx, id)
		if err != nil {
			return nil, err
		}
		macros, err := jobs.MacrosOf(w.Version.Project, id, w.Record.Latest.Params)
		if err != nil {
			return nil, err
		}
		macros.Attempt = record.Latest.Number
		macros.Version = w.Version.ID
		macros.Env = w.Version.Env
		for _, text := range []*string{&read.Pattern, &read.Ready, &read.Control} {
			if *text, err = macros.Path(*text); err != nil {
				return nil, err
			}
		}
		if record.Latest.Status == state.Succeeded && !record.Latest.Rollback {
			read.Files = record.Latest.Inputs
		}
		reads = append(reads, read)
	}
	return reads, nil
}

// delivered returns the result of the last attempt to have copied the step's files, or nil if none has.
func delivered(ctx context.Context, records *state.Store, w *state.Work) (*jobs.Result, error) {
	for number := w.Record.Latest.Number - 1; number > 0; number-- {
		attempt, err := records.EarlierAttempt(ctx, w.ID, number)
		if err != nil || attempt.Number == 0 {
			return nil, err
		}
		if attempt.Status != state.Succeeded || attempt.Rollback {
			continue
		}
		then, err := records.Version(ctx, attempt.Version)
		if err != nil {
			return nil, err
		}
		step := then.Graph(w.ID.Group).Step(w.ID.Name)
		if step == nil || !step.OnlyCopiesFiles() {
			return nil, nil
		}
		return &attempt.Result, nil
	}
	return nil, nil
}
