package parquet

import (
	"errors"
	"math"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

var errTooLong = errors.New("too long")

// assembler joins the leaves of a nested column into JSON. A node's first leaf tells by its levels whether the node is
// NULL, and where a list ends.
type assembler struct {
	// cursors has a place for every leaf of the file.
	cursors []*cursor
	text    []byte
	// scratch takes the text that reading a leaf makes.
	scratch rows.Batch
}

// assemble sets v to one row's value of a column. Its text goes in the buffer of made.
func (a *assembler) assemble(column *node, v *rows.Value, made *rows.Batch) error {
	a.text = a.text[:0]
	if err := a.writeField(column); err != nil {
		return err
	}
	for _, c := range a.cursors[column.first:column.end] {
		if c.more() && c.repetition() != 0 || c.err != nil {
			return c.fault()
		}
	}
	*v = rows.Value{Null: true}
	if string(a.text) != "null" {
		*v = rows.Value{Text: made.Keep(a.text)}
	}
	return nil
}

// writeField writes a node with all its entries.
func (a *assembler) writeField(n *node) error {
	if n.repeated {
		return a.writeEntries(n, "[]", func() error { return a.writeValue(n) })
	}
	absent, err := a.skipAbsent(n)
	if absent || err != nil {
		a.text = append(a.text, "null"...)
		return err
	}
	return a.writeValue(n)
}

// skipAbsent passes over a node that is NULL or has no entries. Each of its leaves has one entry to say so.
func (a *assembler) skipAbsent(n *node) (absent bool, err error) {
	first := a.cursors[n.first]
	if !first.more() {
		return false, first.fault()
	}
	if first.definition() >= n.definition {
		return false, nil
	}
	for _, c := range a.cursors[n.first:n.end] {
		if !c.more() || c.definition() >= n.definition {
			return false, c.fault()
		}
		c.entry++
	}
	return true, nil
}

// writeEntries calls write for each entry of a repeated node, between two brackets.
func (a *assembler) writeEntries(n *node, brackets string, write func() error) error {
	a.text = append(a.text, brackets[0])
	empty, err := a.skipAbsent(n)
	for first := a.cursors[n.first]; !empty && err == nil; a.text = append(a.text, ',') {
		if len(a.text) > formats.MaxRecord {
			return errTooLong
		}
		err = write()
		if !first.more() || first.repetition() != n.repetition {
			break
		}
	}
	a.text = append(a.text, brackets[1])
	return err
}

// writeValue writes one entry of a node that is present.
func (a *assembler) writeValue(n *node) error {
	switch n.shape {
	case leaf:
		return a.writeLeaf(a.cursors[n.first])
	case list:
		entry, element := n.children[0], n.element()
		return a.writeEntries(entry, "[]", func() error {
			if element == entry {
				return a.writeValue(entry)
			}
			return a.writeField(element)
		})
	case mapping:
		return a.writeEntries(n.children[0], "{}", func() error { return a.writePair(n.children[0]) })
	}
	separator := byte('{')
	for _, child := range n.children {
		a.text = append(appendString(append(a.text, separator), []byte(child.name)), ':')
		if err := a.writeField(child); err != nil {
			return err
		}
		separator = ','
	}
	a.text = append(a.text, '}')
	return nil
}

// writePair writes an entry of a map. JSON's keys are strings, so any other key is put in quotes.
func (a *assembler) writePair(pair *node) error {
	start := len(a.text)
	if err := a.writeField(pair.children[0]); err != nil {
		return err
	}
	if a.text[start] != '"' {
		a.scratch.Buffer = append(a.scratch.Buffer[:0], a.text[start:]...)
		a.text = appendString(a.text[:start], a.scratch.Buffer)
	}
	a.text = append(a.text, ':')
	return a.writeField(pair.children[1])
}

func (a *assembler) writeLeaf(c *cursor) error {
	if !c.more() {
		return c.fault()
	}
	var v rows.Value
	a.scratch.Buffer = a.scratch.Buffer[:0]
	c.take(&v, &a.scratch)
	switch t := c.scalar.Type; {
	case v.Null:
		a.text = append(a.text, "null"...)
	case t.Kind == rows.Text:
		a.text = appendString(a.text, v.Text)
	case t.Kind == rows.Float && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)),
		t.Kind == rows.Bytes, t.Kind.Temporal():
		a.text = appendString(a.text, v.AppendText(nil, t))
	default:
		a.text = v.AppendText(a.text, t)
	}
	if len(a.text) > formats.MaxRecord {
		return errTooLong
	}
	return nil
}

// appendString leaves text that is not UTF-8 as it is, so that its row is rejected and not mended in silence.
func appendString(to, text []byte) []byte {
	if !utf8.Valid(text) {
		return append(append(append(to, '"'), text...), '"')
	}
	return json.AppendEscape(to, string(text), 0)
}
