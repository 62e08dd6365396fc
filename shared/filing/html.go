package filing

import (
	"bufio"
	_ "embed"
	"encoding/base64"
	"html"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/engine/reports"
)

//go:embed page.html
var pageSource string

var page = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"number": number, "next": func(i int) int { return i + 1 }}
	return template.Must(template.New("page").Funcs(functions).Parse(pageSource))
})

// maxEmbedded is the largest signed report that a page carries. A browser is slow to open a longer link.
const maxEmbedded = 8 << 20

// WriteHTML renders a signed report as one page that needs no other file, and runs no script.
func WriteHTML(to io.Writer, signed []byte) error {
	report, err := reports.Decode(signed)
	if err != nil {
		return err
	}
	var embedded template.URL
	if len(signed) <= maxEmbedded {
		embedded = template.URL("data:application/json;base64," + base64.StdEncoding.EncodeToString(signed))
	}
	buffered := bufio.NewWriter(to)
	err = page().Execute(buffered, struct {
		FirstPage
		Cover    reports.Cover
		Sections []section
		Signed   template.URL
	}{FirstPageOf(report.Cover), report.Cover, sectionsOf(report), embedded})
	if err != nil {
		return err
	}
	return buffered.Flush()
}

// Body writes the section's rows. The template would take several times as long over those of a year.
func (s section) Body() template.HTML {
	var body strings.Builder
	for _, row := range s.Rows {
		body.WriteString(`<tr class="` + string(row.Tone) + `">`)
		for i, cell := range row.Cells {
			body.WriteString(`<td class="` + string(s.Columns[i].Style) + `">` + html.EscapeString(cell) + "</td>")
		}
		body.WriteString("</tr>\n")
	}
	return template.HTML(body.String())
}
