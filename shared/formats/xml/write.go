package xml

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// encoder writes XML. NULL is an empty element, and empty text an empty CDATA section.
type encoder struct {
	root, record string
	elements     []string
}

var (
	writableName = regexp.MustCompile(`^[\pL_][\pL\pM\p{Nd}_.-]*$`)
	textEscapes  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;", "\n", "&#10;")
)

func newEncoder(options formats.WriteOptions) formats.Encoder {
	root, record := splitRecord(options.Record)
	return encoder{root: root, record: record, elements: options.Names}
}

// splitRecord reads to.record, which is root/record or only the record.
func splitRecord(setting string) (root, record string) {
	if root, record, both := strings.Cut(strings.TrimPrefix(setting, "/"), "/"); both {
		return root, record
	}
	return "rows", cmp.Or(setting, "row")
}

// CheckRecord tells whether elements can have the names that to.record gives.
func CheckRecord(setting string) error {
	root, record := splitRecord(setting)
	return cmp.Or(checkName(root), checkName(record))
}

func checkName(name string) error {
	if !writableName.MatchString(name) {
		return fmt.Errorf(
			`%q cannot name an XML element: start with a letter, and use letters, digits, "_", "-" and "."`, name)
	}
	return nil
}

func (e encoder) Head() ([]byte, error) {
	for _, name := range e.elements {
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("%w; give the column another name under columns", err)
		}
	}
	return []byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n<" + e.root + ">\n"), nil
}

func (e encoder) AppendRow(to []byte, _ int64, cells []formats.Cell) ([]byte, error) {
	to = appendTag(to, "  <", e.record, ">")
	for i, cell := range cells {
		if cell.Null {
			to = appendTag(to, "<", e.elements[i], "/>")
			continue
		}
		if strings.ContainsFunc(cell.Text, unwritable) {
			return to, &formats.CellError{Column: i, Cause: "holds a control character, which XML cannot"}
		}
		to = appendTag(to, "<", e.elements[i], ">")
		if strings.Trim(cell.Text, " \t") == "" {
			to = appendTag(to, "<![CDATA[", cell.Text, "]]>")
		} else {
			to = append(to, textEscapes.Replace(cell.Text)...)
		}
		to = appendTag(to, "</", e.elements[i], ">")
	}
	return appendTag(to, "</", e.record, ">\n"), nil
}

func (e encoder) Tail(trailer string) (tail []byte) {
	if trailer != "" {
		tail = appendTag(tail, "  <trailer>", textEscapes.Replace(trailer), "</trailer>\n")
	}
	return appendTag(tail, "</", e.root, ">\n")
}

func appendTag(to []byte, before, name, after string) []byte {
	return append(append(append(to, before...), name...), after...)
}

func unwritable(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
}
