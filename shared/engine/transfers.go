package engine

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/jobs"
)

func (e *Engine) readsBefore(ctx context.Context, w *claimed, connection string) (reads []jobs.Read, err error) {
	graph := w.version.graphs[w.id.Group]
	before := graph.before(w.id.Name)
	for _, step := range graph.steps {
		use := step.FilesRead()
		if use.Pattern == "" || use.Connection != connection || !before[step.Name] || step.Name == w.id.Name {
			continue
		}
		read := jobs.Read{Step: step.Name, Pattern: use.Pattern, Ready: use.Ready, Control: use.Control}
		id, record := w.id.Step(step.Name), &stepRecord{}
		macros, err := jobs.MacrosOf(w.version.Project, id, w.record.Latest.Params)
		if err := errors.Join(err, e.get(ctx, stepKey(id), record)); err != nil {
			return nil, err
		}
		macros.Attempt, macros.Version, macros.Env = record.Latest.Number, w.version.ID, w.version.Env
		for _, text := range []*string{&read.Pattern, &read.Ready, &read.Control} {
			if *text, err = macros.Path(*text); err != nil {
				return nil, err
			}
		}
		if record.Latest.Status == Succeeded && !record.Latest.Rollback {
			read.Files = record.Latest.Inputs
		}
		reads = append(reads, read)
	}
	return reads, nil
}

func (e *Engine) delivered(ctx context.Context, w *claimed) (*jobs.Result, error) {
	for number := w.record.Latest.Number - 1; number > 0; number-- {
		item, err := e.options.Store.Get(ctx, attemptKey(w.id, number))
		if err != nil || item.Value == nil {
			return nil, err
		}
		var attempt Attempt
		if err := decode(item, &attempt); err != nil {
			return nil, err
		}
		if attempt.Status != Succeeded || attempt.Rollback {
			continue
		}
		then, err := e.version(ctx, attempt.Version)
		if err != nil {
			return nil, err
		}
		step := then.graphs[w.id.Group].byName[w.id.Name]
		if step == nil || !step.OnlyCopiesFiles() {
			return nil, nil
		}
		return &attempt.Result, nil
	}
	return nil, nil
}
