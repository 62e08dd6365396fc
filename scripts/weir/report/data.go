package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
)

// Data prints the verdicts on a file's slices, which come table by table. Each table has a line, and so has each slice
// that needs a look.
func Data(out *screen.Screen, file string, verdicts []jobs.Verdict) {
	for rest := verdicts; len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].Connection == rest[0].Connection && rest[end].Table == rest[0].Table {
			end++
		}
		printTable(out, rest[:end])
		rest = rest[end:]
	}
	switch {
	case len(withStatus(verdicts, jobs.DataAltered)) > 0:
		out.Print(screen.Red, "The data is NOT as %s describes it. Slices: %s.", file, tally(verdicts))
	case len(withStatus(verdicts, jobs.DataUncovered)) == len(verdicts):
		out.Print(screen.Yellow, "The data was NOT verified: %s covers no rows that could be compared.", file)
	default:
		out.Print(screen.Green, "Nothing but Weir has changed the data that is covered. Slices: %s.", tally(verdicts))
	}
}

func printTable(out *screen.Screen, verdicts []jobs.Verdict) {
	uncovered := withStatus(verdicts, jobs.DataUncovered)
	if len(uncovered) < len(verdicts) {
		var runs []string
		for _, verdict := range verdicts {
			runs = append(runs, verdict.By...)
		}
		slices.Sort(runs)
		line := tally(verdicts)
		if len(runs) > 0 {
			line += " (" + lists.Some(slices.Compact(runs)) + ")"
		}
		out.Print(screen.Plain, "  %s:%s: %s", verdicts[0].Connection, verdicts[0].Table, line)
	}
	// What is not covered is much the same in every cycle of a group.
	shown := map[string]bool{}
	for _, verdict := range uncovered {
		group, _, _ := strings.Cut(verdict.Run, "/")
		if key := group + verdict.Slice + verdict.Detail; !shown[key] {
			shown[key] = true
			out.Print(screen.Yellow, "  %s  %s: not covered: %s", verdict.Run, verdict.Slice, verdict.Detail)
		}
	}
	for _, verdict := range withStatus(verdicts, jobs.DataAltered) {
		out.Print(screen.Red, "    %s  %s: %s", verdict.Run, verdict.Slice, verdict.Detail)
	}
}

func withStatus(verdicts []jobs.Verdict, status jobs.DataStatus) []jobs.Verdict {
	return slices.DeleteFunc(slices.Clone(verdicts), func(v jobs.Verdict) bool { return v.Status != status })
}

// tally counts verdicts, as in "2 unchanged, 1 not covered".
func tally(verdicts []jobs.Verdict) string {
	var counts []string
	for _, kind := range []struct {
		status jobs.DataStatus
		words  string
	}{
		{jobs.DataAltered, "changed by something else"}, {jobs.DataUnchanged, "unchanged"},
		{jobs.DataUncovered, "not covered"}, {jobs.DataChangedByRun, "changed only by later runs"},
	} {
		if count := len(withStatus(verdicts, kind.status)); count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", kind.words))
		}
	}
	return strings.Join(counts, ", ")
}
