package evidence

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/xuri/excelize/v2"
)

const (
	// textFormat is Excel's "@", under which even an edited cell does not become a formula or a number.
	textFormat = 49
	maxWidth   = 80
)

var colours = map[Tone]string{Faint: "5D6876", Good: "17693A", Doubt: "8A5A00", Bad: "B3261E"}

// WriteXLSX writes a workbook with the summary on its first sheet, and a sheet for each detail. Every cell is text,
// since Excel's numbers keep only 15 digits.
func (d Document) WriteXLSX(to io.Writer) error {
	book := &workbook{file: excelize.NewFile(), styles: map[look]int{}}
	defer book.file.Close()
	book.addSheet("Summary")
	book.line(Text{Text: "Evidence of " + d.Title}, true)
	for _, line := range d.Outcome {
		book.line(line, true)
	}
	for _, reason := range d.Reasons {
		book.line(Text{Text: reason}, false)
	}
	book.row++
	for _, fact := range d.Facts {
		book.line(Text{Text: fact.Name + ": " + fact.Value, Tone: Faint}, false)
	}
	for _, section := range d.Summary {
		book.row++
		book.section(section)
	}
	for _, section := range d.Details {
		book.addSheet(section.Title)
		book.section(section)
	}
	if book.err != nil {
		return book.err
	}
	return book.file.Write(to)
}

// workbook writes downwards on its last sheet, and keeps its first error.
type workbook struct {
	file   *excelize.File
	styles map[look]int
	sheets []string
	row    int
	widths map[int]int
	err    error
}

type look struct {
	tone                       Tone
	number, bold, shaded, wrap bool
}

func (b *workbook) check(err error) { b.err = cmp.Or(b.err, err) }

func (b *workbook) sheet() string { return b.sheets[len(b.sheets)-1] }

func (b *workbook) addSheet(title string) {
	name := fmt.Sprintf("%.15s", title)
	if runewidth.StringWidth(title) == len(title) {
		name = fmt.Sprintf("%.25s", title)
	}
	// Excel reserves the name History.
	taken := func(other string) bool { return strings.EqualFold(other, name) }
	if slices.ContainsFunc(b.sheets, taken) || taken("History") {
		name = fmt.Sprintf("%.12s (%d)", title, len(b.sheets)+1)
	}
	if len(b.sheets) == 0 {
		b.check(b.file.SetSheetName(b.file.GetSheetName(0), name))
	} else {
		_, err := b.file.NewSheet(name)
		b.check(err)
	}
	b.sheets = append(b.sheets, name)
	b.row = 0
	b.widths = map[int]int{}
}

func (b *workbook) section(section Section) {
	b.line(Text{Text: section.Title}, true)
	for _, note := range section.Notes {
		b.line(Text{Text: note, Tone: Faint}, false)
	}
	for _, table := range section.Tables {
		b.row++
		if table.Caption != "" {
			b.line(Text{Text: table.Caption, Tone: Faint}, false)
		}
		for _, row := range append([]Row{{Cells: table.Header, Total: true}}, table.Rows...) {
			b.row++
			for i, cell := range row.Cells {
				b.put(i+1, cell, look{
					bold: row.Total && !row.Continued, shaded: row.Total, wrap: table.Prose && i == len(row.Cells)-1,
				})
				b.widen(i+1, runewidth.StringWidth(cmp.Or(cell.Exact, cell.Text)))
			}
		}
	}
}

func (b *workbook) line(text Text, bold bool) {
	b.row++
	b.put(1, text, look{bold: bold})
}

func (b *workbook) put(column int, text Text, how look) {
	how.tone = text.Tone
	how.number = text.Number
	cell, err := excelize.CoordinatesToCellName(column, b.row)
	b.check(err)
	if value := cmp.Or(text.Exact, text.Text); value != "" {
		b.check(b.file.SetCellStr(b.sheet(), cell, CellText(value)))
	}
	b.check(b.file.SetCellStyle(b.sheet(), cell, cell, b.style(how)))
}

// needsEscape matches a character that XML cannot hold, and the start of what Excel would read as the escape for one.
var needsEscape = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f]|_x[[:xdigit:]]{4}`)

// CellText writes any text so that a cell of a workbook shows it as it is.
func CellText(text string) string {
	return needsEscape.ReplaceAllStringFunc(text, func(match string) string {
		return fmt.Sprintf("_x%04X_%s", match[0], match[1:])
	})
}

func (b *workbook) widen(column, width int) {
	width = min(width, maxWidth) + 3
	if width > b.widths[column] {
		b.widths[column] = width
		name, err := excelize.ColumnNumberToName(column)
		b.check(cmp.Or(err, b.file.SetColWidth(b.sheet(), name, name, float64(width))))
	}
}

func (b *workbook) style(how look) int {
	if id, ok := b.styles[how]; ok {
		return id
	}
	style := &excelize.Style{
		NumFmt: textFormat, Font: &excelize.Font{Bold: how.bold, Color: colours[how.tone]},
		Alignment: &excelize.Alignment{Vertical: "top", WrapText: how.wrap},
	}
	if how.number {
		style.Alignment.Horizontal = "right"
	}
	if how.tone == Bad {
		style.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"FDECEA"}}
	} else if how.shaded {
		style.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"F3F5F8"}}
	}
	id, err := b.file.NewStyle(style)
	b.check(err)
	b.styles[how] = id
	return id
}
