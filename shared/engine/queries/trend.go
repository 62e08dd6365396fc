package queries

import (
	"cmp"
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
	trends := []Trend{}
	for _, check := range evidence.Checks {
		for _, one := range check.Indicators {
			trends = append(trends, Trend{
				Check: check.Name, Name: one.Name, Member: one.Member, Total: len(one.Member) < len(check.By), Points: []Point{pointOf(one, id.Cycle)},
			})
		}
	}
	slices.SortStableFunc(trends, func(a, b Trend) int {
		return cmp.Compare(min(len(b.Points[0].Fault), 1), min(len(a.Points[0].Fault), 1))
	})
	offset = min(offset, len(trends))
	page := TrendPage{Trends: trends[offset:min(offset+limit, len(trends))], Total: len(trends)}
	if len(page.Trends) == 0 {
		return page, nil
	}
	runs, err := r.latestRuns(ctx, id.RunID, trendCycles+1)
	if err != nil {
		return page, err
	}
	runs = slices.DeleteFunc(runs, func(run jobs.RunID) bool { return run == id.RunID })
	earlier, err := parallel.Gather(runs, func(run jobs.RunID) (*jobs.Baseline, error) { return gates.Accepted(ctx, r.records, run.Step(id.Name)) })
	for _, baseline := range earlier {
		for i := range page.Trends {
			page.Trends[i].extend(evidence.Findings, baseline)
		}
	}
	return page, err
}

func pointOf(one jobs.Indicator, cycle string) Point {
	return Point{Cycle: cycle, Value: one.Value, Low: one.Low, High: one.High, Fault: one.Fault}
}

// extend adds an earlier cycle, unless its number was measured in another way.
func (t *Trend) extend(current jobs.Findings, earlier jobs.Baseline) {
	now, then := checkNamed(current, t.Check), checkNamed(earlier.Findings, t.Check)
	if !slices.Equal(now.By, then.By) || now.Formulas[""] != then.Formulas[""] || now.Formulas[t.Name] != then.Formulas[t.Name] {
		return
	}
	if i := slices.IndexFunc(then.Indicators, func(one jobs.Indicator) bool { return one.Name == t.Name && slices.Equal(one.Member, t.Member) }); i >= 0 {
		t.Points = slices.Insert(t.Points, 0, pointOf(then.Indicators[i], earlier.Cycle))
	}
}

func checkNamed(f jobs.Findings, name string) jobs.CheckResult {
	if i := slices.IndexFunc(f.Checks, func(check jobs.CheckResult) bool { return check.Name == name }); i >= 0 {
		return f.Checks[i]
	}
	return jobs.CheckResult{}
}
