package report

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/evidence"
)

var toneStyles = map[evidence.Tone]screen.Style{
	evidence.Faint: screen.Faint, evidence.Good: screen.Green, evidence.Doubt: screen.Yellow, evidence.Bad: screen.Red,
}

// Evidence prints what an audit found. It puts the summary where it is seen: last on a terminal, and first in a file
// or a pager.
func Evidence(out *screen.Screen, document evidence.Document, all bool) {
	out.Print(screen.Bold, "%s", document.Title)
	for _, fact := range document.Facts {
		out.Print(screen.Faint, "%-11s %s", fact.Name, fact.Value)
	}
	sections := slices.Concat(document.Summary, document.Details)
	if out.Width > 0 {
		sections = slices.Concat(document.Details, document.Summary)
	}
	for _, section := range sections {
		out.Print(screen.Bold, "\n%s", screen.Escape(section.Title, ""))
		for _, note := range section.Notes {
			out.Print(screen.Faint, "%s", screen.Escape(note, ""))
		}
		for i, table := range section.Tables {
			if i > 0 {
				out.Blank()
			}
			printEvidenceTable(out, table, out.Width > 0 && !all)
		}
	}
	out.Blank()
	for _, line := range document.Outcome {
		out.Print(toneStyles[line.Tone], "%s", screen.Escape(line.Text, ""))
	}
	for _, reason := range document.Reasons {
		out.Print(screen.Plain, "  - %s", screen.Escape(reason, ""))
	}
}

func printEvidenceTable(out *screen.Screen, table evidence.Table, brief bool) {
	const indent = "  "
	rows := table.Rows
	if brief && table.Brief > 0 {
		rows = briefRows(rows, table.Brief)
	}
	if table.Caption != "" {
		out.Print(screen.Faint, "%s%s", indent, screen.Escape(table.Caption, ""))
	}
	lines, widths := alignedCells(append([]evidence.Row{{Cells: table.Header, Total: true}}, rows...), table.Prose)
	breaks := splitColumns(table, widths, out.Width-len(indent))
	if table.Prose && len(breaks) > 2 {
		// A sentence that does not fit gets a line of its own, which the terminal folds.
		for i, cells := range lines {
			line := &screen.Table{Indent: indent}
			last := len(cells) - 1
			line.Add(cells[:last]...)
			out.Table(line)
			if i > 0 {
				out.Print(screen.Plain, "%s    %s", indent, strings.TrimRight(cells[last].Text, " "))
			}
		}
		breaks = nil
	}
	for i := range len(breaks) - 1 {
		part := &screen.Table{Indent: indent}
		for _, cells := range lines {
			part.Add(slices.Concat(cells[:table.Side], cells[breaks[i]:breaks[i+1]])...)
		}
		if i > 0 {
			out.Blank()
		}
		out.Table(part)
	}
	if omitted := len(table.Rows) - len(rows); omitted > 0 {
		out.Print(screen.Faint, "%s(lines not shown: %d; --all has them)", indent, omitted)
	}
}

// splitColumns returns where each part of a table starts, and where the last ends, so that no figure falls off the
// side of a terminal. Samples are left whole, and are cut to fit.
func splitColumns(table evidence.Table, widths []int, room int) []int {
	breaks := []int{table.Side}
	width := func(from, to int) (sum int) {
		for _, column := range widths[from:to] {
			sum += column + len("  ")
		}
		return sum
	}
	for from := table.Side; from < len(widths) && room > 0 && (table.Side > 0 || table.Prose); {
		to := from + 1
		for to < len(widths) && table.Header[to].Attached {
			to++
		}
		if start := breaks[len(breaks)-1]; from > start && width(0, table.Side)+width(start, to) > room+1 {
			breaks = append(breaks, from)
		}
		from = to
	}
	return append(breaks, len(widths))
}

// briefRows keeps the first few rows, as many again of the marked ones, and a closing total.
func briefRows(rows []evidence.Row, few int) (kept []evidence.Row) {
	closing := len(rows) - 1
	for closing > 0 && rows[closing].Continued {
		closing--
	}
	marked := 0
	keep := false
	for i, row := range rows {
		if !row.Continued {
			keep = i < few || row.Marked && marked < few || i == closing && row.Total
		}
		if keep {
			kept = append(kept, row)
			if row.Marked && i >= few {
				marked++
			}
		}
	}
	return kept
}

// alignedCells pads numbers to their column's width, and text too for lines that may be printed one by one.
func alignedCells(rows []evidence.Row, padText bool) (lines [][]screen.Cell, widths []int) {
	widths = make([]int, len(rows[0].Cells))
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], runewidth.StringWidth(screen.Escape(cell.Text, "")))
		}
	}
	for _, row := range rows {
		cells := make([]screen.Cell, len(widths))
		for i, cell := range row.Cells {
			pad := runewidth.FillRight
			style := toneStyles[cell.Tone]
			if cell.Number {
				pad = runewidth.FillLeft
			}
			if row.Total && style == screen.Plain {
				style = screen.Bold
			}
			cells[i] = screen.Cell{Text: screen.Escape(cell.Text, ""), Style: style}
			if cell.Number || padText {
				cells[i].Text = pad(cells[i].Text, widths[i])
			}
		}
		lines = append(lines, cells)
	}
	return lines, widths
}
