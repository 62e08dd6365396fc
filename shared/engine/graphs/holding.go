package graphs

import "slices"

// PublishedBy names the steps whose rows an audit publishes.
func (g *Graph) PublishedBy(audit string) (names []string) {
	if !g.Holds || !g.Has(audit) || g.byName[audit].Audit == nil {
		return nil
	}
	for _, step := range g.Steps {
		if step.Publisher() == audit {
			names = append(names, step.Name)
		}
	}
	return names
}

// Publishes tells whether an audit publishes the rows of any step.
func (g *Graph) Publishes(audit string) bool { return len(g.PublishedBy(audit)) > 0 }

// PublishesFor tells whether an audit publishes rows that another has to pass too.
func (g *Graph) PublishesFor(audit, other string) bool {
	return slices.ContainsFunc(g.PublishedBy(audit), func(name string) bool {
		return slices.Contains(g.byName[name].HeldBy, other)
	})
}
