package reports

import (
	"context"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/weir-etl/weir/shared/engine/definitions"
)

// compareVersion adds one version to the report, with the later changes of its folder, if they bear on the period.
func (s *sitting) compareVersion(ctx context.Context) error {
	version := s.Versions[s.Done]
	s.Done++
	if s.bearsOnPeriod(version.At) {
		files, err := s.library.Difference(ctx, version.Previous, version.Version)
		if err != nil {
			return err
		}
		s.found.Changes = append(s.found.Changes, Change{
			Version: version.Version, Previous: version.Previous, At: version.At, Author: version.Author,
			Edited: version.Edited, Note: version.Note, Checkout: version.Checkout, Files: differences(files),
		})
	}
	for _, moved := range version.Later {
		if s.bearsOnPeriod(moved.At) {
			s.found.Changes = append(s.found.Changes, Change{
				Version: version.Version, Previous: version.Version, At: moved.At, Author: moved.Author,
				Checkout: moved.Checkout,
			})
		}
	}
	return nil
}

// bearsOnPeriod tells whether a time is in the period, or after it while its runs were still being worked on.
func (d *draft) bearsOnPeriod(at time.Time) bool {
	return !at.Before(d.Cover.Period.Begins) && at.Before(d.Through)
}

func differences(files []definitions.FileChange) (all []FileChange) {
	side := func(name string, text *string) (string, string) {
		if text == nil {
			return "/dev/null", ""
		}
		return name, *text
	}
	for _, file := range files {
		oldName, before := side(file.File, file.Before)
		newName, after := side(file.File, file.After)
		all = append(all, FileChange{File: file.File, Difference: udiff.Unified(oldName, newName, before, after)})
	}
	return all
}
