package adoption

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// checkUnsealed refuses to take over from another of this state's groups while it has a sealed run. The adopting
// group's run of the same cycle, which no seal covers, would replace that run's rows.
func (a *Adopter) checkUnsealed(ctx context.Context, candidates []*candidate) error {
	checked := map[string]bool{}
	for _, c := range candidates {
		for _, former := range c.formerOwners() {
			if former.Group == c.job.ID.Group || checked[former.Group] {
				continue
			}
			checked[former.Group] = true
			run, err := a.lastSealed(ctx, former.Group)
			if err != nil {
				return err
			}
			if run != nil {
				return refusal.Conflictf("nothing was adopted, since %s could then rewrite the rows of %s, and %s",
					c.job.ID.Group, former.Group, run.DescribeLock())
			}
		}
	}
	return nil
}

// formerOwners lists the steps of this state whose place the step takes.
func (c *candidate) formerOwners() (owners []jobs.Writer) {
	for _, rival := range c.Rivals {
		if rival.State == c.job.State && c.replaces(rival) {
			owners = append(owners, rival.Owner)
		}
	}
	// A worker's step has met no rival yet, but may have been given another's name.
	writer, self := c.job.Writer(), c.job.Self()
	if c.runsOnWorker() && writer.Project == self.Project && writer.Env == self.Env {
		owners = append(owners, writer)
	}
	return owners
}

// lastSealed returns the sealed run of a group's latest cycle that has one, or nil.
func (a *Adopter) lastSealed(ctx context.Context, group string) (*state.Run, error) {
	latestFirst := store.Query{Partition: state.GroupPartition(group), Descending: true}
	for listed, err := range state.Scan[state.RunSummary](ctx, a.records, latestFirst) {
		if err != nil {
			return nil, err
		}
		if !listed.Locked {
			continue
		}
		run, err := a.records.ReadRun(ctx, listed.ID)
		if err != nil || run.Locked() {
			return run, err
		}
	}
	return nil, nil
}
