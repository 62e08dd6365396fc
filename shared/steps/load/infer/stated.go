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
	// mixed is set if a file gives the column another type.
	mixed bool
	// misfit is the first value that Weir's type cannot hold, such as a time in nanoseconds, and why says so.
	misfit string
	why    error
}

// state replaces every guess with the type that a file gives. Of those that several files give, it keeps one that holds
// the others' values, if there is one.
func (p *profile) state(t rows.Type) {
	p.candidates = nil
	if p.stated == nil {
		p.stated = &stated{}
	} else if p.stated.why != nil || !t.Holds(p.stated.Type) {
		p.stated.mixed = p.stated.mixed || t != p.stated.Type
		return
	}
	p.stated.Type = t
	p.stated.parser, _ = cells.NewParser(t, rows.Notation{}) // it has no format to be wrong
}

func (s *stated) check(field formats.Field) {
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
