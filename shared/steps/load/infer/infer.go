// Package infer proposes how to load a file, for weir init, weir inspect and the console.
package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Inference is a proposal for loading a file.
type Inference struct {
	// From is the source as given, with the options that the file needs.
	From    loadspec.Source
	Format  string
	Columns loadspec.Columns
	// Seen has an entry for each column.
	Seen []Seen
	Rows int64
	// Partial is set if reading stopped before the end of the file.
	Partial bool
	// NotNull names the columns that have no NULL; Unique, those of them that are int or text and repeat no value.
	NotNull, Unique []string
	// Notes are what the user should check. Each is one line.
	Notes []string
}

// Seen is what a column holds.
type Seen struct {
	Nulls int64 `json:"nulls"`
	// Samples are the first distinct values, each cut to about 40 bytes.
	Samples []string `json:"samples"`
}

// File reads all of a file that names its fields, and proposes types that hold every value unchanged. What could be
// read two ways stays text, with a note.
func File(ctx context.Context, location files.Location, from loadspec.Source) (Inference, error) {
	return First(ctx, location, from, math.MaxInt64)
}

// First is File, but begins no new block once it has read so many rows.
func First(ctx context.Context, location files.Location, from loadspec.Source, most int64) (Inference, error) {
	source, err := file.OpenSingle(ctx, location, from)
	if err != nil {
		return Inference{}, err
	}
	defer source.Close()
	in := &inferrer{Inference: Inference{From: from, Format: source.Format}, source: source, head: source.Head}
	in.From.Sheet = cmp.Or(from.Sheet, in.head.Sheet)
	in.From.Record = cmp.Or(from.Record, in.head.Record)
	if err := in.nameColumns(); err != nil {
		return Inference{}, cells.InFile(from.File, err)
	}
	in.stateTypes()
	if in.head.TitleLines > 0 {
		in.note("The header seems to be on line %d. What stands above it will not be loaded.", in.head.HeaderLine)
	}
	if err := in.read(ctx, most); err != nil {
		return Inference{}, cells.InFile(from.File, err)
	}
	for _, note := range slices.Concat(in.head.Notes, source.Tail().Notes) {
		in.note("The file %s.", note)
	}
	if source.Tail().Trailer != "" {
		in.From.Control = &loadspec.Control{Trailer: true}
	}
	if in.head.Delimiter != "," {
		in.From.Delimiter = in.head.Delimiter
	}
	in.chooseNulls()
	in.chooseTypes()
	return in.Inference, nil
}

type inferrer struct {
	Inference
	source   *file.Single
	head     formats.Head
	profiles []*profile
}

func (in *inferrer) note(format string, args ...any) {
	in.Notes = append(in.Notes, fmt.Sprintf(format, args...))
}

func (in *inferrer) nameColumns() error {
	seen, taken := map[string]bool{}, map[string]bool{}
	for _, heading := range cells.Headings(in.head.Header) {
		if seen[heading] {
			return &formats.LineError{
				Line:  in.head.HeaderLine,
				Cause: fmt.Sprintf("the header has %q twice; rename one in the file", heading),
			}
		}
		seen[heading] = true
		column := loadspec.Column{Name: cells.PlainName(heading)}
		for n := 2; taken[strings.ToLower(column.Name)]; n++ {
			column.Name = fmt.Sprintf("%s_%d", cells.PlainName(heading), n)
		}
		taken[strings.ToLower(column.Name)] = true
		if column.Name != heading {
			column.From = loadspec.OneOf(heading)
		}
		in.Columns = append(in.Columns, column)
		in.profiles = append(in.profiles, newProfile(cells.Notation(in.From, in.head)))
	}
	at := slices.IndexFunc(in.head.Header, func(h string) bool {
		return h != "" && strings.Trim(h, "0123456789.,-/") == ""
	})
	if at >= 0 && in.head.Types == nil {
		in.note("The heading %q looks like data. If the file has no header, set from.header to false and rename "+
			"the columns.", in.head.Header[at])
	}
	return nil
}

