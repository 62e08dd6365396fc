package jobs

import (
	"cmp"
	"maps"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
)

// Assignment is a job in a form that can be sent to a worker.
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

	File     string  `json:"file,omitempty"`
	Arrivals []Input `json:"arrivals,omitempty"`

	Reads     []Read  `json:"reads,omitempty"`
	Delivered *Result `json:"delivered,omitempty"`

	HeldBy  []string     `json:"held_by,omitempty"`
	Held    []Assignment `json:"held,omitempty"`
	Discard bool         `json:"discard,omitempty"`

	// Those of TakeBack have no Project if it is the same as this one's.
	TakeBack []Assignment `json:"take_back,omitempty"`
	OnlyOnce bool         `json:"only_once,omitempty"`

	Hidden    []string  `json:"hidden,omitempty"`
	Unchecked bool      `json:"unchecked,omitempty"`
	Previous  *Baseline `json:"previous,omitempty"`
	LastYear  *Baseline `json:"last_year,omitempty"`
	Gated     bool      `json:"gated,omitempty"`
	Approved  string    `json:"approved,omitempty"`
}

// Job unpacks the assignment.
func (a Assignment) Job() (Job, error) {
	job := Job{
		ID: a.ID, Attempt: a.Attempt, FirstAttempt: a.FirstAttempt, Undo: a.Undo, Rollback: a.Rollback, State: a.State,
		Project: a.Project, Step: a.Project.Groups[a.ID.Group].Step(a.ID.Name), Checkpoint: a.Checkpoint,
		Adoption: a.Adoption, Groups: a.Groups,
		Previous: a.Previous, LastYear: a.LastYear, Gated: a.Gated, Approved: a.Approved,
		Started: time.Now().UTC().Truncate(time.Microsecond).Add(-a.Elapsed), File: a.File, Arrivals: a.Arrivals, Reads: a.Reads, Delivered: a.Delivered,
		HeldBy: a.HeldBy, Discard: a.Discard, Hidden: a.Hidden, Unchecked: a.Unchecked, OnlyOnce: a.OnlyOnce,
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
	job.Macros.Attempt, job.Macros.Version, job.Macros.Env = a.Attempt, a.Version, a.Env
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
