package filing

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/evidence"
)

const (
	// textFormat is Excel's "@", under which even an edited cell does not become a formula or a number.
	textFormat = 49
	maxWidth   = 70
	// maxCell is how many characters go in a cell. Excel takes 32,767, and an escape makes seven of one.
	maxCell = 4600
)

var fills = map[evidence.Tone]string{evidence.Good: "EAF6EE", evidence.Doubt: "FDF6E4", evidence.Bad: "FDECEA"}

// WriteXLSX renders a signed report as a workbook, with the first page on one sheet and each section on another. Every
// cell is text, since Excel's numbers keep only 15 digits.
func WriteXLSX(to io.Writer, signed []byte) error {
	report, err := reports.Decode(signed)
	if err != nil {
		return err
	}
	book := &workbook{file: excelize.NewFile(), styles: map[look]int{}}
	defer book.file.Close()
	book.check(book.file.SetSheetName(book.file.GetSheetName(0), "Summary"))
	book.firstPage(FirstPageOf(report.Cover))
	for _, section := range sectionsOf(report) {
		book.section(section)
	}
	if book.err != nil {
		return book.err
	}
	return book.file.Write(to)
}

// workbook streams rows to one sheet at a time, and keeps its first error.
type workbook struct {
	file   *excelize.File
	styles map[look]int
	sheet  *excelize.StreamWriter
	row    int
	err    error
}

type look struct {
	tone  evidence.Tone
	style style
	bold  bool
}

func (b *workbook) check(err error) { b.err = cmp.Or(b.err, err) }

// onSheet has fill write a sheet whose columns have some widths.
func (b *workbook) onSheet(name string, widths []int, fill func()) {
	_, err := b.file.NewSheet(name)
	b.check(err)
	if b.sheet, err = b.file.NewStreamWriter(name); err != nil {
		b.check(err)
		return
	}
	b.row = 0
	for i, width := range widths {
		b.check(b.sheet.SetColWidth(i+1, i+1, float64(min(width, maxWidth)+3)))
	}
	fill()
	b.check(b.sheet.Flush())
}

func (b *workbook) firstPage(page FirstPage) {
	counts := []column{{"Kind", word}, {"In all", figure}, {"Standing", figure}, {"What it means", prose}}
	b.onSheet("Summary", []int{24, 10, 10, maxWidth}, func() {
		b.line(page.Title, look{bold: true})
		b.line(page.Scope, look{})
		b.row++
		for _, finding := range page.Findings {
			b.line(finding.Text, look{tone: finding.Tone, bold: finding.Tone == evidence.Bad})
			b.check(b.sheet.MergeCell(b.cell(1), b.cell(len(counts))))
		}
		b.row++
		for _, figure := range page.Figures {
			b.put(counts, row{Cells: []string{figure.Name, figure.Value}}, false)
		}
		b.row++
		b.header(counts)
		for _, kind := range page.Kinds {
			cells := []string{kind.Title, kind.Count, kind.Standing, kind.Sentence}
			b.put(counts, row{toneIf(kind.Grave, evidence.Doubt), cells}, false)
		}
		b.row++
		b.line("This is a rendering of a signed JSON report, which has the hash below. "+
			"The signature covers that file, and not this workbook.", look{})
		for _, fact := range page.Facts {
			b.put([]column{{}, {}}, row{Cells: []string{fact.Name, fact.Value}}, false)
		}
	})
}

func (b *workbook) section(s section) {
	widths := make([]int, len(s.Columns))
	for i, column := range s.Columns {
		widths[i] = len(column.Name)
		for _, row := range s.Rows {
			widths[i] = max(widths[i], utf8.RuneCountInString(row.Cells[i]))
		}
	}
	b.onSheet(s.Title, widths, func() {
		if len(s.Rows) == 0 {
			b.line(s.None, look{})
			return
		}
		b.check(b.sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 2, TopLeftCell: "A3", ActivePane: "bottomLeft"}))
		b.line(s.About, look{tone: evidence.Faint})
		b.header(s.Columns)
		for _, row := range s.Rows {
			b.putInParts(s.Columns, row)
		}
	})
}

func (b *workbook) header(columns []column) {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	b.put(columns, row{Cells: names}, true)
}

// putInParts gives each line of a row's last cell a row of its own if that is code, as a long difference would not
// show in one.
func (b *workbook) putInParts(columns []column, whole row) {
	last := len(columns) - 1
	if columns[last].Style != code {
		b.put(columns, whole, false)
		return
	}
	for line := range strings.SplitSeq(whole.Cells[last], "\n") {
		b.put(columns, row{whole.Tone, append(slices.Clip(whole.Cells[:last]), line)}, false)
	}
}

func (b *workbook) line(text string, how look) {
	b.row++
	b.check(b.sheet.SetRow(b.cell(1), []any{excelize.Cell{StyleID: b.style(how), Value: evidence.CellText(text)}}))
}

// put writes a row. Text that is too long for its cell goes on in the one below.
func (b *workbook) put(columns []column, r row, bold bool) {
	cells, rest := make([]any, len(r.Cells)), make([]string, len(r.Cells))
	for i, text := range r.Cells {
		if utf8.RuneCountInString(text) > maxCell {
			text, rest[i] = string([]rune(text)[:maxCell]), string([]rune(text)[maxCell:])
		}
		cells[i] = excelize.Cell{StyleID: b.style(look{r.Tone, columns[i].Style, bold}), Value: evidence.CellText(text)}
	}
	b.row++
	b.check(b.sheet.SetRow(b.cell(1), cells))
	if cmp.Or(rest...) != "" {
		b.put(columns, row{r.Tone, rest}, bold)
	}
}

// cell names one in the last row.
func (b *workbook) cell(column int) string {
	name, err := excelize.CoordinatesToCellName(column, b.row)
	b.check(err)
	return name
}

func (b *workbook) style(how look) int {
	if id, ok := b.styles[how]; ok {
		return id
	}
	style := &excelize.Style{
		NumFmt: textFormat, Font: &excelize.Font{Bold: how.bold},
		Alignment: &excelize.Alignment{Vertical: "top", WrapText: how.style == prose},
	}
	if how.style == figure {
		style.Alignment.Horizontal = "right"
	}
	if how.style == code {
		style.Font.Family = "Consolas"
	}
	if how.tone == evidence.Faint {
		style.Font.Color = "566170"
	}
	if fill, filled := fills[how.tone]; filled {
		style.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{fill}}
	}
	id, err := b.file.NewStyle(style)
	b.check(err)
	b.styles[how] = id
	return id
}
