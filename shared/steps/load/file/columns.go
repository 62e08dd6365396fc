package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

func hasHeader(from loadspec.Source) bool {
	return from.Header != formats.NoHeader || len(from.Fields) > 0
}

func optionsFor(from loadspec.Source) formats.Options {
	return formats.Options{
		Encoding: from.Encoding, Delimiter: from.Delimiter, Member: from.Member, Sheet: from.Sheet, Record: from.Record,
		Header: from.Header, Footer: from.FooterLines(), Quote: from.Quote,
		Fields: from.Places(), Unit: from.Unit, Merged: from.Merged,
		Trailer: from.Control != nil && from.Control.Trailer,
	}
}

// readerOptions also settles the columns of a file with no header, which are the table's unless the step lists them.
func (s *Source) readerOptions(target *warehouse.Table) (formats.Options, error) {
	options := optionsFor(s.from)
	options.KindOf = func(at int, name string) rows.Kind { return s.kindOf(target, at, name) }
	if hasHeader(s.from) {
		options.AllFields = s.step.NewColumns == loadspec.AddNew || s.step.NewColumns == loadspec.FailOnNew
		for _, column := range s.mapping.Sourced() {
			options.Names = append(options.Names, column.Headings()...)
		}
		return options, nil
	}
	if len(s.mapping.Wanted) == 0 && target != nil {
		for _, column := range target.Columns {
			if !column.Generated && !steps.IsStamp(column.Name) {
				s.mapping.Wanted = append(s.mapping.Wanted, loadspec.Column{Name: s.db.Dialect().Quote(column.Name)})
			}
		}
	}
	options.Width = len(s.mapping.Sourced())
	if options.Width == 0 {
		return options, errors.New("a file with no header needs columns, to name its fields in order")
	}
	return options, nil
}

// kindOf tells the kind of the column that takes a field: as it is declared, else as the table has it, else text.
func (s *Source) kindOf(target *warehouse.Table, at int, name string) rows.Kind {
	for i, column := range s.mapping.Sourced() {
		if hasHeader(s.from) && !cells.HasHeading(column.Headings(), name) || !hasHeader(s.from) && i != at {
			continue
		}
		if declared, err := rows.ParseType(column.Type); column.Type != "" && err == nil {
			return declared.Kind
		}
		if target != nil {
			if found, ok := target.Column(column.Name); ok {
				return found.Type.Kind
			}
		}
	}
	return rows.Text
}

// chooseColumns offers the mapping the fields that the step does not list: those of the first file or, where
// new_columns lets the files differ, those of all.
func (s *Source) chooseColumns(ctx context.Context, target *warehouse.Table) error {
	if err := s.reader.open(ctx); errors.Is(err, io.EOF) {
		return s.Verify(ctx)
	} else if err != nil || !hasHeader(s.from) {
		return err
	}
	mayDiffer := s.step.NewColumns == loadspec.AddNew || s.step.NewColumns == loadspec.IgnoreNew && len(s.step.Columns) == 0
	admit := func(r *reader) error {
		// A file that lacks a listed column has more likely renamed it than gained another.
		if err := s.checkListed(r); err != nil {
			return err
		}
		var unread []loadspec.Column
		for _, heading := range s.unread(r.head) {
			if len(s.step.Columns) == 0 || !steps.IsStamp(heading) {
				unread = append(unread,
					loadspec.Column{Name: s.nameFor(heading, target), From: loadspec.OneOf(heading), Optional: mayDiffer})
			}
		}
		if err := s.mapping.Admit(r.name(), unread, target); err != nil {
			return err
		}
		if target == nil || s.step.NewColumns == loadspec.AddNew {
			s.takeTypes(r.head)
		}
		return nil
	}
	if err := admit(s.reader); err != nil {
		return err
	}
	if mayDiffer {
		if err := s.reader.another(s.reader.Files[s.reader.Done+1:]).eachHead(ctx, admit); err != nil {
			return err
		}
	}
	_, err := s.placesIn(s.reader)
	return err
}

// checkListed fails if a reader's open file does not suit the columns that the step lists.
func (s *Source) checkListed(r *reader) (err error) {
	if len(s.step.Columns) > 0 {
		_, err = s.placesIn(r)
	}
	return err
}

// takeTypes gives the columns that the step does not list the types that a file states, unless an earlier file's are as
// wide.
func (s *Source) takeTypes(head formats.Head) {
	if head.Types == nil {
		return
	}
	index := cells.NewIndex(cells.Headings(head.Header))
	wanted := slices.Clone(s.mapping.Wanted)
	for i := len(s.step.Columns); i < len(wanted); i++ {
		for _, at := range index.FindAny(wanted[i].Headings()...) {
			if so, err := rows.ParseType(wanted[i].Type); err != nil || head.Types[at].Holds(so) {
				wanted[i].Type = head.Types[at].String()
			}
		}
	}
	s.mapping.SetWanted(wanted)
}

