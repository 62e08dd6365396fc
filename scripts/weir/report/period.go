package report

import (
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/filing"
)

// FirstPage prints the findings of a period's report, and its counts.
func FirstPage(out *screen.Screen, cover reports.Cover) {
	page := filing.FirstPageOf(cover)
	out.Print(screen.Plain, "%s. %s.", page.Title, page.Scope)
	for _, finding := range page.Findings {
		out.Print(toneStyles[finding.Tone], "  %s", finding.Text)
	}
	out.Blank()
	var names, values []string
	for _, figure := range page.Figures {
		names, values = append(names, strings.ToUpper(figure.Name)), append(values, figure.Value)
	}
	cycles := screen.NewTable(names...)
	cycles.AddText(values...)
	out.Table(cycles)
	out.Blank()
	if len(page.Kinds) == 0 {
		return
	}
	kinds := screen.NewTable("EXCEPTIONS", "IN ALL", "STANDING")
	for _, kind := range page.Kinds {
		kinds.AddText(kind.Title, kind.Count, kind.Standing)
	}
	out.Table(kinds)
	out.Blank()
}
