package jsonl

import (
	"fmt"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// encoder writes JSON Lines.
type encoder struct{ keys []string }

func (encoder) Head() ([]byte, error) { return nil, nil }

func (e encoder) AppendRow(to []byte, _ int64, cells []formats.Cell) ([]byte, error) {
	to = append(to, '{')
	for i, cell := range cells {
		if i > 0 {
			to = append(to, ',')
		}
		to = append(appendQuoted(to, e.keys[i]), ':')
		switch {
		case cell.Null:
			to = append(to, "null"...)
		case cell.Kind.Numeric() || cell.Kind == rows.Bool:
			to = append(to, cell.Text...)
		default:
			to = appendQuoted(to, cell.Text)
		}
	}
	return append(to, "}\n"...), nil
}

func (encoder) Tail(trailer string) []byte {
	if trailer == "" {
		return nil
	}
	return append(appendQuoted([]byte(`{"trailer":`), trailer), "}\n"...)
}

// appendQuoted spares the allocations of encoding/json, which would come with every value.
func appendQuoted(to []byte, text string) []byte {
	to = append(to, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			to = append(to, '\\', c)
		case c == '\n':
			to = append(to, `\n`...)
		case c < ' ':
			to = fmt.Appendf(to, `\u%04x`, c)
		default:
			to = append(to, c)
		}
	}
	return append(to, '"')
}
