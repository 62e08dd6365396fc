package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// summary merges a load into its summary table, in the transaction that publishes it.
//
// A second table keeps each load's part of every group, stamped, replaced and rolled back just as the detail's rows
// are. The summary is computed from those parts, so no redo or rollback has to subtract anything.
type summary struct {
	*openTable
	from incoming
	step *loadspec.Load
	// name is that of the summary table, with its macros expanded.
	name   string
	tally  Tally
	groups *Groups
	// keys and values are the summary's columns, with the types that a new table gets.
	keys, values []warehouse.Column
	// partColumns are those that a part fills, besides its stamps: the keys, its number of rows, and the values.
	partColumns       []warehouse.Column
	parts, summarised warehouse.Table
	rollup            history.Rollup
}

const (
	rowsColumn   = "weir_rows"
	detailColumn = "weir_detail"
	// sumDigits is the least precision of a sum.
	sumDigits = 38
	// moneyDigits is the widest decimal whose sum stays a number, on an engine that keeps wide decimals as text.
	moneyDigits = 12
)

// mergeSummary brings the summary called name into line with the load, and returns the table of its parts, as SQL. It
// also takes the load out of a summary that it no longer has.
func mergeSummary(ctx context.Context, to *openTable, from incoming, step *loadspec.Load, name string) (string, error) {
	if step.Summary == nil && to.job.Attempt == 1 {
		return "", nil
	}
	if step.Summary == nil || !to.exists() {
		return "", to.history.Withdraw(ctx, to.tx, func(history.Rollup) bool { return false })
	}
	s := &summary{openTable: to, from: from, step: step, name: name, tally: from.rows.Tally()}
	s.groups = cmp.Or(s.tally.Groups, NewGroups(step))
	if err := s.merge(ctx); err != nil {
		return "", fmt.Errorf("the summary %s: %w; nothing was loaded", name, err)
	}
	return s.parts.SQL, nil
}

func (s *summary) merge(ctx context.Context) error {
	s.design()
	// The lock goes by the bare name, since the table may be named with or without its schema.
	if err := s.tx.Lock(ctx, "summary "+steps.LockName(s.dialect, s.name)); err != nil {
		return err
	}
	partsAreNew, err := s.open(ctx)
	if err != nil {
		return err
	}
	stamps, err := s.stampsFor(s.parts, s.now)
	if err != nil {
		return err
	}
	own, slice := s.own(stamps), ""
	source, _ := s.parts.Column(detailColumn)
	stamps = append(stamps, warehouse.Constant{Column: source, Value: rows.Value{Text: []byte(s.target.SQL)}})
	if s.step.Mode == spec.Replace {
		slice = fmt.Sprintf("(%s = %s and %s)", detailColumn, s.dialect.Text(s.target.SQL), s.slice())
	}
	change, err := s.history.Begin(ctx, s.tx, s.parts, partsAreNew, slice, own)
	if err != nil {
		return err
	}
	isNew := s.rollup.Created
	if before := change.Rollup(); before != nil && !before.Same(s.rollup) {
		return errRedefined
	} else if before != nil {
		s.rollup.Created = isNew || before.Created
	}
	removed, err := s.clear(ctx, change)
	if err != nil {
		return err
	}
	added, err := s.addParts(ctx, stamps)
	if err != nil {
		return err
	}
	inSummary, inParts := everyRow, everyRow
	if removed == 0 && !isNew {
		if inSummary, inParts, err = s.touched(ctx, own); err != nil {
			return err
		}
	}
	if err := s.history.Refresh(ctx, s.tx, s.rollup, s.parts.SQL, inSummary, inParts); err != nil {
		return err
	}
	if err := s.reconcile(ctx, own, inSummary, inParts); err != nil {
		return err
	}
	if err := s.claimSummary(ctx); err != nil {
		return err
	}
	change.Feeds(s.rollup)
	return change.Record(ctx, added)
}

