package export

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// names are those of an export's files, with their macros expanded.
type names struct {
	// before and after stand around a part's number, if the name has one.
	before, after string
	numbered      bool
	manifest      string
}

func namesOf(to ExportTarget, macros calendar.Macros) (n names, err error) {
	around := to.AroundPart()
	for i := range around {
		if around[i], err = macros.Path(around[i]); err != nil {
			return n, fmt.Errorf("to.file: %w", err)
		}
	}
	n.before, n.numbered = around[0], len(around) > 1
	if n.numbered {
		n.after = around[1]
	}
	if n.manifest, err = macros.Path(to.Manifest); err != nil {
		return n, fmt.Errorf("to.manifest: %w", err)
	}
	return n, nil
}

func (n names) part(number int) string {
	if !n.numbered {
		return n.before
	}
	return fmt.Sprintf("%s%04d%s", n.before, number, n.after)
}

func (n names) String() string {
	if !n.numbered {
		return n.before
	}
	return n.before + "*" + n.after
}

// sharesNames tells whether the previous or the next cycle writes to the same file as a job's.
func (e *export) sharesNames(job jobs.Job) bool {
	macros := job.Macros
	own, _ := namesOf(e.To, macros) // a name that cannot be made is reported where it is used
	return slices.ContainsFunc([]calendar.Cycle{
		macros.Calendar.Previous(macros.Cycle), macros.Calendar.Next(macros.Cycle),
	}, func(cycle calendar.Cycle) bool {
		macros.Cycle, macros.Run = cycle, macros.Group+"/"+cycle.Name
		other, _ := namesOf(e.To, macros)
		return other.part(1) == own.part(1)
	})
}

// withdraw removes the manifest, and then the parts after the first few.
func (e *export) withdraw(ctx context.Context, n names, keep int) error {
	if n.manifest != "" {
		if err := e.location.Remove(ctx, n.manifest); err != nil {
			return err
		}
	}
	if !n.numbered {
		if keep > 0 {
			return nil
		}
		return e.location.Remove(ctx, n.before)
	}
	found, err := e.location.Glob(ctx, files.Escape(n.before)+"[01][0-9][0-9][0-9]"+files.Escape(n.after))
	if err != nil {
		return err
	}
	for _, name := range found {
		if base := path.Base(name); base > path.Base(n.part(keep)) && base <= path.Base(n.part(maxParts)) {
			e.logf("Removing %s, which an earlier attempt wrote.", name)
			if err := e.location.Remove(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// publish gives the drafts their names. It removes the manifest first and writes it last, so that none vouches for a
// mixture of old and new files.
func (e *export) publish(ctx context.Context) error {
	undone := steps.ForUndo(e.job)
	if old, err := namesOf(e.To, undone.Macros); err == nil && e.job.Undo && old != e.names && !e.sharesNames(undone) {
		if err := e.withdraw(ctx, old, 0); err != nil {
			return err
		}
	}
	if err := e.withdraw(ctx, e.names, len(e.parts)); err != nil {
		return err
	}
	manifest := control.Manifest{Format: control.Format}
	for _, p := range e.parts {
		if err := e.location.Rename(ctx, p.draft, p.name); err != nil {
			return err
		}
		e.logf("Wrote %s: %s, %s.", p.name, steps.Count(p.rows, "row"), steps.Count(p.size, "byte"))
		listed, err := filepath.Rel(path.Dir(e.names.manifest), p.name)
		if err != nil {
			listed = path.Base(p.name)
		}
		manifest.Files = append(manifest.Files, control.Totals{
			File: filepath.ToSlash(listed), Rows: p.rows, Bytes: p.size, SHA256: p.sha256, Sums: e.sums(p),
		})
	}
	if e.names.manifest == "" {
		return nil
	}
	encoded, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	return files.Retry(ctx, func() error {
		return e.location.Put(ctx, e.names.manifest, bytes.NewReader(append(encoded, '\n')))
	})
}

// rollBack removes the step's files, unless they may be another cycle's by now.
func (e *export) rollBack(ctx context.Context, result jobs.Result) (jobs.Result, error) {
	undone := steps.ForUndo(e.job)
	old, err := namesOf(e.To, undone.Macros)
	switch {
	case err != nil:
	case e.sharesNames(undone):
		result.Summary = "left " + old.String() + ", which other cycles write too"
	case e.Incremental != nil:
		result.Summary = "removed " + old.String() + ", and moved the watermark back"
		err = newHistory(e.db, e.job).retreat(ctx, func() error { return e.withdraw(ctx, old, 0) })
	default:
		result.Summary = "removed " + old.String()
		err = e.withdraw(ctx, old, 0)
	}
	result.Undone = err == nil
	if err != nil {
		result.Summary = ""
	}
	return result, err
}
