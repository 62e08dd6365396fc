package graphs

import (
	"maps"
)

// A step reads what its own run published. The rules that keep other cycles from changing that go by the functions
// here, however many steps lie between the writer and the reader.

// Readers returns the steps after name that may read what it writes or, for an audit, what it vouches for.
func (g *Graph) Readers(name string) map[string]bool {
	readers := g.justAfter(name)
	for step := range g.After(name) {
		if g.reads(step, name) {
			readers[step] = true
		}
	}
	return readers
}

// Writers is readers the other way round.
func (g *Graph) Writers(name string) map[string]bool {
	writers := g.justBefore(name)
	for step := range g.Before(name) {
		if g.reads(name, step) {
			writers[step] = true
		}
	}
	return writers
}

// reads goes by the tables of two steps, whatever their order.
func (g *Graph) reads(reader, writer string) bool {
	taken, given := g.AccessOf(reader), g.AccessOf(writer).Writes
	if g.byName[writer].Audit != nil {
		given = g.AccessOf(writer).Reads
	}
	return *g.byName[reader].Enabled && *g.byName[writer].Enabled && (given.Overlap(taken.Reads) || given.Overlap(taken.Unseen))
}

// justAfter returns a step's followers and, through audits, the steps that those release. They are taken to read what
// it wrote whatever their tables, since that may be a file.
func (g *Graph) justAfter(name string) map[string]bool {
	return reach(func(from string) []string {
		if from != name && g.byName[from].Audit == nil {
			return nil
		}
		return g.followers[from]
	}, name)
}

// justBefore is justAfter the other way round.
func (g *Graph) justBefore(name string) map[string]bool {
	return reach(func(from string) []string {
		if from != name && g.byName[from].Audit == nil {
			return nil
		}
		return g.byName[from].Needs
	}, name)
}

// released returns the readers that rely on an audit's rows being as it found them. Those after a step that is meant to
// change these rows do not.
func (g *Graph) released(audit string) map[string]bool {
	var menders []string
	for step := range g.After(audit) {
		if g.AccessOf(step).Writes.Named().Overlap(g.AccessOf(audit).Reads) {
			menders = append(menders, step)
		}
	}
	released, mended := g.Readers(audit), g.After(menders...)
	maps.DeleteFunc(released, func(step string, _ bool) bool { return mended[step] })
	return released
}

// findGates gives, for each step, the audits that have released it.
func (g *Graph) findGates() map[string][]string {
	gates := map[string][]string{}
	for _, audit := range g.Steps {
		if audit.Audit == nil {
			continue
		}
		for step := range g.released(audit.Name) {
			gates[step] = append(gates[step], audit.Name)
		}
	}
	return gates
}
