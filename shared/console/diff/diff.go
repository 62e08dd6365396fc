// Package diff lays out the changes to a project's files, line by line.
package diff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/warehouse"
)

// File is a change laid out for the "diffs" template.
type File struct {
	File, Fate     string
	Added, Removed int
	Hunks          [][]Line
}

// Line is a line of a difference. Its number is zero on the side that lacks it.
type Line struct {
	Before, After int
	Text          string
}

// Of compares each file's text before a change with its text after.
func Of(changes []definitions.FileChange) (diffs []File) {
	for _, change := range changes {
		diff := File{File: change.File}
		before := warehouse.Text(change.Before)
		if change.Before == nil {
			diff.Fate = "new"
		} else if change.After == nil {
			diff.Fate = "no longer used"
		}
		unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, warehouse.Text(change.After)),
			3) // the edits fit
		for _, hunk := range unified.Hunks {
			var lines []Line
			from := max(hunk.FromLine, 1)
			to := from + diff.Added - diff.Removed
			for _, line := range hunk.Lines {
				shown := Line{from, to, strings.TrimSuffix(line.Content, "\n")}
				switch line.Kind {
				case udiff.Insert:
					shown.Before = 0
					to++
					diff.Added++
				case udiff.Delete:
					shown.After = 0
					from++
					diff.Removed++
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
