package jobs

import (
	"cmp"
	"maps"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
)

// Assignment is a job in a form that can be sent to a worker. A field means what the one of that name in Job does.
type Assignment struct {
	Lease   string        `json:"lease"`
	ID      StepID        `json:"id"`
	Project *spec.Project `json:"project"`
	Version string        `json:"version"`
	Env     string        `json:"env"`
	State   string        `json:"state"`

	Adoption Adoption `json:"adoption,omitzero"`
	Groups   []string `json:"groups,omitempty"`

	Params       map[string]string         `json:"params,omitempty"`
	Attempt      int                       `json:"attempt"`
	FirstAttempt int                       `json:"first_attempt"`
	Undo         bool                      `json:"undo,omitempty"`
	UndoParams   map[string]calendar.Value `json:"undo_params,omitempty"`
	Rollback     bool                      `json:"rollback,omitempty"`
	// Elapsed is how much of its timeout the attempt has used before.
	Elapsed    time.Duration `json:"elapsed,omitempty"`
	Checkpoint []byte        `json:"checkpoint,omitempty"`

	File     string         `json:"file,omitempty"`
	Arrivals []Input        `json:"arrivals,omitempty"`
	Layouts  EarlierLayouts `json:"layouts,omitzero"`

	Reads     []Read  `json:"reads,omitempty"`
	Delivered *Result `json:"delivered,omitempty"`

	HeldBy  []string     `json:"held_by,omitempty"`
	Held    []Assignment `json:"held,omitempty"`
	Discard bool         `json:"discard,omitempty"`

	// An assignment in TakeBack has no Project if that is the same as this one's, which keeps the message small.
	TakeBack []Assignment `json:"take_back,omitempty"`
	OnlyOnce bool         `json:"only_once,omitempty"`

	Hidden    []string  `json:"hidden,omitempty"`
	Unchecked bool      `json:"unchecked,omitempty"`
	Previous  *Baseline `json:"previous,omitempty"`
	LastYear  *Baseline `json:"last_year,omitempty"`
	Gated     bool      `json:"gated,omitempty"`
	Approved  string    `json:"approved,omitempty"`

	FailedBefore map[string]string `json:"failed_before,omitempty"`
}

// Job unpacks the assignment, with the jobs that it holds and its macros. Supervise adds the ways to write output.
func (a Assignment) Job() (Job, error) {
	job := Job{
		ID:           a.ID,
		Attempt:      a.Attempt,
		FirstAttempt: a.FirstAttempt,
		Undo:         a.Undo,
		Rollback:     a.Rollback,
		OnlyOnce:     a.OnlyOnce,
		State:        a.State,
		Adoption:     a.Adoption,
		Groups:       a.Groups,

		Project: a.Project,
		Step:    a.Project.Groups[a.ID.Group].Step(a.ID.Name),

		Started:    time.Now().UTC().Truncate(time.Microsecond).Add(-a.Elapsed),
		Checkpoint: a.Checkpoint,
		File:       a.File,
		Arrivals:   a.Arrivals,
		Layouts:    a.Layouts,
		Reads:      a.Reads,
		Delivered:  a.Delivered,

		HeldBy:    a.HeldBy,
		Discard:   a.Discard,
		Unchecked: a.Unchecked,
		Previous:  a.Previous,
		LastYear:  a.LastYear,
		Hidden:    a.Hidden,
		Gated:     a.Gated,
		Approved:  a.Approved,

		FailedBefore: a.FailedBefore,
	}
	for _, assignment := range a.Held {
		held, err := assignment.Job()
		if err != nil {
			return job, err
		}
		job.Held = append(job.Held, held)
	}
	for _, assignment := range a.TakeBack {
		assignment.Project = cmp.Or(assignment.Project, a.Project)
		done, err := assignment.Job()
		if err != nil {
			return job, err
		}
		job.TakeBack = append(job.TakeBack, done)
	}
	var err error
	job.Macros, err = MacrosOf(a.Project, a.ID, a.Params)
	job.Macros.Attempt = a.Attempt
	job.Macros.Version = a.Version
	job.Macros.Env = a.Env

	// An undo sees the parameters of the attempt that it undoes, where those are known.
	job.UndoMacros = job.Macros
	job.UndoMacros.Params = map[string]calendar.Value{}
	maps.Copy(job.UndoMacros.Params, job.Macros.Params)
	maps.Copy(job.UndoMacros.Params, a.UndoParams)
	return job, err
}

// MacrosOf gives the macros of a step in a run with the given parameters.
func MacrosOf(project *spec.Project, id StepID, given map[string]string) (calendar.Macros, error) {
	params, err := project.Groups[id.Group].BindParams(given)
	if err != nil {
		return calendar.Macros{}, err
	}
	return project.Macros(id.Group, id.Name, id.Cycle, params)
}
