package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// column is one column of the file.
type column struct {
	ExportColumn
	// at is its place in the source.
	at    int
	typed rows.Type
	// stored is its type in a file that has types.
	stored rows.Type
	// parser is set if the source's text is checked and written anew.
	parser *rows.Parser
	// With a format, formatter writes the value in zone, and checker reads it back.
	formatter *rows.TimeWriter
	checker   *rows.Parser
	zone      *time.Location
	// summed is set if it is one of the totals.
	summed bool
	// value is the current row's, if there is a parser.
	value rows.Value
}

func findColumn(source []warehouse.Column, name string) (int, error) {
	found, err := steps.ColumnOf(warehouse.Table{Columns: source}, "the source", name)
	if err != nil {
		return 0, err
	}
	return slices.Index(steps.ColumnNames(source), found.Name), nil
}

func (e *export) chooseColumns(source []warehouse.Column) error {
	wanted := slices.Clone(e.Columns)
	seen := map[string]bool{}
	for _, found := range source {
		if seen[found.Name] {
			return fmt.Errorf("the query has two columns named %s; rename one with as", found.Name)
		}
		seen[found.Name] = true
		if len(e.Columns) == 0 && !steps.IsStamp(found.Name) {
			wanted = append(wanted, ExportColumn{Name: found.Name})
		}
	}
	if len(wanted) == 0 {
		return errors.New("the source has only etl_ columns; name those to write under columns")
	}
	e.columns = nil
	for _, definition := range wanted {
		c, err := e.newColumn(definition, source)
		if err != nil {
			return fmt.Errorf("column %s: %w", definition.Name, err)
		}
		e.columns = append(e.columns, c)
	}
	if err := e.checkPartitionColumns(); err != nil {
		return err
	}
	for _, name := range e.Totals {
		if !slices.ContainsFunc(e.columns, func(c *column) bool { return strings.EqualFold(c.Name, name) }) {
			return fmt.Errorf("totals: the export has no column %q", name)
		}
	}
	return nil
}

func (e *export) newColumn(definition ExportColumn, source []warehouse.Column) (c *column, err error) {
	c = &column{ExportColumn: definition}
	if c.at, err = findColumn(source, cmp.Or(c.From, c.Name)); err != nil {
		return nil, err
	}
	// Only a type that the step declares sets limits, since a database may not hold a column to its own.
	c.typed = rows.Type{Kind: source[c.at].Type.Kind, Scale: source[c.at].Type.Scale}
	if c.Type != "" {
		if c.typed, err = rows.ParseType(c.Type); err != nil {
			return nil, err
		}
	}
	c.summed = slices.ContainsFunc(e.Totals, func(name string) bool { return strings.EqualFold(name, c.Name) })
	if c.summed {
		if c.typed.Kind == rows.Other {
			c.typed.Kind = rows.Decimal
		} else if c.typed.Kind != rows.Int && c.typed.Kind != rows.Decimal {
			return nil, fmt.Errorf("totals needs an int or decimal column, but this is %s; "+
				"give it a type under columns", c.typed)
		}
	}
	c.stored = c.storedType(source[c.at].Type)
	notation := rows.Notation{Decimal: '.', Zone: e.job.Macros.Calendar.Location()}
	if c.Type != "" || c.Format != "" || c.summed {
		c.parser, _ = rows.NewParser(c.typed, notation) // it has no format to be wrong
	}
	if c.Format == "" {
		return c, nil
	}
	notation.Format, c.zone = c.Format, time.UTC
	if c.typed.Kind == rows.TimestampTZ {
		c.zone = notation.Zone
	}
	if c.checker, err = rows.NewParser(c.typed, notation); err == nil {
		c.formatter, err = rows.NewTimeWriter(c.Format)
	}
	return c, err
}

// widestDecimal is the most digits that Athena, Trino and Spark read.
const widestDecimal = 38

func (c *column) storedType(source rows.Type) rows.Type {
	t := c.typed
	switch {
	case c.Format != "":
		return rows.Type{Kind: rows.Text}
	case t.Kind == rows.Decimal && c.Type == "" && source.Precision > 0:
		// In PostgreSQL and Oracle a scale may be negative, or above the precision.
		whole, scale := max(source.Precision-source.Scale, 0), max(source.Scale, 0)
		t.Precision, t.Scale = min(whole+scale, widestDecimal), min(scale, widestDecimal)
	}
	return t
}

// fill makes a cell of the source's text. An error completes a sentence that starts with the value.
func (c *column) fill(cell *formats.Cell, text *string, source warehouse.Rows) error {
	*cell = formats.Cell{Kind: c.typed.Kind, Null: true}
	c.value = rows.Value{Null: true}
	switch {
	case text == nil:
		return nil
	case !utf8.ValidString(*text):
		return errors.New("is not valid UTF-8")
	}
	cell.Text, cell.Null = *text, false
	if c.parser != nil {
		if err := c.convert(cell); err != nil {
			return err
		}
	}
	if cell.Kind == rows.Other {
		if loose, ok := source.(warehouse.LooseRows); ok && loose.IsNumber(c.at) {
			cell.Kind = rows.Decimal
		}
	}
	// NaN has no number's form, and SQLite lets any column hold any text.
	if cell.Kind.Numeric() && !isNumber(cell.Text) ||
		cell.Kind == rows.Bool && cell.Text != "true" && cell.Text != "false" {
		cell.Kind = rows.Text
	}
	return nil
}

func (c *column) convert(cell *formats.Cell) error {
	if err := c.parser.Parse([]byte(cell.Text), &c.value); err != nil {
		return err
	}
	if c.value.Null {
		cell.Text, cell.Null = "", true
		return nil
	}
	var buffer [48]byte
	if c.formatter == nil {
		cell.Text = string(c.value.AppendText(buffer[:0], c.typed))
		return nil
	}
	micros := c.value.Int
	if c.typed.Kind == rows.Date {
		micros *= day.Microseconds()
	}
	written := c.formatter.Append(buffer[:0], time.UnixMicro(micros).In(c.zone))
	var back rows.Value
	if err := c.checker.Parse(written, &back); err != nil || back.Int != c.value.Int {
		return fmt.Errorf("cannot be written as %s without loss; give a fuller format, "+
			"or shorten the value in the query", c.Format)
	}
	cell.Text = string(written)
	cell.Kind = rows.Text
	return nil
}

// isNumber tells whether text is a number as JSON writes one.
func isNumber(text string) bool {
	digits := func() (count int) {
		for count < len(text) && text[count]-'0' <= 9 {
			count++
		}
		text = text[count:]
		return count
	}
	text = strings.TrimPrefix(text, "-")
	padded := strings.HasPrefix(text, "0")
	if count := digits(); count == 0 || padded && count > 1 {
		return false
	}
	var found bool
	if text, found = strings.CutPrefix(text, "."); found && digits() == 0 {
		return false
	}
	if len(text) > 2 && text[0] == 'e' && (text[1] == '+' || text[1] == '-') {
		text = text[2:]
		digits()
	}
	return text == ""
}

// sums adds up the totals of some parts, by column.
func sums(columns []*column, parts ...*part) map[string]string {
	var texts map[string]string
	for i, c := range columns {
		if !c.summed {
			continue
		}
		var sum rows.Sum
		for _, p := range parts {
			sum.AddSum(&p.sums[i])
		}
		if texts == nil {
			texts = map[string]string{}
		}
		texts[c.Name] = sum.Text(c.typed.Scale)
	}
	return texts
}
