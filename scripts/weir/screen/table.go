package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Cell is one value in a table.
type Cell struct {
	Text  string
	Style Style
}

// Table has its columns aligned. The zero Table has no header.
type Table struct {
	Indent string
	rows   [][]Cell
}

// NewTable starts a table with a header.
func NewTable(header ...string) *Table {
	t := &Table{}
	t.Add(styled(Bold, header)...)
	return t
}

func styled(style Style, texts []string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i] = Cell{text, style}
	}
	return cells
}

// Add appends a row. Every row has the same number of cells.
func (t *Table) Add(cells ...Cell) {
	for i := range cells {
		cells[i].Text = Escape(cells[i].Text, "")
	}
	t.rows = append(t.rows, cells)
}

// AddText appends a row with no style.
func (t *Table) AddText(texts ...string) { t.Add(styled(Plain, texts)...) }

// AddValues appends a row of data, in which nil is NULL.
func (t *Table) AddValues(values []*string) {
	cells := make([]Cell, len(values))
	for i, value := range values {
		cells[i] = Cell{"NULL", Faint}
		if value != nil {
			cells[i] = Cell{Text: *value}
		}
	}
	t.Add(cells...)
}

const (
	gap = "  "
	// narrowest is how far a column is cut before the last columns are left out instead.
	narrowest = 24
)

// Table writes a table. On a terminal it is cut to the window, and says so if it leaves out columns.
func (s *Screen) Table(t *Table) {
	lines, omitted := s.render(t)
	for _, line := range lines {
		fmt.Fprintln(s, line)
	}
	if omitted > 0 {
		s.Print(Faint, "%s(columns not shown: %d; --json has them all)", t.Indent, omitted)
	}
}

func (s *Screen) render(t *Table) (lines []string, omitted int) {
	if len(t.rows) == 0 || len(t.rows[0]) == 0 {
		return nil, 0
	}
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cell.Text))
		}
	}
	if s.Width > 0 {
		widths = fit(widths, s.Width-len(t.Indent)-1)
	}
	for _, row := range t.rows {
		var line strings.Builder
		line.WriteString(t.Indent)
		for i, width := range widths {
			text := runewidth.Truncate(row[i].Text, width, "…")
			line.WriteString(s.paint(row[i].Style, text) + strings.Repeat(" ", width-runewidth.StringWidth(text)) + gap)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines, len(t.rows[0]) - len(widths)
}

func fit(natural []int, room int) []int {
	for keep := len(natural); ; keep-- {
		widths := slices.Clone(natural[:keep])
		excess := (keep-1)*len(gap) - room
		for i := range widths {
			widths[i] = min(widths[i], room)
			excess += widths[i]
		}
		for ; excess > 0 && slices.Max(widths) > narrowest; excess-- {
			widths[slices.Index(widths, slices.Max(widths))]--
		}
		if excess <= 0 || keep == 1 {
			return widths
		}
	}
}

// Live is a table that is drawn again in place.
type Live struct {
	Screen *Screen
	drawn  int
}

// Draw replaces what was drawn before. An empty table leaves nothing.
func (l *Live) Draw(t *Table) {
	var frame strings.Builder
	if l.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA", l.drawn)
	}
	lines, _ := l.Screen.render(t)
	for _, line := range lines {
		frame.WriteString(line + "\x1b[K\n")
	}
	fmt.Fprint(l.Screen, frame.String(), "\x1b[J")
	l.drawn = len(lines)
}

// Bar draws a fraction between 0 and 1.
func Bar(fraction float64) string {
	const width = 16
	full := max(0, min(width, int(fraction*width)))
	return fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", full), strings.Repeat("░", width-full), 100*fraction)
}

// Text is a cell with no style.
func Text(value string) Cell { return Cell{Text: value} }