func (in *inferrer) read(ctx context.Context, most int64) error {
	var buffer []byte
	var record formats.Record
	var malformed int64
	var firstFault string
	for ctx.Err() == nil {
		block, err := in.source.Next(buffer)
		in.Partial = err == nil && in.Rows >= most
		if in.Partial || errors.Is(err, io.EOF) {
			if malformed > 0 {
				in.note("%s cannot be read, and will be rejected. The first, %s.",
					steps.Count(malformed, "row"), firstFault)
			}
			return nil
		}
		if err != nil {
			return err
		}
		for block.Next(&record) {
			if reason := block.Unreadable(record.Raw); reason != "" {
				return &formats.LineError{Line: record.Line, Cause: "the row " + reason}
			}
			in.Rows++
			if record.Fault != "" {
				malformed++
				if malformed == 1 {
					firstFault = fmt.Sprintf("on line %d, %s", record.Line, record.Fault)
				}
				continue
			}
			for i, field := range record.Fields {
				if reason := block.Unreadable(field.Text); reason != "" {
					return formats.Errorf(record.Line, "the row %s", reason)
				}
				in.profiles[i].add(field)
			}
		}
		if err := block.Err(); err != nil {
			return err
		}
		buffer = block.Data
		limitHashes(in.profiles)
	}
	return context.Cause(ctx)
}

// chooseNulls lists words such as NA that stand among typed values, unless one is also a value of a text column.
func (in *inferrer) chooseNulls() {
	inText := map[string]bool{}
	for _, p := range in.profiles {
		for _, word := range p.words {
			inText[word] = inText[word] || !p.typed()
		}
	}
	for i, p := range in.profiles {
		if at := slices.IndexFunc(p.words, func(word string) bool { return inText[word] }); at >= 0 && p.typed() {
			in.note("%s is text because of %q, which a text column has too. If it means NULL in both, "+
				"list it in from.nulls.", in.Columns[i].Name, p.words[at])
			p.candidates = nil
		}
	}
	for _, p := range in.profiles {
		for _, word := range p.words {
			if p.typed() && !slices.Contains(in.From.Nulls, spec.Scalar(word)) {
				in.From.Nulls = append(in.From.Nulls, spec.Scalar(word))
			}
		}
	}
}

// chooseMark names the decimal mark if the file both needs that and shows which it is.
func (in *inferrer) chooseMark() byte {
	only := func(mark, other byte) bool {
		return slices.ContainsFunc(in.profiles, func(p *profile) bool {
			return p.number(mark) != nil && p.number(other) == nil
		})
	}
	switch points, commas := only('.', ','), only(',', '.'); {
	case in.From.Decimal != "":
	case commas && !points && in.head.Delimiter != ",":
		in.From.Decimal = ","
	case points && only('.', 0):
		in.From.Decimal = "."
	}
	return cells.Notation(in.From, in.head).Decimal
}

func (in *inferrer) chooseTypes() {
	mark := in.chooseMark()
	for i, p := range in.profiles {
		column := &in.Columns[i]
		t := rows.Type{Kind: rows.Text}
		number, others := p.number(mark), p.others()
		switch {
		case p.stated != nil:
			t = in.statedType(column.Name, p.stated)
		case number != nil:
			t = number.numberType()
		case len(others) > 1 && others[0].Type == others[1].Type && others[0].format != "":
			in.note("%s is text, since its dates read two ways. Make it a %s, with the format %s or %s.",
				column.Name, others[0].Type, others[0].format, others[1].format)
		case len(others) > 0:
			t, column.Format = others[0].Type, loadspec.OneOf(others[0].format)
		case p.number('.') != nil || p.number(',') != nil:
			in.note("%s is text, since its decimal mark is in doubt. If it holds numbers, "+
				"set from.decimal and give it a type.", column.Name)
		}
		column.Type = t.String()
		seen := Seen{Nulls: p.empty, Samples: append([]string{}, p.samples...)}
		if t.Kind != rows.Text {
			seen.Nulls += p.spaces + p.worded
		}
		if p.fault != nil {
			in.note("Some rows will be rejected, unless %s is left out: it %v.", column.Name, p.fault)
		}
		in.Seen = append(in.Seen, seen)
		if seen.Nulls > 0 || in.Rows == 0 {
			continue
		}
		in.NotNull = append(in.NotNull, column.Name)
		if (t.Kind == rows.Text || t.Kind == rows.Int) && p.unique() {
			in.Unique = append(in.Unique, column.Name)
		}
	}
}
