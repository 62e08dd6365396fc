// Package adoption makes a group the writer of rows that another environment, group or state has published.
package adoption

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Warehouse knows who writes each step's rows.
type Warehouse interface {
	// Claims says who else has published the rows that a job would write. It changes nothing.
	Claims(ctx context.Context, job jobs.Job) (jobs.Claims, error)
	// TakeOver makes the job's step the owner of those claims.
	TakeOver(ctx context.Context, job jobs.Job, taken []jobs.Claim) error
}

// Adopter lets a group take over the rows of other writers, in the state and in the warehouse.
type Adopter struct {
	records   *state.Store
	warehouse Warehouse
}

// New returns an adopter that works on a store, and on the warehouse that its steps write to.
func New(records *state.Store, warehouse Warehouse) *Adopter {
	return &Adopter{records: records, warehouse: warehouse}
}

// AdoptRequest makes a group the writer of rows that another published.
type AdoptRequest struct {
	Step    string `json:"step,omitempty" maxLength:"200" doc:"The step that from is for."`
	From    string `json:"from,omitempty" maxLength:"800" doc:"The writer that the step carries on from, as PROJECT/ENV/GROUP/STEP. Default: Weir finds it."`
	Note    string `json:"note,omitempty" maxLength:"4000"`
	DryRun  bool   `json:"dry_run,omitempty"`
	Version string `json:"version,omitempty" doc:"For a dry run: the version that the last dry run of an apply gave."`
}

// Adopted is what an adoption takes over. It has no steps if there is nothing to take.
type Adopted struct {
	Group  string        `json:"group"`
	DryRun bool          `json:"dry_run,omitempty"`
	Steps  []AdoptedStep `json:"steps"`
}

// AdoptedStep is one writer that a step takes the place of.
type AdoptedStep struct {
	Step   string   `json:"step"`
	From   string   `json:"from"`
	Tables []string `json:"tables,omitempty"`
	// Shared is set if that writer is another of the project's groups, which keeps its rows.
	Shared bool `json:"shared,omitempty"`
}

// Adopt has a group's steps carry on from the writers that stand in their way, which are then refused in turn.
func (a *Adopter) Adopt(ctx context.Context, actor ledger.Actor, group string, request AdoptRequest) (Adopted, error) {
	if request.DryRun && request.Version != "" {
		ctx = a.records.Supposing(ctx, request.Version)
	}
	adopted := Adopted{Group: group, DryRun: request.DryRun, Steps: []AdoptedStep{}}
	candidates, adoption, err := a.plan(ctx, group, request)
	if err != nil {
		return adopted, err
	}
	if err := a.checkUnsealed(ctx, candidates); err != nil {
		return adopted, err
	}
	forced := request.From != ""
	for _, c := range candidates {
		adopted.Steps = append(adopted.Steps, c.adoptedSteps(forced)...)
	}
	if request.DryRun || len(adopted.Steps) == 0 {
		return adopted, nil
	}
	// The state comes first. If the warehouse then fails, the steps are still refused, and nothing is doubled.
	entry := ledger.Entry{Actor: actor, Event: "adopted", Detail: adopted.detail(), Note: request.Note}
	if err := a.storeAdoption(ctx, group, adoption, entry); err != nil {
		return adopted, err
	}
	return adopted, a.takeOver(ctx, candidates, forced)
}

// detail is the ledger's account of an adoption.
func (a Adopted) detail() string {
	var steps []string
	for _, step := range a.Steps {
		steps = append(steps, step.Step+" from "+step.From)
	}
	return a.Group + ": " + lists.Few(steps)
}

// plan decides under which name each step is to write, and returns the steps concerned with the claims that they meet.
// It changes nothing.
func (a *Adopter) plan(ctx context.Context, group string, request AdoptRequest) ([]*candidate, jobs.Adoption, error) {
	candidates, adoption, err := a.candidates(ctx, group)
	if err != nil {
		return nil, adoption, err
	}
	if request.Step == "" && request.From == "" {
		if err := a.findClaims(ctx, candidates); err != nil {
			return nil, adoption, err
		}
		chooseWriters(adoption, candidates)
	} else {
		candidates, err = forceWriter(adoption, candidates, request)
		if err != nil {
			return nil, adoption, err
		}
	}
	// Under their new names, the steps may meet further claims.
	return candidates, adoption, a.findClaims(ctx, candidates)
}

