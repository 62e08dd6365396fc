package graphs

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// Replacing returns those of the named steps that replace rows.
func (g *Graph) Replacing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !g.byName[name].ReplacesRows() })
}

// HasLookback tells whether any step reads earlier cycles in a way for which matches is true.
func (g *Graph) HasLookback(matches func(spec.Lookback) bool) bool {
	return slices.ContainsFunc(g.Steps, func(step *spec.Step) bool {
		return slices.ContainsFunc(g.RedoOf(step.Name).Lookbacks, matches)
	})
}

// LooksBack tells whether any step may read the rows of earlier cycles.
func (g *Graph) LooksBack() bool { return g.HasLookback(func(spec.Lookback) bool { return true }) }

// LooksBackOn tells whether a step is known to read what another has written in earlier cycles.
func (g *Graph) LooksBackOn(reader, writer string) bool {
	return slices.ContainsFunc(g.RedoOf(reader).Lookbacks, func(lookback spec.Lookback) bool {
		return lookback.Span != "" && lookback.In(g.AccessOf(writer).Writes)
	})
}

// BuildsOnItself tells whether what a step does in one cycle depends on what it did in the cycles before.
func (g *Graph) BuildsOnItself(name string) bool {
	return g.byName[name].MergesRows() || g.LooksBackOn(name, name)
}
