package extract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// leaveOutExcluded makes the table seem to lack its excluded columns. No statement then names them, so they reach no
// reject, sample or log, and the user needs no right to read them.
func (r *relation) leaveOutExcluded() error {
	kept := slices.Clone(r.described.Columns)
	for _, exclusion := range r.replica.Exclude {
		matches := func(column warehouse.Column) bool { return loadspec.Matches(exclusion.Column, column.Name) }
		if exclusion.Required && !slices.ContainsFunc(r.described.Columns, matches) {
			return fmt.Errorf("exclude has %s, which matches none of its columns. If the column was renamed, "+
				"write the new name there; if it was dropped, remove the entry", exclusion.Entry)
		}
		kept = slices.DeleteFunc(kept, matches)
	}
	for _, excluded := range r.replica.Excluded {
		if _, found := r.described.Column(excluded.Column); !found {
			return fmt.Errorf("the excluded column %s is gone, and may be there under another name. %s",
				excluded.Column, excluded.WayOn())
		}
	}
	if len(kept) == 0 {
		return errors.New("exclude leaves none of its columns; exclude the table instead")
	}
	r.described.Columns = kept
	r.query = r.query.only(r.dialect.Names(kept, nil))
	return nil
}

// refuseRenamed fails a replica that would start to copy what may be something excluded, under another name: a new table,
// or a new column that is called the same. target is nil if there is no copy yet.
func (s *Source) refuseRenamed(target *warehouse.Table) error {
	if s.step.Replica == nil {
		return nil
	}
	for _, gone := range s.step.Replica.Gone {
		for _, column := range s.mapping.Wanted[len(s.step.Listed()):] {
			if target == nil || strings.EqualFold(column.Headings()[0], gone.Column) && !s.mapping.HasPlace(column, target) {
				return fmt.Errorf("%s was excluded and is gone, and %s may now hold it, so nothing was loaded. %s",
					gone, s.relation.query.Name, gone.WayOn())
			}
		}
	}
	return nil
}

// ownStamps gives other names to those columns of a replica's source that are called as Weir's stamps are.
func (s *Source) ownStamps() (renamed []loadspec.Column) {
	if s.step.Replica == nil {
		return nil
	}
	offered := steps.ColumnNames(s.relation.offered)
	for _, name := range offered {
		if !steps.IsStamp(name) {
			continue
		}
		if inCopy := loadspec.StampInCopy(name, offered); s.step.ColumnNamed(inCopy) < 0 {
			renamed = append(renamed, loadspec.Column{Name: inCopy, From: loadspec.OneOf(name)})
		}
	}
	return renamed
}