// claimSummary has the load answer for the whole summary table, as it leaves it.
func (s *summary) claimSummary(ctx context.Context) error {
	book, err := digests.Open(ctx, s.tx, s.job, s.summarised)
	if err != nil {
		return err
	}
	uncovered, err := book.Take(ctx, digests.Claim{From: s.carriedOn()})
	if err != nil {
		return err
	}
	own, err := book.Slices(ctx)
	s.slices = slices.Concat(s.slices, uncovered, own)
	return err
}

func (s *summary) column(name string, t rows.Type) warehouse.Column {
	return warehouse.Column{Name: name, Type: t, Native: s.dialect.TypeName(t)}
}

// like makes a column with the type of one of the loaded table's.
func (s *summary) like(name string, at int) warehouse.Column {
	target := s.from.shape.Columns[at]
	return warehouse.Column{
		Name: name, Type: target.Type, Native: cmp.Or(target.Native, s.dialect.TypeName(target.Type)),
	}
}

// design works out the columns of both tables, and the query that leads from one to the other.
func (s *summary) design() {
	whole := rows.Type{Kind: rows.Int}
	for _, name := range s.step.Summary.By {
		if at := s.step.ColumnNamed(name); at >= 0 {
			key := s.like(s.from.shape.Columns[at].Name, at)
			s.keys = append(s.keys, key)
			s.partColumns = append(s.partColumns, key)
		} else {
			s.keys = append(s.keys, s.column(steps.CycleStamp, steps.Stamps[0].Type))
		}
	}
	s.partColumns = append(s.partColumns, s.column(rowsColumn, whole))
	s.rollup.By = s.dialect.Names(s.keys, nil)
	s.rollup.Select = s.rollup.By
	for i, m := range s.groups.measures {
		// The name says what the column holds, so that a change of meaning is a change of the query.
		meaning := sha256.Sum256([]byte(strings.ToLower(m.Name + " " + m.Function + " " + m.Column)))
		part := s.column(fmt.Sprintf("weir_%d_%x", i, meaning[:4]), whole)
		if m.Function != "count" {
			part = s.like(part.Name, m.column)
		}
		value := part
		if t := part.Type; m.Function == "sum" && t.Kind == rows.Int {
			part, value = s.column(part.Name, whole), s.column("", whole)
		} else if m.Function == "sum" {
			t = s.from.shape.Columns[m.column].Declared
			digits := min(max(sumDigits, t.Precision+moneyDigits), rows.MaxPrecision)
			part = s.column(part.Name, rows.Type{Kind: rows.Decimal, Precision: digits, Scale: t.Scale})
			value = part
			if s.dialect.NumberDigits > 0 && t.Precision <= moneyDigits {
				value = s.column("", rows.Type{Kind: rows.Decimal, Precision: s.dialect.NumberDigits, Scale: t.Scale})
			}
		}
		value.Name = s.dialect.Stored(m.Name)
		s.partColumns = append(s.partColumns, part)
		s.values = append(s.values, value)
		s.rollup.Select += ", " + s.aggregate(strings.Replace(m.Function, "count", "sum", 1), part)
	}
}

func (s *summary) aggregate(function string, of warehouse.Column) string {
	inexact, ok := s.tx.(warehouse.Inexact)
	if ok && of.Type.Kind == rows.Decimal && (function == "min" || function == "max") {
		function = inexact.Extreme(function)
	}
	return function + "(" + s.dialect.Quote(of.Name) + ")"
}

// clear deletes the parts whose rows the load has deleted from the detail.
func (s *summary) clear(ctx context.Context, change *history.Change) (int64, error) {
	if s.step.Mode != spec.Replace {
		return change.ClearOwn(ctx)
	}
	if _, err := warehouse.Any(ctx, s.tx, s.parts.SQL, s.slice()); err != nil {
		return 0, fmt.Errorf("to.where may name only etl_cycle and the columns in by: %w", err)
	}
	return change.ClearSlice(ctx)
}

