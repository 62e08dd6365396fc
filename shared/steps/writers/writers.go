// Package writers keeps a step from replacing or doubling rows that another state, environment or group has published.
//
// The table weir_writers has a claim for each name that steps write under. A step that finds its own claim, with its
// tables in it, goes on after that one lookup. Any other is first compared with the claims and receipts that name it or its tables.
package writers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Refusal is the error of a step whose rows have another writer.
type Refusal struct{ message advice.Message }

func (r *Refusal) Error() string { return r.message.Text }

// Actions implements advice.Adviser.
func (r *Refusal) Actions() []advice.Action { return r.message.Next }

// Claim makes the job's step the writer of its rows, or refuses it. first is set if nothing had that name before.
func Claim(ctx context.Context, db warehouse.Database, job jobs.Job) (first bool, err error) {
	names, _ := written(job, timeless(job, job.Self()), db.Dialect())
	// Such a script writes none of Weir's tables, and its user may have no right to create one.
	if len(names) == 0 && !job.Step.Transactional() {
		return false, nil
	}
	own, err := check(ctx, db, job)
	if _, refused := errors.AsType[*Refusal](err); err != nil && (!refused || job.Step.Host == "") {
		return false, err
	}
	if err == nil && own != nil && len(union(own.Cleared, names)) == len(own.Cleared) {
		return false, nil
	}
	err = change(ctx, db, func(tx warehouse.Tx, table string) error {
		s, err := findWriters(ctx, tx, job)
		if err != nil {
			return err
		}
		rivals := s.rivals()
		for _, rival := range rivals {
			if !adoptedByWorker(job, rival) {
				return refusal(job, rival)
			}
		}
		_, known := s.entries[job.Writer()]
		first = !known
		return s.record(ctx, tx, table, rivals)
	})
	if err == nil {
		err = Check(ctx, db, job)
	}
	return first, err
}

// adoptedByWorker tells whether weir adopt, which does not reach a worker's database, has left a claim for the job to
// take.
func adoptedByWorker(job jobs.Job, rival jobs.Claim) bool {
	return job.Step.Host != "" && rival.Writer == job.Writer() && job.Adoption.At.After(rival.At)
}

// Check refuses a job whose name another has taken over. It changes nothing.
func Check(ctx context.Context, db warehouse.Database, job jobs.Job) error {
	_, err := check(ctx, db, job)
	return err
}

func check(ctx context.Context, db warehouse.Database, job jobs.Job) (own *entry, err error) {
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		found, err := read(ctx, reader, ofWriter(reader.Dialect(), job.Writer()))
		if len(found) == 0 {
			return err
		}
		own = &found[0]
		if !own.ownedBy(job) {
			return refusal(job, own.Claim)
		}
		for _, former := range own.Former {
			if err := checkFormer(ctx, reader, job, former); err != nil {
				return err
			}
		}
		return nil
	})
	return own, err
}

// checkFormer refuses a cycle that the step has published only under another of its names.
func checkFormer(ctx context.Context, reader warehouse.Reader, job jobs.Job, former jobs.Writer) error {
	if published, err := receipts.Published(ctx, reader, former, job.ID.Cycle); !published || err != nil {
		return err
	}
	if published, err := receipts.Published(ctx, reader, job.Writer(), job.ID.Cycle); published || err != nil {
		return err
	}
	return &Refusal{advice.Sprintf("this cycle was published as %s, and the step now writes as %s, "+
		"so it would not replace those rows. "+
		"Nothing was changed. To write under that name again: %s", former, job.Writer(),
		advice.AdoptStep(job.ID.Group, job.ID.Name, former.String()))}
}

// Release gives up the first claim of a step that has failed, unless it has published something.
func Release(ctx context.Context, db warehouse.Database, job jobs.Job) error {
	return change(ctx, db, func(tx warehouse.Tx, table string) error {
		if published, err := receipts.Published(ctx, tx, job.Writer(), ""); published || err != nil {
			return err
		}
		return warehouse.ExecAll(ctx, tx, "delete from "+table+" where "+ofWriter(tx.Dialect(), job.Writer()))
	})
}

// Claims says what stands in a step's way. It changes nothing.
func Claims(ctx context.Context, db warehouse.Database, job jobs.Job) (claims jobs.Claims, err error) {
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		s, err := findWriters(ctx, reader, job)
		if err != nil {
			return err
		}
		_, claims.Known = s.entries[job.Writer()]
		claims.Named = len(s.names) > 0
		claims.Rivals = s.rivals()
		return nil
	})
	return claims, err
}

// TakeOver makes the job's step the owner of some claims, and lets it into its tables whoever else writes them.
func TakeOver(ctx context.Context, db warehouse.Database, job jobs.Job, taken []jobs.Claim) error {
	return change(ctx, db, func(tx warehouse.Tx, table string) error {
		s, err := findWriters(ctx, tx, job, taken...)
		if err != nil {
			return err
		}
		return s.record(ctx, tx, table, taken)
	})
}

func (s *rivalry) record(ctx context.Context, tx warehouse.Tx, table string, taken []jobs.Claim) error {
	job, now := s.job, time.Now().UTC()
	own := s.entries[job.Writer()]
	if !own.ownedBy(job) {
		own.Cleared = nil
	}
	own.Claim = jobs.Claim{
		Writer: job.Writer(), Owner: job.Self(), State: job.State, At: now, Tables: union(own.Tables, s.tables),
		Loads: job.Step.FillsTable(),
	}
	own.Cleared = union(own.Cleared, s.names)
	own.Former = nil
	for _, claim := range taken {
		e := s.entries[claim.Writer]
		if e.ownedBy(job) || claim.Writer == own.Writer {
			continue
		}
		e.Claim, e.Cleared = claim, nil
		e.Owner.Project = own.Owner.Project
		e.Owner.Env = own.Owner.Env
		e.Owner.Group = own.Owner.Group
		e.State = job.State
		e.At = now
		s.entries[e.Writer] = e
		if err := put(ctx, tx, table, e); err != nil {
			return err
		}
	}
	for writer, e := range s.entries {
		if writer != own.Writer && e.ownedBy(job) && e.Owner.Step == job.ID.Name {
			own.Former = append(own.Former, writer)
		}
	}
	return put(ctx, tx, table, own)
}

func refusal(job jobs.Job, rival jobs.Claim) error {
	what := "this step's rows"
	instead := "If that writer is still in use, run the step from there."
	if len(rival.Tables) > 0 {
		what = "the rows of " + strings.Join(rival.Tables, ", ")
	}
	switch {
	case rival.Owner.Env != job.Macros.Env:
		instead = "To keep the environments apart, give this one a connection or tables of its own."
	case rival.Owner.Project != job.Project.Name:
		instead = "If that is a different project, give this step another name."
	case !slices.Contains(job.Groups, rival.Owner.Group):
		instead = "That group is no longer defined."
	}
	adopt := advice.Adopt(job.ID.Group)
	if job.Step.Host != "" && rival.Writer != job.Writer() {
		adopt = advice.AdoptStep(job.ID.Group, job.ID.Name, rival.Writer.String())
	}
	return &Refusal{
		advice.Sprintf("%s belong to another writer, so nothing was changed: %s. %s To take them over: %s",
			what, rival.Describe(job.State), instead, adopt),
	}
}
