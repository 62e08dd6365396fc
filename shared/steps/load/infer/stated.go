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
	// misfit is the first value that Weir's type cannot hold, such as a time in nanoseconds, and why says so.
	misfit string
	why    error
}

// stateTypes replaces every guess, if the file has types.
func (in *inferrer) stateTypes() {
	for i, t := range in.head.Types {
		parser, _ := cells.NewParser(t, rows.Notation{}) // it has no format to be wrong
		in.profiles[i] = &profile{stated: &stated{Type: t, parser: parser}}
	}
}

func (s *stated) check(field formats.Field) {
	// Only a time or a decimal can lie outside its type.
	if s == nil || s.why != nil || !s.Kind.Temporal() && s.Kind != rows.Decimal {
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