// addParts stores the groups that were gathered as the rows passed. If those do not stand for every row, as after a
// pause, the database groups the rows that it has just taken.
func (s *summary) addParts(ctx context.Context, stamps []warehouse.Constant) (int64, error) {
	if s.tally.Loaded == 0 {
		return 0, nil
	}
	if g := s.groups; g.found != nil && g.rows == s.tally.Loaded {
		batch, err := g.batch(s.partColumns)
		if err != nil {
			return 0, err
		}
		return s.tx.Insert(ctx, warehouse.Insertion{
			Table: s.parts.SQL, Columns: s.partColumns, Constants: stamps, Next: warehouse.Once(batch),
		})
	}
	detail, ours := s.target.SQL, s.own(s.stamps)
	if s.from.staging != "" {
		detail, ours = s.from.staging, everyRow
	} else if s.step.Mode == spec.Replace {
		ours = s.slice()
	}
	if ours == "" {
		return 0, fmt.Errorf("this load's rows cannot be told from the rest of %s; "+
			"add the column etl_load bigint to it", s.table)
	}
	var selected []string
	keys := s.partColumns[:len(s.groups.by)]
	for _, key := range keys {
		selected = append(selected, s.dialect.Quote(key.Name))
	}
	selected = append(selected, "count(*)")
	for _, m := range s.groups.measures {
		if m.column < 0 {
			selected = append(selected, "count(*)")
		} else {
			selected = append(selected, s.aggregate(m.Function, s.from.shape.Columns[m.column].Column))
		}
	}
	query, err := steps.Exact(s.tx, "select "+strings.Join(selected, ", "))
	if err != nil {
		return 0, err
	}
	query += s.dialect.Constants(stamps) + " from " + detail + " where " + ours
	if len(keys) > 0 {
		query += " group by " + s.dialect.Names(keys, nil)
	}
	return s.tx.Exec(ctx, s.dialect.InsertFrom(s.parts.SQL, s.dialect.Names(s.partColumns, stamps), query))
}

// touched gives conditions that take in every group that the load has a part of, and perhaps more.
func (s *summary) touched(ctx context.Context, own string) (inSummary, inParts string, err error) {
	inSummary, inParts = everyRow, everyRow
	for _, key := range s.keys {
		name := s.dialect.Quote(key.Name)
		hasNull, err := warehouse.Any(ctx, s.tx, s.parts.SQL, own+" and "+name+" is null")
		if err != nil {
			return "", "", err
		}
		merged, _ := s.summarised.Column(key.Name)
		if !hasNull {
			among := fmt.Sprintf(" in (select %s from %s where %s)", name, s.parts.SQL, own)
			inSummary += " and " + s.dialect.Quote(merged.Name) + among
			inParts += " and " + name + among
		}
	}
	return inSummary, inParts, nil
}

// reconcile compares the load's parts with what was loaded, and the summary with its parts.
func (s *summary) reconcile(ctx context.Context, own, inSummary, inParts string) error {
	agree := func(what string, want *rows.Sum, table warehouse.Table, column warehouse.Column, where string) error {
		held, err := s.tx.Sum(ctx, table.SQL, column, where)
		if err == nil && held.Text(0) != want.Text(0) {
			return fmt.Errorf("%s should come to %s, and comes to %s", what, want.Text(0), held.Text(0))
		}
		return err
	}
	var loaded rows.Sum
	loaded.Add(&rows.Value{Int: s.tally.Loaded})
	parts := s.partColumns[len(s.groups.by):]
	if s.where != "" {
		own += " and " + s.where
	}
	if err := agree("the number of rows", &loaded, s.parts, parts[0], own); err != nil {
		return err
	}
	for i, m := range s.groups.measures {
		if m.Function == "sum" {
			at := slices.IndexFunc(s.from.shape.Totals, func(total Total) bool { return total.Column == m.column })
			if err := agree(m.Name, s.tally.Sums[at], s.parts, parts[1+i], own); err != nil {
				return err
			}
		} else if m.Function != "count" {
			continue
		}
		merged, _ := s.summarised.Column(s.values[i].Name)
		want, err := s.tx.Sum(ctx, s.parts.SQL, parts[1+i], inParts)
		if err == nil {
			err = agree(m.Name, want, s.summarised, merged, inSummary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
