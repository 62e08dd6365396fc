package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// wanted is a column to load. If the step does not declare it, it has no Type.
type wanted = spec.Column

func heading(column wanted) string { return cmp.Or(column.From, column.Name) }

func hasHeader(from spec.Source) bool {
	return from.Header == nil || *from.Header || len(from.Fields) > 0
}

func optionsFor(from spec.Source) formats.Options {
	return formats.Options{
		Encoding: from.Encoding, Delimiter: from.Delimiter, Member: from.Member, Sheet: from.Sheet, Record: from.Record,
		Header: from.Header, Fields: from.Places(), Unit: from.Unit, Merged: from.Merged, Trailer: from.Control != nil && from.Control.Trailer,
	}
}

func (l *load) readerOptions(target *warehouse.Table) (formats.Options, error) {
	options := optionsFor(l.From)
	l.wanted = l.Columns
	options.KindOf = func(at int, name string) rows.Kind { return l.kindOf(target, at, name) }
	if hasHeader(l.From) {
		for _, column := range l.sourced() {
			options.Names = append(options.Names, heading(column))
		}
		return options, nil
	}
	if len(l.wanted) == 0 && target != nil {
		for _, column := range target.Columns {
			if !column.Generated && !steps.IsStamp(column.Name) {
				l.wanted = append(l.wanted, wanted{Name: l.dialect.Quote(column.Name)})
			}
		}
	}
	if options.Width = len(l.sourced()); options.Width == 0 {
		return options, errors.New("a file with no header needs columns, to name its fields in order")
	}
	return options, nil
}

// kindOf tells the kind of the column that takes a field: as it is declared, else as the table has it, else text.
func (l *load) kindOf(target *warehouse.Table, at int, name string) rows.Kind {
	for i, column := range l.sourced() {
		if hasHeader(l.From) && formats.LooseKey(heading(column)) != formats.LooseKey(name) || !hasHeader(l.From) && i != at {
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

// chooseColumns takes the columns from the first header, unless the step has them.
func (l *load) chooseColumns(ctx context.Context, target *warehouse.Table) error {
	if err := l.source.open(ctx); errors.Is(err, io.EOF) {
		return l.checkControl(ctx)
	} else if err != nil {
		return err
	}
	if len(l.wanted) > 0 {
		return nil
	}
	for _, name := range headings(l.source.head.Header) {
		column := wanted{Name: name, From: name}
		if target != nil {
			if _, found := target.Column(name); !found {
				if at := findHeading(steps.ColumnNames(target.Columns), name); len(at) == 1 {
					column.Name = l.dialect.Quote(target.Columns[at[0]].Name)
				}
			}
		}
		l.wanted = append(l.wanted, column)
	}
	_, err := l.findFields(l.source.head)
	return err
}

// headings names the fields whose heading is empty.
func headings(header []string) []string {
	names := slices.Clone(header)
	for i, name := range names {
		if name == "" {
			names[i] = fmt.Sprintf("column_%d", i+1)
		}
	}
	return names
}

// headingIndex finds headings by ever looser forms of their names.
type headingIndex [3]map[string][]int

var headingForms = [len(headingIndex{})]func(string) string{strings.TrimSpace, formats.Key, formats.LooseKey}

func indexHeadings(header []string) (index headingIndex) {
	for level, form := range headingForms {
		index[level] = map[string][]int{}
		for i, name := range header {
			index[level][form(name)] = append(index[level][form(name)], i)
		}
	}
	return index
}

// find returns the places of the headings that match name most closely.
func (index headingIndex) find(name string) []int {
	for level, form := range headingForms {
		if at := index[level][form(name)]; at != nil {
			return at
		}
	}
	return nil
}

func findHeading(header []string, name string) []int { return indexHeadings(header).find(name) }

// findFields returns, for each sourced column, its place in the rows of the open file.
func (l *load) findFields(head formats.Head) ([]int, error) {
	fields := make([]int, len(l.sourced()))
	header := headings(head.Header)
	index := indexHeadings(header)
	refuse := func(format string, args ...any) ([]int, error) {
		if head.HeaderLine == 0 {
			format = strings.Replace(format, "the header", "the file", 1)
		}
		return nil, inFile(l.source.name(), formats.Errorf(head.HeaderLine, format, args...))
	}
	for i, column := range l.sourced() {
		if fields[i] = i; !hasHeader(l.From) {
			continue
		}
		switch at := index.find(heading(column)); len(at) {
		case 0:
			return refuse("the header has no column %q%s", heading(column), missingHint(heading(column), head, len(l.wanted)))
		case 1:
			fields[i] = at[0]
		default:
			return refuse("the header has %q twice, as fields %d and %d; rename one in the file", heading(column), at[0]+1, at[1]+1)
		}
	}
	var unused []string
	for i, name := range header {
		if !slices.Contains(fields, i) {
			unused = append(unused, name)
		}
	}
	if len(unused) > 0 && len(l.Columns) == 0 {
		return refuse("the header has %q, which the files before it lack; list the columns to load under columns", unused[0])
	}
	if len(unused) > 0 {
		l.source.warnUnused(unused)
	}
	return fields, nil
}

func missingHint(name string, head formats.Head, wanted int) string {
	header := headings(head.Header)
	if len(header) == 1 && wanted > 1 && head.Delimiter != "" {
		return fmt.Sprintf("; it reads as the one field %q, so check from.delimiter", steps.Shorten(header[0]))
	}
	if nearest, found := suggest.Nearest(name, header); found {
		return fmt.Sprintf("; if it is %q, give the column that as its from", nearest)
	}
	if head.Sheet != "" {
		return fmt.Sprintf("; the sheet %q has %s. If the rows are on another, set from.sheet", head.Sheet, steps.Shorten(strings.Join(header, ", ")))
	}
	if head.Record != "" {
		return fmt.Sprintf("; %s has %s. If a row is another element, set from.record", head.Record, steps.Shorten(strings.Join(header, ", ")))
	}
	if head.HeaderLine == 0 {
		return "; it has " + steps.Shorten(strings.Join(header, ", "))
	}
	return fmt.Sprintf("; it has %s. Name the heading with the column's from, or set from.header to false if the file has no header", steps.Shorten(strings.Join(header, ", ")))
}
