package loadspec

import (
	"strconv"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Footer is the last lines of a file that are not rows. In YAML it may be just their number.
type Footer struct {
	// Lines counts them, other than blank ones.
	Lines int `json:"lines" yaml:"short"`
	// Starts is text that its first line must start with. It is for a footer that could be taken for rows.
	Starts string `json:"starts,omitempty"`
	// Totals names the columns whose sums the footer must hold. Default: those that have a number in a line labelled as
	// a total.
	Totals []string `json:"totals,omitzero"`
}

// FooterLines is 0 if the source has no footer.
func (s Source) FooterLines() int {
	if s.Footer == nil {
		return 0
	}
	return s.Footer.Lines
}

// resolveEnds checks what a source says of the lines above and below its rows.
func resolveEnds(n *decode.Node, from *Source) {
	if value, ok := decode.ParseSwitch(string(from.Header)); ok {
		from.Header = formats.Header(strconv.FormatBool(value))
	}
	if err := from.Header.Check(); err != nil && n.Has("header") && !n.Get("header").Faulty() {
		n.Get("header").Fault("%v", err)
	}
	if from.Footer == nil {
		return
	}
	footer := n.Get("footer")
	if from.Footer.Lines > formats.MaxFooter {
		footer.Fault("a footer has at most %d lines", formats.MaxFooter)
	}
	// An empty list turns the default off, so it differs from none.
	if footer.Has("totals") && from.Footer.Totals == nil {
		from.Footer.Totals = []string{}
	}
}
