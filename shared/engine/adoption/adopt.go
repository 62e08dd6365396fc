// Package adoption makes a group the writer of rows that another environment, group or state has published.
package adoption

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Warehouse knows who writes each step's rows.
type Warehouse interface {
	// Claims says who else has published the rows that a job would write. It changes nothing.
	Claims(ctx context.Context, job jobs.Job) (jobs.Claims, error)
	// TakeOver makes the job's step the owner of those claims.
	TakeOver(ctx context.Context, job jobs.Job, taken []jobs.Claim) error
}

// Adopter carries adoptions out.
type Adopter struct {
	records   *state.Store
	warehouse Warehouse
}

// New returns an adopter.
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

// candidate is one step of the group.
type candidate struct {
	job jobs.Job
	jobs.Claims
}

// replaces is false of another group that is still defined.
func (a *candidate) replaces(rival jobs.Claim) bool {
	return rival.Writer == a.job.Writer() || rival.Owner.Group == a.job.ID.Group || !slices.Contains(a.job.Groups, rival.Owner.Group)
}

// Adopt has a group's steps carry on from the writers that stand in their way, which are then refused in turn.
func (d *Adopter) Adopt(ctx context.Context, actor ledger.Actor, group string, request AdoptRequest) (Adopted, error) {
	if request.DryRun && request.Version != "" {
		ctx = d.records.Supposing(ctx, request.Version)
	}
	adopted := Adopted{Group: group, DryRun: request.DryRun, Steps: []AdoptedStep{}}
	adopters, adoption, err := d.adopters(ctx, group)
	if err != nil {
		return adopted, err
	}
	if request.Step == "" && request.From == "" {
		if err = d.findClaims(ctx, adopters); err == nil {
			chooseWriters(adoption, adopters)
		}
	} else {
		adopters, err = forceWriter(adoption, adopters, request)
	}
	// Under their new names, the steps may meet further claims.
	if err == nil {
		err = d.findClaims(ctx, adopters)
	}
	if err != nil {
		return adopted, err
	}
	var details []string
	for _, a := range adopters {
		for _, step := range a.account(request.From != "") {
			adopted.Steps, details = append(adopted.Steps, step), append(details, step.Step+" from "+step.From)
		}
	}
	if request.DryRun || len(adopted.Steps) == 0 {
		return adopted, nil
	}
	// The state comes first. If the warehouse then fails, the steps are still refused, and nothing is doubled.
	if err := d.storeAdoption(ctx, group, adoption, ledger.Entry{Actor: actor, Event: "adopted", Detail: group + ": " + lists.Few(details), Note: request.Note}); err != nil {
		return adopted, err
	}
	for _, a := range adopters {
		if a.job.Step.Host != "" || len(a.Rivals) == 0 && request.From == "" {
			continue
		}
		taken := slices.DeleteFunc(slices.Clone(a.Rivals), func(rival jobs.Claim) bool { return !a.replaces(rival) })
		if err := d.warehouse.TakeOver(ctx, a.job, taken); err != nil {
			return adopted, refusal.Conflictf("%s has not taken over, so adopt again: %s", a.job.ID.Name, err)
		}
	}
	return adopted, nil
}

func (a *candidate) account(forced bool) (steps []AdoptedStep) {
	job := a.job
	for _, rival := range a.Rivals {
		steps = append(steps, AdoptedStep{Step: job.ID.Name, From: rival.Describe(job.State), Tables: rival.Tables, Shared: !a.replaces(rival)})
	}
	if len(steps) == 0 && (forced || job.Step.Host != "" && job.Step.HasOneWriter()) {
		steps = append(steps, AdoptedStep{Step: job.ID.Name, From: "whoever writes as " + job.Writer().String() + ", when it next runs"})
	}
	return steps
}

