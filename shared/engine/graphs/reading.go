package graphs

import "maps"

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

// Writers returns the steps before name that may write, or vouch for, what it reads. It is the inverse of Readers.
func (g *Graph) Writers(name string) map[string]bool {
	writers := g.justBefore(name)
	for step := range g.Before(name) {
		if g.reads(name, step) {
			writers[step] = true
		}
	}
	return writers
}

// reads tells whether one step's tables include those that another writes or, if that is an audit, checks. It does
// not ask which of them comes first.
func (g *Graph) reads(reader, writer string) bool {
	written := g.AccessOf(writer).Writes
	if g.byName[writer].Audit != nil {
		written = g.AccessOf(writer).Reads
	}
	access := g.AccessOf(reader)
	bothEnabled := *g.byName[reader].Enabled && *g.byName[writer].Enabled
	return bothEnabled && (written.Overlap(access.Reads) || written.Overlap(access.Unseen))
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

// justBefore returns a step's needs and, through audits, the needs of those. It is the inverse of justAfter.
func (g *Graph) justBefore(name string) map[string]bool {
	return reach(func(from string) []string {
		if from != name && g.byName[from].Audit == nil {
			return nil
		}
		return g.byName[from].Needs
	}, name)
}

// released returns the readers that rely on an audit's rows being as it found them. A reader does not if it comes after
// a step that is meant to change those rows.
func (g *Graph) released(audit string) map[string]bool {
	var rewriters []string
	for step := range g.After(audit) {
		if g.AccessOf(step).Writes.Named().Overlap(g.AccessOf(audit).Reads) {
			rewriters = append(rewriters, step)
		}
	}
	released := g.Readers(audit)
	afterRewrite := g.After(rewriters...)
	maps.DeleteFunc(released, func(step string, _ bool) bool { return afterRewrite[step] })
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
