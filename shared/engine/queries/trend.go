package queries

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/jobs"
)

// trendCycles is how many earlier cycles a trend looks at.
const trendCycles = 13

// Trend is one indicator over the cycles.
type Trend struct {
	Check  string   `json:"check"`
	Name   string   `json:"name"`
	Member []string `json:"member,omitempty"`
	// Total is set for the number over all the members of a check that has some.
	Total bool `json:"total,omitempty"`
	// Points are in order of cycle. The last is the evidence's own; the others passed, or were approved.
	Points []Point `json:"points"`
}

// Point is an indicator in one cycle, with the range in which it would pass.
type Point struct {
	Cycle string  `json:"cycle"`
	Value *string `json:"value"`
	Low   string  `json:"low,omitempty"`
	High  string  `json:"high,omitempty"`
	Fault string  `json:"fault,omitempty"`
}

// TrendPage is some of an audit's trends, out of Total. Those that fail come first.
type TrendPage struct {
	Trends []Trend `json:"trends"`
	Total  int     `json:"total"`
}

// Trends follows the indicators of an audit attempt back through earlier cycles.
func (r *Reader) Trends(ctx context.Context, id jobs.StepID, attempt, offset, limit int) (TrendPage, error) {
	evidence, err := gates.ReadEvidence(ctx, r.records, id, attempt)
	if err != nil {
		return TrendPage{}, err
	}
	trends := startTrends(evidence.Findings, id.Cycle)
	page := TrendPage{Trends: pageOf(trends, offset, limit), Total: len(trends)}
	if len(page.Trends) == 0 {
		return page, nil
	}
	runs, err := r.latestRuns(ctx, id.RunID, trendCycles+1)
	if err != nil {
		return page, err
	}
	runs = slices.DeleteFunc(runs, func(run jobs.RunID) bool { return run == id.RunID })
	earlier, err := parallel.Gather(runs, func(run jobs.RunID) (*jobs.Baseline, error) {
		return gates.Accepted(ctx, r.records, run.Step(id.Name))
	})
	for _, baseline := range earlier {
		for i := range page.Trends {
			page.Trends[i].extend(evidence.Findings, baseline)
		}
	}
	return page, err
}

// startTrends returns a trend of one point for each indicator in a cycle's findings. Those that fail come first.
func startTrends(findings jobs.Findings, cycle string) []Trend {
	failing, passing := []Trend{}, []Trend{}
	for _, check := range findings.Checks {
		for _, indicator := range check.Indicators {
			trend := Trend{
				Check:  check.Name,
				Name:   indicator.Name,
				Member: indicator.Member,
				Total:  len(indicator.Member) < len(check.By),
				Points: []Point{pointOf(indicator, cycle)},
			}
			if indicator.Fault != "" {
				failing = append(failing, trend)
			} else {
				passing = append(passing, trend)
			}
		}
	}
	return append(failing, passing...)
}

func pointOf(indicator jobs.Indicator, cycle string) Point {
	return Point{Cycle: cycle, Value: indicator.Value, Low: indicator.Low, High: indicator.High, Fault: indicator.Fault}
}

// extend adds an earlier cycle, unless its number was measured in another way.
func (t *Trend) extend(current jobs.Findings, earlier jobs.Baseline) {
	now, then := checkNamed(current, t.Check), checkNamed(earlier.Findings, t.Check)
	// A metric that is one whole query has its formula under "". Any other has one under each indicator's name.
	sameFormulas := now.Formulas[""] == then.Formulas[""] && now.Formulas[t.Name] == then.Formulas[t.Name]
	if !sameFormulas || !slices.Equal(now.By, then.By) {
		return
	}
	for _, indicator := range then.Indicators {
		if indicator.Name == t.Name && slices.Equal(indicator.Member, t.Member) {
			t.Points = slices.Insert(t.Points, 0, pointOf(indicator, earlier.Cycle))
			return
		}
	}
}

// checkNamed returns an empty result if the findings have no such check.
func checkNamed(findings jobs.Findings, name string) jobs.CheckResult {
	for _, check := range findings.Checks {
		if check.Name == name {
			return check
		}
	}
	return jobs.CheckResult{}
}
