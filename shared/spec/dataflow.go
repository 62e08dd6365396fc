package spec

import (
	"math/big"
	"slices"

	"github.com/weir-etl/weir/shared/sqltext"
)

// dataflow says which steps of a group write the tables that others read. Steps go by their places.
type dataflow struct {
	steps  []flatStep
	access []Access
	// writers and readers list the steps that write and read each table, by its name without a schema.
	writers, readers map[Table][]int
	// needs has the steps that each waits for directly, and waitsFor all that it waits for.
	needs    [][]int
	waitsFor []*big.Int
}

func newDataflow(project *Project, group string, steps []flatStep) *dataflow {
	plain := make([]*Step, len(steps))
	for i, step := range steps {
		plain[i] = step.Step
	}
	f := &dataflow{steps: steps, writers: map[Table][]int{}, readers: map[Table][]int{}, needs: edgesOf(steps)}
	f.access, _ = project.accessesAsWritten(group, plain)
	f.waitsFor = ancestors(f.needs)
	for i, access := range f.access {
		for _, table := range access.Writes.Named() {
			if bare := table.bare(); !slices.Contains(f.writers[bare], i) {
				f.writers[bare] = append(f.writers[bare], i)
			}
		}
		for _, table := range f.reads(i) {
			f.readers[table.bare()] = append(f.readers[table.bare()], i)
		}
	}
	return f
}

func (f *dataflow) follows(step, other int) bool { return f.waitsFor[step].Bit(other) == 1 }

// writersOf gives the steps that write a table under the same name, and those that may write it: where one name has a
// schema and the other none, only the database knows whether that is its default one.
func (f *dataflow) writersOf(table Table) (certain, possible []int) {
	name := sqltext.InDefaultSchema(table.Name)
	for _, writer := range f.writers[table.bare()] {
		for _, written := range f.access[writer].Writes {
			switch other := sqltext.InDefaultSchema(written.Name); {
			case written.bare() != table.bare():
			case other == name:
				certain = append(certain, writer)
			case other == table.bare().Name || name == table.bare().Name:
				possible = append(possible, writer)
			}
		}
	}
	return slices.Compact(certain), slices.Compact(possible)
}

// reads lists the tables that a step names and does not write itself. The checks of a load read that load's rows alone.
func (f *dataflow) reads(step int) Tables {
	own := f.access[step].Writes.Named()
	if audit := f.steps[step].Audit; audit != nil && audit.OfLoad && len(f.needs[step]) > 0 {
		own = f.access[f.needs[step][0]].Writes.Named()
	}
	reads := slices.Clone(f.access[step].Reads.Named())
	return slices.DeleteFunc(reads, func(table Table) bool { return slices.Contains(own, table) })
}
