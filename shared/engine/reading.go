package engine

import (
	"maps"
)

// A step reads what its own run published. The rules that keep other cycles from changing that go by the functions
// here, however many steps lie between the writer and the reader.

// readers returns the steps after name that may read what it writes or, for an audit, what it vouches for.
func (g *graph) readers(name string) map[string]bool {
	readers := g.justAfter(name)
	for step := range g.after(name) {
		if g.reads(step, name) {
			readers[step] = true
		}
	}
	return readers
}

// writers is readers the other way round.
func (g *graph) writers(name string) map[string]bool {
	writers := g.justBefore(name)
	for step := range g.before(name) {
		if g.reads(name, step) {
			writers[step] = true
		}
	}
	return writers
}

// reads goes by the tables of two steps, whatever their order.
func (g *graph) reads(reader, writer string) bool {
	taken, given := g.access()[reader], g.access()[writer].Writes
	if g.byName[writer].Audit != nil {
		given = g.access()[writer].Reads
	}
	return *g.byName[reader].Enabled && *g.byName[writer].Enabled && (given.Overlap(taken.Reads) || given.Overlap(taken.Unseen))
}

// justAfter returns a step's followers and, through audits, the steps that those release. They are taken to read what
// it wrote whatever their tables, since that may be a file.
func (g *graph) justAfter(name string) map[string]bool {
	return reach(func(from string) []string {
		if from != name && g.byName[from].Audit == nil {
			return nil
		}
		return g.followers[from]
	}, name)
}

// justBefore is justAfter the other way round.
func (g *graph) justBefore(name string) map[string]bool {
	return reach(func(from string) []string {
		if from != name && g.byName[from].Audit == nil {
			return nil
		}
		return g.byName[from].Needs
	}, name)
}

// released returns the readers that rely on an audit's rows being as it found them. Those after a step that is meant to
// change these rows do not.
func (g *graph) released(audit string) map[string]bool {
	var menders []string
	for step := range g.after(audit) {
		if g.access()[step].Writes.Named().Overlap(g.access()[audit].Reads) {
			menders = append(menders, step)
		}
	}
	released, mended := g.readers(audit), g.after(menders...)
	maps.DeleteFunc(released, func(step string, _ bool) bool { return mended[step] })
	return released
}

// findGates gives, for each step, the audits that have released it.
func (g *graph) findGates() map[string][]string {
	gates := map[string][]string{}
	for _, audit := range g.steps {
		if audit.Audit == nil {
			continue
		}
		for step := range g.released(audit.Name) {
			gates[step] = append(gates[step], audit.Name)
		}
	}
	return gates
}
