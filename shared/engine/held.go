package engine

import (
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
)

// heldUntil starts the end of a held step's summary.
const heldUntil = "; held until "

func awaited(h *jobs.Hold) string {
	if len(h.By) == 1 {
		return h.By[0] + " passes"
	}
	return nameSome(h.By) + " pass"
}

// holds tells whether the attempt has left work that no audit is known to have published.
func (a Attempt) holds() bool {
	return a.Status == Succeeded && a.Held != nil && a.Held.Published.IsZero()
}

// holds is false of an attempt that is void.
func (v *view) holds(name string) bool { return v.hasBegun(name) && v.step(name).Latest.holds() }

// publishedBy names the steps whose rows an audit publishes.
func (g *graph) publishedBy(audit string) (names []string) {
	if !g.holds || !g.has(audit) || g.byName[audit].Audit == nil {
		return nil
	}
	for _, step := range g.steps {
		if step.Publisher() == audit {
			names = append(names, step.Name)
		}
	}
	return names
}

func (g *graph) publishes(audit string) bool { return len(g.publishedBy(audit)) > 0 }

// publishesFor tells whether an audit publishes rows that another has to pass too.
func (g *graph) publishesFor(audit, other string) bool {
	return slices.ContainsFunc(g.publishedBy(audit), func(name string) bool { return slices.Contains(g.byName[name].HeldBy, other) })
}
