package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
)

var diffStyle = map[byte]screen.Style{'+': screen.Green, '-': screen.Red, '@': screen.Cyan}

// Difference prints how two texts differ, under the names from and to.
func Difference(term *terminal.Terminal, from, to, before, after string) {
	for line := range strings.Lines(udiff.Unified(from, to, before, after)) {
		term.Out.Print(diffStyle[line[0]], "%s", strings.TrimRight(line, "\r\n"))
	}
}
