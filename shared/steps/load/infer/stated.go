package infer

import (
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/cells"
)

// stated is the type that a file gives a column, so that nothing is guessed from its text.
type stated struct {
	rows.Type
	parser *cells.Parser
	// next, unless nil, is the type in a file that has yet to give a value. One with only NULLs may state any type.
	next *rows.Type
	// mixed is set if a file gives the column another type.
	mixed  bool
	hasNaN bool
	// misfit is the first value that Weir's type cannot hold, such as a time in nanoseconds, and why says so.
	misfit string
	why    error
}

// state replaces every guess with the type that a file gives.
func (p *profile) state(t rows.Type) {
	if p.stated == nil {
		p.stated = &stated{Type: t}
	}
	p.candidates, p.stated.next = nil, &t
}

// takeNext keeps, of the types that several files give, one that holds the others' values, if there is one.
func (s *stated) takeNext() {
	next := *s.next
	s.next = nil
	switch wider, widens := s.WithRoomFor(next); {
	case s.parser == nil || s.why == nil && next.Holds(s.Type):
		s.Type = next
	case s.why == nil && widens && !s.Holds(next):
		s.Type = wider
	case s.why == nil && s.Kind == rows.Int && next.Kind == rows.Float:
		s.Type = next
	default:
		s.mixed = s.mixed || next != s.Type
	}
	s.parser, _ = cells.NewParser(s.Type, rows.Notation{}) // it has no format to be wrong
}

func (s *stated) check(field formats.Field) {
	if s.next != nil {
		s.takeNext()
	}
	s.hasNaN = s.hasNaN || s.Kind == rows.Float && string(field.Text) == notANumber
	// Only a time or a decimal can lie outside its own type.
	if s.why != nil || !s.mixed && !s.Kind.Temporal() && s.Kind != rows.Decimal {
		return
	}
	if s.why = s.parser.Parse(&field, new(rows.Value)); s.why != nil {
		s.misfit = sample(field.Text)
	}
}

// notANumber is a float that SQLite and MySQL cannot hold.
const notANumber = "NaN"

func (in *inferrer) statedType(p *profile) rows.Type {
	s := p.stated
	if s.hasNaN {
		if !slices.Contains(in.From.Nulls, notANumber) {
			in.From.Nulls = append(in.From.Nulls, notANumber)
		}
		p.empty++
		in.note("%s has NaN, which from.nulls loads as NULL. PostgreSQL could keep it.", p.column.Name)
	}
	if s.why == nil {
		return s.Type
	}
	in.note("%s is text, although its type in the file is %s, since %s %v.", p.column.Name, s.Type, s.misfit, s.why)
	return rows.Type{Kind: rows.Text}
}
