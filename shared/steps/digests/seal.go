package digests

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Lock puts a seal on slices of one table, apart from those that are Shared.
func Lock(ctx context.Context, db warehouse.Database, ofTable []jobs.Slice, seal jobs.Seal) error {
	own := slices.DeleteFunc(slices.Clone(ofTable), func(slice jobs.Slice) bool { return slice.Shared })
	return changeRegister(ctx, db, own, func(tx warehouse.Tx, r register) error {
		for _, slice := range own {
			e, err := r.find(ctx, tx, entryOf(slice))
			if e != nil {
				e.Seals = append(without(e.Seals, seal.Run), seal)
				err = r.save(ctx, tx, e)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Unlock lifts the seal of one run from the table of some slices.
func Unlock(ctx context.Context, db warehouse.Database, ofTable []jobs.Slice, run string) error {
	own := slices.DeleteFunc(slices.Clone(ofTable), func(slice jobs.Slice) bool { return slice.Shared })
	return changeRegister(ctx, db, own, func(tx warehouse.Tx, r register) error {
		sealed, err := r.read(ctx, tx, "sealed > 0")
		for _, e := range sealed {
			if rest := without(e.Seals, run); len(rest) < len(e.Seals) && err == nil {
				e.Seals = rest
				err = r.save(ctx, tx, e)
			}
		}
		return err
	})
}

func without(seals []jobs.Seal, run string) []jobs.Seal {
	return slices.DeleteFunc(seals, func(seal jobs.Seal) bool { return seal.Run == run })
}

// changeRegister does work on the entries of the table of some slices, under their lock.
func changeRegister(
	ctx context.Context, db warehouse.Database, ofTable []jobs.Slice, work func(warehouse.Tx, register) error,
) error {
	if len(ofTable) == 0 {
		return nil
	}
	// An audit may read a database in which Weir has no table, and no right to write.
	var r register
	err := db.Read(ctx, func(reader warehouse.Reader) (err error) {
		r, err = registerNamed(ctx, reader, ofTable[0].Table)
		return err
	})
	if r.sql == "" || err != nil {
		return err
	}
	return db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		if err := r.lock(ctx, tx); err != nil {
			return err
		}
		return work(tx, r)
	})
}

// registerNamed finds the entries of a table by the name that a slice has for it. The table itself may be gone.
func registerNamed(ctx context.Context, reader warehouse.Reader, target string) (register, error) {
	t, err := findTable(ctx, reader, target)
	if len(t.described.Columns) == 0 {
		t.target = target
	}
	return t.register, err
}

func entryOf(slice jobs.Slice) *entry {
	return &entry{Pick: Pick{Stamp: slice.Stamp, Where: slice.Where}, Columns: slice.Columns}
}

// SealedError is the refusal of a change to sealed rows.
type SealedError struct{ message advice.Message }

func (e *SealedError) Error() string { return e.message.Text }

// Actions implements advice.Adviser.
func (e *SealedError) Actions() []advice.Action { return e.message.Next }

// checkSeals refuses a change to a sealed slice. The later cycles of the sealed groups may change one that is not final.
// Their loads may also change one that has a condition, as when they bring late rows: what was appended has a slice of
// its own.
func (b *Book) checkSeals(e *entry) error {
	open := !e.Final || e.Stamp == "" && b.job.Step.FillsTable()
	for _, seal := range e.Seals {
		if end, under := seal.Ends[b.job.ID.Group]; !open || !under || !b.job.Macros.Cycle.End.After(end) {
			return &SealedError{advice.Sprintf("rows of %s are under the seal of %s, and may not change until an "+
				"auditor has reopened it: %s", b.target, seal.Run, advice.Reopen(seal.Run))}
		}
	}
	return nil
}

// Sealed gives the condition for the rows of a table that keep must leave. It is empty if there are none.
func Sealed(ctx context.Context, reader warehouse.Reader, described warehouse.Table) (string, error) {
	r, err := findRegister(ctx, reader, described.SQL)
	if err != nil {
		return "", err
	}
	sealed, err := r.read(ctx, reader, "sealed > 0")
	t := table{register: r, described: described}
	if _, stamped := t.stampColumn(); stamped {
		// A sync seals the whole table as it left it. Later cycles go on, and the rows that it wrote have its stamp.
		sealed = slices.DeleteFunc(sealed, func(e *entry) bool { return e.Pick == Pick{} })
	}
	if len(sealed) == 0 || err != nil {
		return "", err
	}
	return t.anyOf(sealed), nil
}

// anyOf is the condition for the rows that are in any of some slices, other than that of the rows of no run.
func (t table) anyOf(entries []*entry) string {
	var conditions, stamps []string
	for _, e := range entries {
		switch {
		case isStamp(e.Stamp):
			stamps = append(stamps, e.Stamp)
		case e.Pick == Pick{}:
			return everyRow
		case e.Where != "":
			conditions = append(conditions, e.Where)
		}
	}
	if len(stamps) > 0 {
		conditions = append(conditions, t.stamped(stamps))
	}
	return anyOf(conditions)
}
