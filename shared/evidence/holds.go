package evidence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/jobs"
)

// Fate is what has become of a step's held rows. It is empty for a step whose rows wait for no audit.
type Fate string

// The fates.
const (
	Held      Fate = "held"
	Published Fate = "published"
	Discarded Fate = "discarded"
)

// FateOf tells what has become of held rows. The hold is nil for a step that is not held.
func FateOf(hold *jobs.Hold) Fate {
	switch {
	case hold == nil:
		return ""
	case !hold.Published.IsZero():
		return Published
	case !hold.Discarded.IsZero():
		return Discarded
	}
	return Held
}

// Publisher names the audit that publishes held rows.
func Publisher(hold *jobs.Hold) string { return hold.By[len(hold.By)-1] }

// DescribeHold says what rows wait for, or when they were published or discarded.
func DescribeHold(hold *jobs.Hold, clock func(time.Time) string) string {
	switch FateOf(hold) {
	case Published:
		return "published by " + Publisher(hold) + " at " + clock(hold.Published)
	case Discarded:
		return "discarded at " + clock(hold.Discarded)
	}
	return HeldUntil(hold.By)
}

// HeldUntil says which audits rows wait for.
func HeldUntil(audits []string) string {
	if len(audits) == 1 {
		return "held until " + audits[0] + " passes"
	}
	return "held until " + NameSome(audits) + " pass"
}

// NameSome joins names. It gives only the first few of a long list, and counts the rest.
func NameSome(names []string) string {
	const most = 6
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// Batch is the steps whose rows wait for the same audits.
type Batch struct {
	Steps  []string
	Audits []string
}

// Batches are in the order of their first steps.
type Batches []Batch

// With adds a step that is held by some audits.
func (all Batches) With(step string, audits []string) Batches {
	i := slices.IndexFunc(all, func(b Batch) bool { return slices.Equal(b.Audits, audits) })
	if i < 0 {
		return append(all, Batch{[]string{step}, audits})
	}
	all[i].Steps = append(all[i].Steps, step)
	return all
}

// StillHeld lists the steps of a run whose rows are neither published nor discarded.
func StillHeld(run []queries.StepStatus) (all Batches) {
	for _, step := range run {
		if FateOf(step.Held) == Held {
			all = all.With(step.Name, step.Held.By)
		}
	}
	return all
}

// String says in a sentence what the rows wait for.
func (b Batch) String() string {
	return "The rows of " + NameSome(b.Steps) + " are " + HeldUntil(b.Audits) + "."
}
