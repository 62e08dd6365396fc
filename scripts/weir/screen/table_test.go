package screen

import (
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	long := strings.Repeat("x", 50)
	for name, c := range map[string]struct {
		width int
		row   []string
		want  string
	}{
		"wide characters line up":    {0, []string{"合肥", "1"}, "A     B\n合肥  1\n"},
		"control codes are shown":    {0, []string{"\x1b[2J\n", "\u202e"}, "A          B\n\\x1b[2J\\n  \\u202e\n"},
		"a pipe gets everything":     {0, []string{"a", long}, "A  B\na  " + long + "\n"},
		"a terminal cuts long cells": {34, []string{"a", long}, "A  B\na  " + long[:29] + "…\n"},
		"and names what it leaves": {30, []string{long, long},
			"A\n" + long[:28] + "…\n(columns not shown: 1; --json has them all)\n"},
	} {
		var written strings.Builder
		table := NewTable("A", "B")
		table.AddText(c.row...)
		(&Screen{Writer: &written, Width: c.width}).Table(table)
		if written.String() != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, &written, c.want)
		}
	}
}
