package export_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/files/filestest"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/export"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func folder(t *testing.T, site *stepstest.Site) filestest.Place {
	return filestest.Place{T: t, Location: disk.New(site.Folder)}
}

// job is an attempt at an export on a day of November 2026.
func job(t *testing.T, definition, day string, attempt int) jobs.Job {
	t.Helper()
	j := stepstest.Job(t, "export: "+definition, nil, nil)
	j.ID.Cycle = "2026-11-" + day
	macros, err := j.Project.Macros(j.ID.Group, j.ID.Name, j.ID.Cycle, nil)
	if err != nil {
		t.Fatal(err)
	}
	j.Macros, j.UndoMacros, j.Attempt = macros, macros, attempt
	return j
}

func succeeds(t *testing.T, site steps.Site, j jobs.Job) jobs.Result {
	t.Helper()
	result, err := export.Run(t.Context(), site, j)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func fails(t *testing.T, site steps.Site, j jobs.Job, want string) {
	t.Helper()
	if _, err := export.Run(t.Context(), site, j); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// elsewhere is a site whose files are in another location.
type elsewhere struct {
	*stepstest.Site
	location files.Location
}

func (s elsewhere) Location(context.Context, string) (files.Location, error) { return s.location, nil }

// stuck is a location in which nothing can be published.
type stuck struct{ files.Location }

func (stuck) Rename(context.Context, string, string) error { return errors.New("stuck") }
