// Package cells finds a source's cells by their headings, and reads them as typed values. Loading and inference share
// it, so that what inference proposes is what a load can read.
package cells

import (
	"errors"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// These say why a cell cannot be read.
var (
	ErrFormula = errors.New("is a formula that was saved without its value; open the workbook in a spreadsheet, " +
		"and save it again")
	errSerial = errors.New("is a number, not a date; in a workbook, format its cell as a date, " +
		"or else give the column a format such as DDMMYYYY")
	ErrRepeated = errors.New("occurs more than once in the record, and a column holds one value")
)

// Parser reads a field as one type. What the file itself holds as a number or a time is not subject to the load's
// decimal mark or date format.
type Parser struct {
	// Written reads a cell that the file holds as text.
	Written      *rows.Parser
	number, time *rows.Parser
	notation     rows.Notation
}

// NewParser fails if a format does not suit the type. The formats of a column, if any, take the place of the notation's.
func NewParser(t rows.Type, notation rows.Notation, formats ...string) (*Parser, error) {
	if len(formats) == 0 {
		formats = loadspec.OneOf(notation.Format)
	}
	written, err := rows.NewParserOfAny(t, notation, formats)
	if err != nil {
		return nil, err
	}
	p := &Parser{Written: written, notation: notation}
	notation.Decimal = '.'
	p.number, _ = rows.NewParserOfAny(t, notation, formats)
	p.time, _ = rows.NewParserOfAny(t, notation, nil)
	return p, nil
}

// Total gives the figure in a cell of a footer: as a plain number, even if only the total has a unit, or else as it is
// written. It is empty if the cell is blank or a label. The parser must be one of decimals.
func (p *Parser) Total(field formats.Field) string {
	text := rows.Trim(field.Text)
	if formats.IsWord(text) {
		return ""
	}
	var v rows.Value
	err := p.Parse(&field, &v)
	if format := rows.AmountFormat(text); err != nil && format != "" {
		if withUnit, bad := rows.NewParserOfAny(p.Written.Type, p.notation, []string{format}); bad == nil {
			err = withUnit.Parse(text, &v)
		}
	}
	if err != nil {
		return string(text)
	}
	return string(v.AppendText(nil, p.Written.Type))
}

// Parse sets v from a field, as rows.Parser does from text.
func (p *Parser) Parse(field *formats.Field, v *rows.Value) error {
	switch field.Form {
	case formats.Written:
		return p.Written.Parse(field.Text, v)
	case formats.Number:
		err := p.number.Parse(field.Text, v)
		kind := p.number.Type.Kind
		if err != nil && (kind == rows.Date || kind == rows.Timestamp || kind == rows.TimestampTZ) {
			return errSerial
		}
		return err
	case formats.Time:
		return p.time.Parse(field.Text, v)
	case formats.Formula:
		return ErrFormula
	}
	return ErrRepeated
}

// Notation is how a source writes its numbers.
func Notation(from loadspec.Source, head formats.Head) rows.Notation {
	// Spreadsheets separate fields with semicolons in the countries where the comma is the decimal mark.
	notation := rows.Notation{MayGroupWithPoints: head.Delimiter == ";"}
	if from.Decimal != "" {
		notation.Decimal = from.Decimal[0]
	}
	return notation
}