// adopters describes the group's steps as its latest run would have them. Their jobs share the adoption's Steps.
func (d *Adopter) adopters(ctx context.Context, name string) ([]*candidate, jobs.Adoption, error) {
	head, newest, err := d.records.Newest(ctx)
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
	params := group.SampleParams()
	runs, err := state.List[state.RunSummary](ctx, d.records, store.Query{Partition: state.GroupPartition(name), Descending: true, Limit: 1})
	if err != nil {
		return nil, adoption, err
	}
	for _, run := range runs {
		record, err := d.records.ReadRun(ctx, run.ID)
		if err != nil {
			return nil, adoption, err
		}
		maps.Copy(params, record.Params)
		maps.DeleteFunc(params, func(name, _ string) bool { _, declared := group.Params[name]; return !declared })
	}
	var adopters []*candidate
	for _, step := range group.Steps {
		job, err := jobs.Assignment{
			ID: jobs.RunID{Group: name, Cycle: cycle.Name}.Step(step.Name), Project: newest.Project, Version: newest.ID, Env: newest.Env,
			State: head.State, Params: params, Attempt: 1, Adoption: adoption, Groups: slices.Collect(maps.Keys(newest.Project.Groups)),
		}.Job()
		if err != nil {
			return nil, adoption, refusal.Invalidf("%s", err)
		}
		adopters = append(adopters, &candidate{job: job})
	}
	return adopters, adoption, nil
}

// findClaims passes over a worker's steps, whose database the API may not reach. They take over when they next run.
func (d *Adopter) findClaims(ctx context.Context, adopters []*candidate) (err error) {
	for _, a := range adopters {
		if a.job.Step.Host != "" {
			continue
		}
		if a.Claims, err = d.warehouse.Claims(ctx, a.job); err != nil {
			return refusal.Conflictf("nothing was adopted: %s: %s", a.job.ID.Name, err)
		}
	}
	return nil
}

// chooseWriters gives each step that has published nothing the name of the writer whose rows it is to replace.
func chooseWriters(adoption jobs.Adoption, adopters []*candidate) {
	var former jobs.Writer
	// Namesakes are paired first, and then steps that have been renamed.
	for _, namesakes := range []bool{true, false} {
		for _, a := range adopters {
			at := slices.IndexFunc(a.Rivals, func(rival jobs.Claim) bool {
				inUse := slices.ContainsFunc(adopters, func(other *candidate) bool { return other.job.Writer() == rival.Writer })
				alike := rival.Loads == a.job.Step.FillsTable() && (!namesakes || rival.Owner.Step == a.job.ID.Name)
				return alike && !inUse && a.replaces(rival)
			})
			if !a.Known && at >= 0 {
				former = a.Rivals[at].Writer
				adoption.Steps[a.job.ID.Name], a.Known = former, true
			}
		}
	}
	// Steps that name no table, such as exports with their watermarks, follow the others, unless the group has a past of its own.
	hasPast := slices.ContainsFunc(adopters, func(a *candidate) bool { return a.Named && a.Known && a.job.Writer() == a.job.Self() })
	if hasPast || former == (jobs.Writer{}) {
		return
	}
	for _, a := range adopters {
		former.Step = a.job.ID.Name
		if !a.Named && !a.Known && (a.job.Step.Host == "" || !a.job.Step.HasOneWriter()) {
			adoption.Steps[a.job.ID.Name] = former
		}
	}
}

// forceWriter gives one step the name that was asked for, and returns that step alone.
func forceWriter(adoption jobs.Adoption, adopters []*candidate, request AdoptRequest) ([]*candidate, error) {
	if request.Step == "" || request.From == "" {
		return nil, refusal.Invalidf("a step and the writer that it carries on from go together")
	}
	writer, err := parseWriter(request.From)
	if err != nil {
		return nil, err
	}
	var named []*candidate
	for _, a := range adopters {
		if a.job.ID.Name == request.Step {
			named = append(named, a)
		} else if a.job.Writer() == writer {
			return nil, refusal.Conflictf("the step %s already writes as %s", a.job.ID.Name, writer)
		}
	}
	if named == nil {
		return nil, refusal.Invalidf("the group has no step %q", request.Step)
	}
	adoption.Steps[request.Step] = writer
	return named, nil
}

func (d *Adopter) storeAdoption(ctx context.Context, group string, adoption jobs.Adoption, entry ledger.Entry) error {
	return state.RetryConflicts(func() error {
		head, err := d.records.Head(ctx)
		if err != nil {
			return err
		}
		if head.Adopted == nil {
			head.Adopted = map[string]jobs.Adoption{}
		}
		head.Adopted[group] = adoption
		var c state.Change
		c.PutHead(head, entry)
		return d.records.Commit(ctx, &c)
	})
}

func parseWriter(text string) (jobs.Writer, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 4 || strings.Contains("/"+text+"/", "//") {
		return jobs.Writer{}, refusal.Invalidf("%q is not a writer: write PROJECT/ENV/GROUP/STEP", text)
	}
	return jobs.Writer{Project: parts[0], Env: parts[1], Group: parts[2], Step: parts[3]}, nil
}
