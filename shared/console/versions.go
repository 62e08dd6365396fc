package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/warehouse"
)

const versionsPerPage = 50

// numbered is a version with its place in the history, which counts from 1. The ID alone may come twice.
type numbered struct {
	engine.Version
	Number int
}

func versionsPage(v *visit) error {
	all, err := api.ListVersions.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	var view struct {
		Versions      []numbered
		Newest, Older int
	}
	view.Newest = len(all)
	first := 0
	if before := v.number("before"); before > 0 {
		first = max(len(all)-before+1, 0)
	}
	for i := first; i < min(first+versionsPerPage, len(all)); i++ {
		view.Versions = append(view.Versions, numbered{all[i], len(all) - i})
	}
	if first+versionsPerPage < len(all) {
		view.Older = len(all) - first - versionsPerPage + 1
	}
	return v.show("versions", "Versions", view)
}

func versionPage(v *visit) error {
	all, err := api.ListVersions.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	id, i := v.r.PathValue("version"), len(all)-v.number("number")
	if i < 0 || i >= len(all) || all[i].Version != id {
		i = slices.IndexFunc(all, func(known engine.Version) bool { return known.Version == id })
	}
	if i < 0 {
		return client.Refuse(http.StatusNotFound, "There is no version %s.", id)
	}
	changes, err := api.CompareVersions.Call(v.ctx, v.api, api.VersionComparison{From: all[i].Previous, Version: id})
	if err != nil {
		return err
	}
	return v.show("version", "Version "+id, struct {
		Version engine.Version
		Diffs   []fileDiff
	}{all[i], diffsOf(changes)})
}

// fileDiff is a change laid out for the "diffs" template.
type fileDiff struct {
	File, Fate     string
	Added, Removed int
	Hunks          [][]diffLine
}

// diffLine has no number on the side that lacks it.
type diffLine struct {
	Before, After int
	Text          string
}

func diffsOf(changes []engine.FileChange) (diffs []fileDiff) {
	for _, change := range changes {
		diff, before := fileDiff{File: change.File}, warehouse.Text(change.Before)
		if change.Before == nil {
			diff.Fate = "new"
		} else if change.After == nil {
			diff.Fate = "no longer used"
		}
		unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, warehouse.Text(change.After)), 3) // the edits fit
		for _, hunk := range unified.Hunks {
			var lines []diffLine
			from := max(hunk.FromLine, 1)
			to := from + diff.Added - diff.Removed
			for _, line := range hunk.Lines {
				shown := diffLine{from, to, strings.TrimSuffix(line.Content, "\n")}
				switch line.Kind {
				case udiff.Insert:
					shown.Before, to, diff.Added = 0, to+1, diff.Added+1
				case udiff.Delete:
					shown.After, from, diff.Removed = 0, from+1, diff.Removed+1
				default:
					from, to = from+1, to+1
				}
				lines = append(lines, shown)
			}
			diff.Hunks = append(diff.Hunks, lines)
		}
		diffs = append(diffs, diff)
	}
	return diffs
}
