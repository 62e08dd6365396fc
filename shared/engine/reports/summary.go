package reports

import (
	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/jobs"
)

// Summary counts a report's contents.
type Summary struct {
	Cycles Tally `json:"cycles"`
	// Groups are in order of name, and Exceptions the worst first.
	Groups     []GroupTally `json:"groups"`
	Exceptions []KindCount  `json:"exceptions"`
	Changes    int          `json:"changes"`
	Files      int          `json:"files"`
	Data       DataCheck    `json:"data"`
}

// Tally counts cycles. Each that was Due is Done, Missing, Unfinished, or else Withdrawn: skipped, rolled back or
// deleted. One whose record is damaged counts as unfinished.
type Tally struct {
	Due        int `json:"due"`
	Done       int `json:"done"`
	Missing    int `json:"missing"`
	Unfinished int `json:"unfinished"`
	Withdrawn  int `json:"withdrawn"`
	Sealed     int `json:"sealed"`
}

func (t *Tally) count(cycle Cycle) {
	t.Due++
	switch cycle.Outcome {
	case Done:
		t.Done++
	case Missing:
		t.Missing++
	case Unfinished, Damaged:
		t.Unfinished++
	case Skipped, RolledBack, Deleted:
		t.Withdrawn++
	}
	if cycle.Sealed {
		t.Sealed++
	}
}

// GroupTally counts one group's cycles.
type GroupTally struct {
	Group string `json:"group"`
	// Removed is set if the group is no longer defined.
	Removed bool `json:"removed,omitempty"`
	Tally
}

// KindCount counts the exceptions of one kind, and those of them that still stand.
type KindCount struct {
	Kind     exceptions.Kind `json:"kind"`
	Count    int             `json:"count"`
	Standing int             `json:"standing"`
}

// DataCheck is the result of comparing the slices with the warehouse.
type DataCheck struct {
	// Checked is false if the report was asked to leave that out.
	Checked bool `json:"checked"`
	Verdicts
}

// TableCheck is the same for one table. The table is empty for work that left no digest.
type TableCheck struct {
	Connection string `json:"connection,omitempty"`
	Table      string `json:"table,omitempty"`
	Verdicts
}

// Verdicts counts slices by what has become of them.
type Verdicts struct {
	Unchanged    int `json:"unchanged"`
	ChangedByRun int `json:"changed_by_run"`
	Altered      int `json:"altered"`
	Uncovered    int `json:"uncovered"`
}

func verdictsOf(status jobs.DataStatus) Verdicts {
	switch status {
	case jobs.DataUnchanged:
		return Verdicts{Unchanged: 1}
	case jobs.DataChangedByRun:
		return Verdicts{ChangedByRun: 1}
	case jobs.DataAltered:
		return Verdicts{Altered: 1}
	}
	return Verdicts{Uncovered: 1}
}

func (v *Verdicts) add(more Verdicts) {
	v.Unchanged += more.Unchanged
	v.ChangedByRun += more.ChangedByRun
	v.Altered += more.Altered
	v.Uncovered += more.Uncovered
}

// Tampered tells whether anything but Weir has changed published rows, or the record of a run.
func (s Summary) Tampered() bool {
	return s.Data.Altered > 0 || len(s.Exceptions) > 0 && s.Exceptions[0].Kind == exceptions.Damaged
}

// summarise counts contents that are in their order.
func (d *draft) summarise(contents Contents) Summary {
	s := Summary{Groups: []GroupTally{}, Exceptions: []KindCount{}}
	for _, change := range contents.Changes {
		// A project's first version changes nothing.
		if change.Previous != "" {
			s.Changes++
		}
	}
	for _, cycle := range contents.Cycles {
		if len(s.Groups) == 0 || s.Groups[len(s.Groups)-1].Group != cycle.Group {
			s.Groups = append(s.Groups, GroupTally{Group: cycle.Group, Removed: d.Timetables[cycle.Group].removed()})
		}
		s.Groups[len(s.Groups)-1].count(cycle)
		s.Cycles.count(cycle)
	}
	for _, exception := range contents.Exceptions {
		if len(s.Exceptions) == 0 || s.Exceptions[len(s.Exceptions)-1].Kind != exception.Kind {
			s.Exceptions = append(s.Exceptions, KindCount{Kind: exception.Kind})
		}
		kind := &s.Exceptions[len(s.Exceptions)-1]
		kind.Count++
		if exception.Stands {
			kind.Standing++
		}
	}
	for _, load := range contents.Loads {
		s.Files += len(load.Inputs)
	}
	s.Data.Checked = !d.Request.NoData
	for _, table := range contents.Tables {
		s.Data.add(table.Verdicts)
	}
	return s
}
