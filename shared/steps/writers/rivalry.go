package writers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// rivalry compares a step with all the other writers of its database.
type rivalry struct {
	job     jobs.Job
	dialect warehouse.Dialect
	// names are the step's tables as it spells them; tables, the same in full.
	names, tables []string
	// contested are the tables that no other writer may have: the step's own, with their names in the job's cycle too.
	// A missing table that a script creates is left out, since it may be temporary.
	contested []string
	entries   map[jobs.Writer]entry
}

// findWriters reads the claims that may concern a job, and those that it is to take.
func findWriters(ctx context.Context, reader warehouse.Reader, job jobs.Job, taken ...jobs.Claim) (*rivalry, error) {
	s := &rivalry{job: job, dialect: reader.Dialect(), entries: map[jobs.Writer]entry{}}
	if err := s.findTables(ctx, reader); err != nil {
		return nil, err
	}
	steps := []string{job.ID.Name, job.Writer().Step}
	done, err := receipts.Standing(ctx, reader, steps, s.contested)
	if err != nil {
		return nil, err
	}
	for _, work := range done {
		s.noteReceipt(work)
		steps = append(steps, work.Writer.Step)
	}
	for _, claim := range taken {
		steps = append(steps, claim.Writer.Step)
	}
	stored, err := read(ctx, reader, mentioning(s.dialect, union(steps, s.contested)))
	for _, e := range stored {
		s.entries[e.Writer] = e
	}
	return s, err
}

func (s *rivalry) findTables(ctx context.Context, reader warehouse.Reader) error {
	home, err := definition.Find(ctx, reader)
	if err != nil {
		return err
	}
	var created []string
	s.names, created = written(s.job, timeless(s.job, s.job.Self()), s.dialect)
	inCycle, createdInCycle := written(s.job, s.job.Macros, s.dialect)
	for _, name := range union(s.names, inCycle) {
		full, exists, err := inFull(ctx, reader, cmp.Or(home, &warehouse.Table{}).SQL, name)
		if err != nil {
			return err
		}
		if slices.Contains(s.names, name) {
			s.tables = append(s.tables, full)
		}
		if exists || !slices.Contains(created, name) && !slices.Contains(createdInCycle, name) {
			s.contested = append(s.contested, full)
		}
	}
	return nil
}

// noteReceipt makes up the entry that an earlier Weir did not write. Receipts come oldest first.
func (s *rivalry) noteReceipt(work receipts.Work) {
	e := s.entries[work.Writer]
	e.Writer = work.Writer
	e.Owner = work.Writer
	e.Loads = work.Target != ""
	e.fromReceipts = true
	// An earlier Weir let several states write as one. Whichever of them comes first keeps the rows.
	if e.State != s.job.State || work.State == s.job.State {
		e.State, e.At = work.State, work.At
	}
	target := sqltext.Folded(work.Target)
	if slices.Contains(s.contested, target) || target != "" && len(e.Tables) == 0 {
		e.Tables = union(e.Tables, []string{target})
	}
	s.entries[work.Writer] = e
}

// writes tells whether a writer has one of the step's tables.
func (s *rivalry) writes(e entry, tables []string) bool {
	if slices.ContainsFunc(e.Tables, func(table string) bool { return slices.Contains(tables, table) }) {
		return true
	}
	if !e.fromReceipts || e.Writer.Step != s.job.ID.Name || e.Loads != s.job.Step.FillsTable() || len(tables) == 0 {
		return false
	}
	// A script's receipt names no table, and that of a load into a period's table names another period's. Such a step
	// is taken to be this one, with its own environment and group in the names.
	theirs, _ := written(s.job, timeless(s.job, e.Writer), s.dialect)
	inCycle, _ := written(s.job, s.job.Macros, s.dialect)
	return slices.ContainsFunc(s.names, func(name string) bool {
		return slices.Contains(theirs, name) && (!e.Loads || !slices.Contains(inCycle, name))
	})
}

// mayShare tells whether a writer may use the same tables as the step. Another of the project's groups may, and so may
// another project, unless that looks like this one under a new name.
func (s *rivalry) mayShare(e entry) bool {
	self := s.job.Self()
	if e.State != s.job.State && e.Owner.Project != self.Project {
		return e.Owner.Group != self.Group || e.Owner.Step != self.Step
	}
	return e.Owner.Env == self.Env && e.Owner.Group != self.Group && slices.Contains(s.job.Groups, e.Owner.Group)
}

// rivals lists the claims that keep the step from running, the latest first.
func (s *rivalry) rivals() (rivals []jobs.Claim) {
	// A table that the group has written before stays open to it.
	open := slices.Clone(s.contested)
	if own, known := s.entries[s.job.Writer()]; known && own.ownedBy(s.job) && own.fromReceipts {
		open = nil
	}
	for _, e := range s.entries {
		if e.ownedBy(s.job) && (e.fromReceipts || len(e.Cleared) > 0) {
			open = slices.DeleteFunc(open, func(table string) bool { return slices.Contains(e.Tables, table) })
		}
	}
	for _, e := range s.entries {
		if !e.ownedBy(s.job) && (e.Writer == s.job.Writer() || !s.mayShare(e) && s.writes(e, open)) {
			rivals = append(rivals, e.Claim)
		}
	}
	slices.SortFunc(rivals, func(a, b jobs.Claim) int {
		return cmp.Or(b.At.Compare(a.At), strings.Compare(a.Writer.String(), b.Writer.String()))
	})
	return rivals
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