// candidates describes the group's steps as its latest run would have them, with the adoption that the group has so
// far. Every job shares that adoption's Steps, so a name that is added there changes the job's Writer.
func (a *Adopter) candidates(ctx context.Context, name string) ([]*candidate, jobs.Adoption, error) {
	head, newest, err := a.records.Newest(ctx)
	if err != nil {
		return nil, jobs.Adoption{}, err
	}
	group, err := newest.Group(name)
	if err != nil {
		return nil, jobs.Adoption{}, err
	}
	adoption := jobs.Adoption{At: state.Now(), Steps: map[string]jobs.Writer{}}
	maps.Copy(adoption.Steps, head.Adopted[name].Steps)
	cycle, err := newest.Cycle(name, "")
	if err != nil {
		return nil, adoption, err
	}
	// A parameter may be part of a table's name.
	params, err := a.latestParams(ctx, name, group)
	if err != nil {
		return nil, adoption, err
	}
	var candidates []*candidate
	for _, step := range group.Steps {
		assignment := jobs.Assignment{
			ID:       jobs.RunID{Group: name, Cycle: cycle.Name}.Step(step.Name),
			Project:  newest.Project,
			Version:  newest.ID,
			Env:      newest.Env,
			State:    head.State,
			Params:   params,
			Attempt:  1,
			Adoption: adoption,
			Groups:   slices.Collect(maps.Keys(newest.Project.Groups)),
		}
		job, err := assignment.Job()
		if err != nil {
			return nil, adoption, refusal.Invalidf("%s", err)
		}
		candidates = append(candidates, &candidate{job: job})
	}
	return candidates, adoption, nil
}

// latestParams gives each parameter that a group declares the value that it had in the latest run, or else a sample.
func (a *Adopter) latestParams(ctx context.Context, name string, group *spec.Group) (map[string]string, error) {
	params := group.SampleParams()
	latest := store.Query{Partition: state.GroupPartition(name), Descending: true, Limit: 1}
	runs, err := state.List[state.RunSummary](ctx, a.records, latest)
	if err != nil || len(runs) == 0 {
		return params, err
	}
	run, err := a.records.ReadRun(ctx, runs[0].ID)
	if err != nil {
		return nil, err
	}
	maps.Copy(params, run.Params)
	maps.DeleteFunc(params, func(param, _ string) bool {
		_, declared := group.Params[param]
		return !declared
	})
	return params, nil
}

// findClaims asks the warehouse who else has written each step's rows. It passes over a worker's steps, whose database
// the API may not reach. They take over when they next run.
func (a *Adopter) findClaims(ctx context.Context, candidates []*candidate) error {
	for _, c := range candidates {
		if c.runsOnWorker() {
			continue
		}
		claims, err := a.warehouse.Claims(ctx, c.job)
		if err != nil {
			return refusal.Conflictf("nothing was adopted: %s: %s", c.job.ID.Name, err)
		}
		c.Claims = claims
	}
	return nil
}

// takeOver makes each step the owner, in the warehouse, of the claims that it replaces.
func (a *Adopter) takeOver(ctx context.Context, candidates []*candidate, forced bool) error {
	for _, c := range candidates {
		if c.runsOnWorker() || len(c.Rivals) == 0 && !forced {
			continue
		}
		taken := slices.DeleteFunc(slices.Clone(c.Rivals), func(rival jobs.Claim) bool { return !c.replaces(rival) })
		if err := a.warehouse.TakeOver(ctx, c.job, taken); err != nil {
			return refusal.Conflictf("%s has not taken over, so adopt again: %s", c.job.ID.Name, err)
		}
	}
	return nil
}

func (a *Adopter) storeAdoption(ctx context.Context, group string, adoption jobs.Adoption, entry ledger.Entry) error {
	return state.RetryConflicts(func() error {
		head, err := a.records.Head(ctx)
		if err != nil {
			return err
		}
		if head.Adopted == nil {
			head.Adopted = map[string]jobs.Adoption{}
		}
		head.Adopted[group] = adoption
		var c state.Change
		c.PutHead(head, entry)
		return a.records.Commit(ctx, &c)
	})
}
