package export

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// fileSet is an export's files at their location. It publishes and removes them, and knows nothing of the source.
type fileSet struct {
	to       ExportTarget
	job      jobs.Job
	location files.Location
	names    names
	// parts are the files that this attempt has drafted.
	parts []*part
}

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
func (f *fileSet) sharesNames(job jobs.Job) bool {
	macros := job.Macros
	own, _ := namesOf(f.to, macros) // a name that cannot be made is reported where it is used
	return slices.ContainsFunc([]calendar.Cycle{
		macros.Calendar.Previous(macros.Cycle), macros.Calendar.Next(macros.Cycle),
	}, func(cycle calendar.Cycle) bool {
		macros.Cycle, macros.Run = cycle, macros.Group+"/"+cycle.Name
		other, _ := namesOf(f.to, macros)
		return other.part(1) == own.part(1)
	})
}

// withdraw removes the manifest, and then the parts after the first few.
func (f *fileSet) withdraw(ctx context.Context, n names, keep int) error {
	if n.manifest != "" {
		if err := f.location.Remove(ctx, n.manifest); err != nil {
			return err
		}
	}
	if !n.numbered {
		if keep > 0 {
			return nil
		}
		return f.location.Remove(ctx, n.before)
	}
	found, err := f.location.Glob(ctx, files.Escape(n.before)+"[01][0-9][0-9][0-9]"+files.Escape(n.after))
	if err != nil {
		return err
	}
	for _, name := range found {
		if base := path.Base(name); base > path.Base(n.part(keep)) && base <= path.Base(n.part(maxParts)) {
			fmt.Fprintf(f.job.Log, "Removing %s, which an earlier attempt wrote.\n", name)
			if err := f.location.Remove(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// publish gives the drafts their names. It removes the manifest first and writes it last, so that none vouches for a
// mixture of old and new files.
func (f *fileSet) publish(ctx context.Context, columns []*column) error {
	undone := steps.ForUndo(f.job)
	if old, err := namesOf(f.to, undone.Macros); err == nil && f.job.Undo && old != f.names && !f.sharesNames(undone) {
		if err := f.withdraw(ctx, old, 0); err != nil {
			return err
		}
	}
	if err := f.withdraw(ctx, f.names, len(f.parts)); err != nil {
		return err
	}
	manifest := control.Manifest{Format: control.Format}
	for _, p := range f.parts {
		if err := f.location.Rename(ctx, p.draft, p.name); err != nil {
			return err
		}
		fmt.Fprintf(f.job.Log, "Wrote %s: %s, %s.\n", p.name, steps.Count(p.rows, "row"), steps.Count(p.size, "byte"))
		listed, err := filepath.Rel(path.Dir(f.names.manifest), p.name)
		if err != nil {
			listed = path.Base(p.name)
		}
		manifest.Files = append(manifest.Files, control.Totals{
			File: filepath.ToSlash(listed), Rows: p.rows, Bytes: p.size, SHA256: p.sha256, Sums: sums(columns, p),
		})
	}
	if f.names.manifest == "" {
		return nil
	}
	encoded, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	return files.Retry(ctx, func() error {
		return f.location.Put(ctx, f.names.manifest, bytes.NewReader(append(encoded, '\n')))
	})
}

// discard removes the drafts, even if the step has been stopped. The next attempt sweeps up what it cannot.
func (f *fileSet) discard(ctx context.Context) {
	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	for _, p := range f.parts {
		if err := f.location.Remove(cleanup, p.draft); err != nil {
			break
		}
	}
	f.parts = nil
}
