package infer

import (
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
	mixed bool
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
	if s.parser != nil && (s.why != nil || !next.Holds(s.Type)) {
		s.mixed = s.mixed || next != s.Type
		return
	}
	s.Type = next
	s.parser, _ = cells.NewParser(next, rows.Notation{}) // it has no format to be wrong
}

func (s *stated) check(field formats.Field) {
	if s.next != nil {
		s.takeNext()
	}
	// Only a time or a decimal can lie outside its own type.
	if s.why != nil || !s.mixed && !s.Kind.Temporal() && s.Kind != rows.Decimal {
		return
	}
	if s.why = s.parser.Parse(&field, new(rows.Value)); s.why != nil {
		s.misfit = sample(field.Text)
	}
}

func (in *inferrer) statedType(column string, s *stated) rows.Type {
	if s.why == nil {
		return s.Type
	}
	in.note("%s is text, although the file has it as a %s, since %s %v.", column, s.Type, s.misfit, s.why)
	return rows.Type{Kind: rows.Text}
}
