package graph

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

func TestNoStepHidesAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var steps []queries.StepStatus
		for i := range rapid.IntRange(0, 120).Draw(t, "steps") {
			step := queries.StepStatus{
				Name: fmt.Sprint(i), Layer: rapid.SampledFrom([]string{"", "interface", "mart"}).Draw(t, "layer"),
				Status: rapid.SampledFrom([]state.Status{state.Succeeded, state.Failed}).Draw(t, "status"),
			}
			if need := rapid.IntRange(-1, i-1).Draw(t, "need"); need >= 0 {
				step.Needs = []string{fmt.Sprint(need)}
			}
			steps = append(steps, step)
		}
		g := Draw("", steps, nil)
		for i, a := range g.Nodes {
			if a.W == 0 || a.X < 0 || a.Y < 0 || a.X+a.W > g.Width || a.Y+a.H > g.Height {
				t.Fatalf("%v is outside %d by %d", a.box, g.Width, g.Height)
			}
			for _, b := range g.Nodes[:i] {
				if a.X < b.X+b.W && b.X < a.X+a.W && a.Y < b.Y+b.H && b.Y < a.Y+a.H {
					t.Fatalf("%v overlaps %v", a.box, b.box)
				}
			}
		}
	})
}
