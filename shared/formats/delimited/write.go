package delimited

import (
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// encoder writes delimited text.
type encoder struct {
	// header is nil for none.
	header             []string
	delimiter, newline string
	// null stands for NULL. Text that is the same is refused, since quotes would not keep a reader from taking it for
	// NULL.
	null string
	// formulas says what becomes of text that a spreadsheet would run: "escape" puts ' before it, "keep" writes it as
	// it is, and anything else refuses it.
	formulas string
}

func (e encoder) Head() ([]byte, error) {
	if e.header == nil {
		return nil, nil
	}
	return e.AppendRow(nil, 0, formats.TextCells(e.header))
}

func (e encoder) AppendRow(to []byte, _ int64, cells []formats.Cell) ([]byte, error) {
	for i, cell := range cells {
		if i > 0 {
			to = append(to, e.delimiter...)
		}
		if cell.Null {
			to = append(to, e.null...)
			continue
		}
		text := cell.Text
		if text == e.null && text != "" {
			return to, &formats.CellError{Column: i, Cause: "would be read as NULL; choose another to.null_text"}
		}
		if e.formulas != "keep" && !cell.Kind.Numeric() && runsAsFormula(text) {
			if e.formulas != "escape" {
				return to, &formats.CellError{Column: i, Cause: "would run as a formula in a spreadsheet; " +
					"set to.formulas to escape, which puts ' before such text, " +
					"or to keep if only programs read the file"}
			}
			text = "'" + text
		}
		if e.needsQuotes(text) {
			to = append(append(append(to, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
		} else {
			to = append(to, text...)
		}
	}
	return append(to, e.newline...), nil
}

func (e encoder) Tail(trailer string) []byte {
	if trailer == "" {
		return nil
	}
	return []byte(trailer + e.newline)
}

var startsFormula = [256]bool{'=': true, '+': true, '-': true, '@': true}

// runsAsFormula lets pass a lone sign, and a number such as +8613800138000.
func runsAsFormula(text string) bool {
	if text != "" && text[0] <= ' ' {
		text = strings.TrimLeft(text, " \t\r\n")
	}
	if len(text) < 2 || !startsFormula[text[0]] {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err != nil
}

// splitsOrEnds marks the bytes that some reader takes for a delimiter, a quote or the end of a row.
var splitsOrEnds = [256]bool{',': true, ';': true, '\t': true, '|': true, '"': true, '\r': true, '\n': true}

func (e encoder) needsQuotes(text string) bool {
	if text == "" || text[0] <= ' ' || text[len(text)-1] == ' ' || strings.HasPrefix(text, "\ufeff") ||
		strings.HasPrefix(text, "TRAILER") {
		return true
	}
	for i := range len(text) {
		if splitsOrEnds[text[i]] || text[i] == e.delimiter[0] && strings.HasPrefix(text[i:], e.delimiter) {
			return true
		}
	}
	return false
}
