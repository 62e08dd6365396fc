package extract

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// chooseColumns chooses the columns to read, and their types in a new table.
func (s *Source) chooseColumns(ctx context.Context, target *warehouse.Table) error {
	if err := s.mapping.PrepareCleansing(ctx, s.site, s.job.Log); err != nil {
		return err
	}
	unread, err := s.mapping.Unread(s.relation.offered)
	if err != nil {
		return err
	}
	var others []loadspec.Column
	for _, column := range unread {
		others = append(others, loadspec.Column{Name: s.nameFor(column.Name), From: loadspec.OneOf(column.Name)})
	}
	if err := s.mapping.Admit(s.relation.query.Name, append(others, s.ownStamps()...), target); err != nil {
		return err
	}
	if err := s.refuseRenamed(target); err != nil {
		return err
	}
	if len(s.mapping.Wanted) == 0 {
		return fmt.Errorf("%s has no column to load", s.relation.query.Name)
	}
	for _, column := range s.mapping.Sourced() {
		at, err := s.relation.choose(column)
		if err != nil {
			return err
		}
		s.places = append(s.places, at)
	}
	if len(s.relation.selected) == 0 && len(s.places) > 0 {
		return fmt.Errorf("%s has none of the columns", s.relation.query.Name)
	}
	s.naming = s.keyPlaces()
	if s.naming == nil {
		for _, name := range s.relation.primary {
			// A column that the table hides from select * cannot name a row.
			if at, err := s.relation.choose(loadspec.Column{Name: name}); err == nil {
				s.naming = append(s.naming, at)
			}
		}
	}
	if len(s.mapping.Wanted) == len(s.step.Listed()) {
		return nil
	}
	return s.chooseTypes(ctx, target)
}

// nameFor names a new table's column after the source's. Within one engine it keeps the name exactly. Across engines it
// prefers a form that unquoted SQL finds.
func (s *Source) nameFor(stored string) string {
	if s.sameEngine() {
		return s.target.Database().Dialect().Written(stored)
	}
	return stored
}

// keyPlaces finds the load's key among the columns that are read. It is nil unless the source has all of them.
func (s *Source) keyPlaces() (places []int) {
	for _, name := range s.step.Key {
		at := slices.IndexFunc(s.mapping.Sourced(), func(c loadspec.Column) bool { return s.mapping.Names(name, c) })
		if at < 0 || s.places[at] == convert.Absent {
			return nil
		}
		places = append(places, s.places[at])
	}
	return places
}

// chooseTypes gives each column that the step does not list a type that loses nothing.
func (s *Source) chooseTypes(ctx context.Context, target *warehouse.Table) (err error) {
	found := s.relation.selected
	listed := len(s.step.Listed())
	unsure := target == nil || s.step.NewColumns == loadspec.AddNew &&
		slices.ContainsFunc(s.mapping.Wanted[listed:], func(c loadspec.Column) bool { return s.needsProbe(c, *target) })
	prober, probes := s.relation.db.(warehouse.TypeProber)
	if probes && unsure {
		if found, err = prober.ProbeTypes(ctx, s.relation.selectWhere()); err != nil {
			return s.relation.unreadable(err)
		}
	}
	s.mapping.Sources = make([]warehouse.Column, listed)
	for _, wanted := range s.mapping.Wanted[listed:] {
		at, _ := s.relation.choose(wanted) // it has been chosen before
		column, own := found[at], warehouse.Column{}
		// The catalogue may know a type better than a result does.
		if s.relation.described != nil && !s.relation.dialect.NoLimits {
			own, _ = s.relation.described.Column(s.relation.dialect.Written(column.Name))
			column.Type = cmp.Or(own.Type, column.Type)
		}
		if probes && target != nil && column.Type.Kind == rows.Other {
			// It has no value to show a type, so the table's will do.
			if has, found := target.Column(wanted.Name); found {
				has.Name = column.Name
				s.mapping.Sources = append(s.mapping.Sources, has)
				continue
			}
		}
		switch {
		case s.sameEngine() && column.Native != "":
		case s.sameEngine() && column.Type.Kind == rows.Other && own.Native != "":
			column.Native = own.Native
		default:
			column = withNative(column, s.target.Database().Dialect())
		}
		s.mapping.Sources = append(s.mapping.Sources, column)
	}
	return nil
}

// needsProbe tells whether only a column's values can say what type it needs in the table.
func (s *Source) needsProbe(wanted loadspec.Column, target warehouse.Table) bool {
	has, found := target.Column(wanted.Name)
	if !found {
		return !s.mapping.HasPlace(wanted, &target)
	}
	at, _ := s.relation.choose(wanted) // it has been chosen before
	return s.relation.selected[at].Type.Kind == rows.Other && has.Type.Kind != rows.Text
}

// withNative gives a column the dialect's nearest type that holds its values.
func withNative(column warehouse.Column, d warehouse.Dialect) warehouse.Column {
	t := &column.Type
	if t.Kind == rows.Other {
		t.Kind = rows.Text
	} else if t.Kind == rows.Decimal && (t.Scale < 0 || t.Scale > t.Precision) {
		t.Precision, t.Scale = 0, 0
	}
	column.Native = d.TypeName(*t)
	return column
}

func (s *Source) sameEngine() bool {
	return s.relation.dialect.SameEngine(s.target.Database().Dialect())
}

func (s *Source) selection() convert.Selection {
	return convert.Selection{
		Columns: s.relation.selected, Places: s.places, Naming: s.naming, SameEngine: s.sameEngine(),
	}
}