// nameFor names the column for a heading that the step does not list. Beside listed ones, it is named as weir inspect
// would list it.
func (s *Source) nameFor(heading string, target *warehouse.Table) string {
	name := heading
	if len(s.step.Columns) > 0 {
		name = cells.PlainName(heading)
	}
	if target == nil {
		return name
	}
	if _, found := target.Column(name); !found {
		if at := cells.Find(steps.ColumnNames(target.Columns), heading); len(at) == 1 {
			return s.db.Dialect().Quote(target.Columns[at[0]].Name)
		}
	}
	return name
}

// unread lists a file's headings that no column is read from.
func (s *Source) unread(head formats.Head) (headings []string) {
	header := cells.Headings(head.Header)
	index, read := cells.NewIndex(header), make([]bool, len(header))
	for _, column := range s.mapping.Sourced() {
		for _, at := range index.FindAny(column.Headings()...) {
			read[at] = true
		}
	}
	for at, heading := range header {
		if !read[at] {
			headings = append(headings, heading)
		}
	}
	return headings
}

// leaveOut fails, or warns, if the open file has fields that are not loaded.
func (s *Source) leaveOut() error {
	r := s.reader
	unread := s.unread(r.head)
	switch {
	case len(unread) == 0 || !hasHeader(s.from) || r.ignores:
		return nil
	case len(s.step.Columns) == 0:
		return r.headerFault("the header has %q, which the files before it lack; set new_columns to add or ignore, "+
			"or list the columns to load under columns", unread[0])
	}
	r.warnUnused(unread)
	return s.mapping.LeaveOut(r.name(), unread)
}

// headerFault words a fault in the header of the open file.
func (r *reader) headerFault(format string, args ...any) error {
	if r.head.HeaderLine == 0 {
		format = strings.Replace(format, "the header", "the file", 1)
	}
	return cells.InFile(r.name(), formats.Errorf(r.head.HeaderLine, format, args...))
}

// placesIn returns, for each sourced column, its place in the rows of a reader's open file, or convert.Absent.
func (s *Source) placesIn(r *reader) ([]int, error) {
	head := r.head
	fields := make([]int, len(s.mapping.Sourced()))
	header := cells.Headings(head.Header)
	index := cells.NewIndex(header)
	refuse := func(format string, args ...any) ([]int, error) { return nil, r.headerFault(format, args...) }
	for i, column := range s.mapping.Sourced() {
		fields[i] = i
		if !hasHeader(s.from) {
			continue
		}
		switch at := index.FindAny(column.Headings()...); {
		case len(at) == 1:
			fields[i] = at[0]
		case len(at) == 0 && column.Optional:
			fields[i] = convert.Absent
		case len(at) == 0:
			return refuse("the header has no column %s%s",
				cells.Quoted(column.Headings()), missingHint(column.Headings(), head, len(s.mapping.Wanted)))
		case len(column.From) > 1:
			return refuse("the header has both %q and %q, which are headings of the one column %s; "+
				"if they differ, load each as a column of its own", header[at[0]], header[at[1]], column.Name)
		default:
			return refuse("the header has both %q and %q; give the column %s one of them as its from",
				header[at[0]], header[at[1]], column.Name)
		}
	}
	if len(fields) > 0 && slices.Max(fields) == convert.Absent {
		return refuse("the header has none of the columns; it has %s", steps.Shorten(strings.Join(header, ", ")))
	}
	return fields, nil
}

func missingHint(names []string, head formats.Head, wanted int) string {
	header := cells.Headings(head.Header)
	if len(header) == 1 && wanted > 1 && head.Delimiter != "" {
		return fmt.Sprintf("; it reads as the one field %q, so check from.delimiter", steps.Shorten(header[0]))
	}
	for _, name := range names {
		if nearest, found := suggest.Nearest(name, header); found {
			return fmt.Sprintf("; if it is %q, give the column that as its from", nearest)
		}
	}
	if head.Sheet != "" {
		return fmt.Sprintf("; the sheet %q has %s. If the rows are on another, set from.sheet",
			head.Sheet, steps.Shorten(strings.Join(header, ", ")))
	}
	if head.Record != "" {
		return fmt.Sprintf("; %s has %s. If a row is another element, set from.record",
			head.Record, steps.Shorten(strings.Join(header, ", ")))
	}
	if head.HeaderLine == 0 {
		return "; it has " + steps.Shorten(strings.Join(header, ", "))
	}
	return fmt.Sprintf("; it has %s. Name the heading with the column's from, or set from.header to the header's "+
		"line, or to false if the file has none", steps.Shorten(strings.Join(header, ", ")))
}
