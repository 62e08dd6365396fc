package graphs

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// Replacing picks those of some steps that replace rows.
func (g *Graph) Replacing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !g.byName[name].ReplacesRows() })
}

// HasLookback tells whether any step has one that counts.
func (g *Graph) HasLookback(counts func(spec.Lookback) bool) bool {
	return slices.ContainsFunc(g.Steps, func(step *spec.Step) bool { return slices.ContainsFunc(g.RedoOf(step.Name).Lookbacks, counts) })
}

// LooksBack tells whether a step may read the rows of earlier cycles.
func (g *Graph) LooksBack() bool { return g.HasLookback(func(spec.Lookback) bool { return true }) }

// LooksBackOn tells whether a step reads what another has written in earlier cycles.
func (g *Graph) LooksBackOn(reader, writer string) bool {
	return slices.ContainsFunc(g.RedoOf(reader).Lookbacks, func(l spec.Lookback) bool { return l.Span != "" && l.In(g.AccessOf(writer).Writes) })
}

// BuildsOnItself tells whether what a step does in one cycle depends on what it did in the cycles before.
func (g *Graph) BuildsOnItself(name string) bool {
	return g.byName[name].MergesRows() || g.LooksBackOn(name, name)
}
