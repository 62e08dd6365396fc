package reports

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
)

// slicesAtOnce is the most that are verified before the time is looked at again.
const slicesAtOnce = 64

// verifyData compares some more slices with the warehouse.
func (s *sitting) verifyData(ctx context.Context) error {
	if len(s.unverified) == 0 {
		if err := s.takeSlices(ctx); err != nil {
			return err
		}
	}
	verdicts, err := s.data.Verify(ctx, s.unverified[:min(len(s.unverified), slicesAtOnce)])
	if err != nil {
		return fmt.Errorf("cannot verify the data (a report can also leave that out): %w", err)
	}
	for _, verdict := range verdicts {
		s.found.Tables = addToTable(s.found.Tables, TableCheck{
			Connection: verdict.Connection, Table: verdict.Table, Verdicts: verdictsOf(verdict.Status),
		})
		if verdict.Status != jobs.DataUnchanged {
			s.found.Findings = append(s.found.Findings, verdict)
		}
	}
	s.unverified = s.unverified[len(verdicts):]
	s.Done += len(verdicts)
	return nil
}

// takeSlices finds the part that the data check has come to, and takes the rest of its slices. The last part is what
// this call has found.
func (s *sitting) takeSlices(ctx context.Context) error {
	done, found := s.Done, s.found
	for _, stored := range s.Parts {
		if done >= stored.Slices {
			done -= stored.Slices
			continue
		}
		found = Contents{}
		if err := s.load(ctx, partBlob, stored.ID, &found); err != nil {
			return err
		}
		break
	}
	// The sort is stable, so each call finds the same order.
	jobs.SortByTable(found.Slices)
	s.unverified = found.Slices[done:]
	return nil
}

// addToTable adds to the last table's counts, if that is the same one.
func addToTable(tables []TableCheck, more TableCheck) []TableCheck {
	last := len(tables) - 1
	if last < 0 || tables[last].Connection != more.Connection || tables[last].Table != more.Table {
		return append(tables, more)
	}
	tables[last].add(more.Verdicts)
	return tables
}
