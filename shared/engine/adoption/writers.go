package adoption

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// candidate is one step of the adopting group, with what the warehouse knows of the writers of its rows.
type candidate struct {
	job jobs.Job
	jobs.Claims
}

func (c *candidate) runsOnWorker() bool { return c.job.Step.Host != "" }

// takesOverLater is true of a worker's step that may have a rival. Only the worker can find that out, when it next
// runs the step.
func (c *candidate) takesOverLater() bool { return c.runsOnWorker() && c.job.Step.HasOneWriter() }

// replaces tells whether the step takes a rival's place. Another group that is still defined keeps its rows, unless
// the two write under one name.
func (c *candidate) replaces(rival jobs.Claim) bool {
	return rival.Writer == c.job.Writer() ||
		rival.Owner.Group == c.job.ID.Group ||
		!slices.Contains(c.job.Groups, rival.Owner.Group)
}

// adoptedSteps lists the writers that the step carries on from. forced is set if the request named its writer.
func (c *candidate) adoptedSteps(forced bool) (steps []AdoptedStep) {
	for _, rival := range c.Rivals {
		steps = append(steps, AdoptedStep{
			Step: c.job.ID.Name, From: rival.Describe(c.job.State), Tables: rival.Tables, Shared: !c.replaces(rival),
		})
	}
	if len(steps) == 0 && (forced || c.takesOverLater()) {
		from := "whoever writes as " + c.job.Writer().String() + ", when it next runs"
		steps = append(steps, AdoptedStep{Step: c.job.ID.Name, From: from})
	}
	return steps
}

// predecessor finds a rival of the step's own sort whose name no step of the group has taken. With sameName, the
// rival's step must also be called what this one is.
func (c *candidate) predecessor(group []*candidate, sameName bool) (writer jobs.Writer, found bool) {
	for _, rival := range c.Rivals {
		taken := slices.ContainsFunc(group, func(other *candidate) bool { return other.job.Writer() == rival.Writer })
		alike := rival.Loads == c.job.Step.FillsTable() && (!sameName || rival.Owner.Step == c.job.ID.Name)
		if alike && !taken && c.replaces(rival) {
			return rival.Writer, true
		}
	}
	return jobs.Writer{}, false
}

// chooseWriters gives each step that has published nothing the name of the writer whose rows it is to replace.
func chooseWriters(adoption jobs.Adoption, candidates []*candidate) {
	var former jobs.Writer
	// Steps of the same name are paired first, and then those that have been renamed.
	for _, sameName := range []bool{true, false} {
		for _, c := range candidates {
			if c.Known {
				continue
			}
			if writer, found := c.predecessor(candidates, sameName); found {
				adoption.Steps[c.job.ID.Name] = writer
				c.Known = true
				former = writer
			}
		}
	}
	// A step that names no table, such as an export with its watermark, meets no rival. It follows the others to the
	// former group, unless this group has published under its own name.
	hasPublished := slices.ContainsFunc(candidates, func(c *candidate) bool {
		return c.Named && c.Known && c.job.Writer() == c.job.Self()
	})
	if hasPublished || former == (jobs.Writer{}) {
		return
	}
	for _, c := range candidates {
		if !c.Named && !c.Known && !c.takesOverLater() {
			former.Step = c.job.ID.Name
			adoption.Steps[c.job.ID.Name] = former
		}
	}
}

// forceWriter gives one step the name that was asked for, and returns that step alone.
func forceWriter(adoption jobs.Adoption, candidates []*candidate, request AdoptRequest) ([]*candidate, error) {
	if request.Step == "" || request.From == "" {
		return nil, refusal.Invalidf("a step and the writer that it carries on from go together")
	}
	writer, err := parseWriter(request.From)
	if err != nil {
		return nil, err
	}
	var named []*candidate
	for _, c := range candidates {
		if c.job.ID.Name == request.Step {
			named = append(named, c)
		} else if c.job.Writer() == writer {
			return nil, refusal.Conflictf("the step %s already writes as %s", c.job.ID.Name, writer)
		}
	}
	if named == nil {
		return nil, refusal.Invalidf("the group has no step %q", request.Step)
	}
	adoption.Steps[request.Step] = writer
	return named, nil
}

func parseWriter(text string) (jobs.Writer, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 4 || slices.Contains(parts, "") {
		return jobs.Writer{}, refusal.Invalidf("%q is not a writer: write PROJECT/ENV/GROUP/STEP", text)
	}
	return jobs.Writer{Project: parts[0], Env: parts[1], Group: parts[2], Step: parts[3]}, nil
}
