// Package jsonl reads and writes JSON Lines: one object on each line.
package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
)

// maxNesting is how deep objects are opened into fields. Any deeper one stays JSON text.
const maxNesting = 16

type reader struct {
	*formats.Lines
	keyed formats.Keyed
	// whole has the LooseKey of each expected name. An object of such a name is not opened.
	whole []string
	// name is the path to the value being read.
	name []byte
	// fault is the first bad line that was met in the search for the header.
	fault error
}

// open reads on until it has seen every expected key, and then starts again.
func open(file formats.File, options formats.Options) (_ formats.Reader, err error) {
	r := &reader{}
	for _, name := range options.Names {
		r.whole = append(r.whole, formats.LooseKey(name))
	}
	if r.Lines, err = formats.OpenLines(file, options); err != nil {
		return nil, err
	}
	if err := r.keyed.FindHeader(options.Needed(), r.read); err != nil {
		return nil, err
	}
	if r.keyed.Header() == nil && r.fault != nil {
		return nil, r.fault
	}
	r.Lines, err = formats.OpenLines(file, options)
	return r, err
}

func (r *reader) Head() formats.Head { return formats.Head{Header: r.keyed.Header()} }

func (r *reader) Tail() formats.Tail { return formats.Tail{Trailer: r.Trailer(), Late: r.keyed.Late()} }

func (r *reader) Next(buffer []byte) (*formats.Block, error) {
	return formats.Gather(buffer, r.Decoded, r.read)
}

func (r *reader) read(record *formats.Record) error {
	if err := r.Read(record); err != nil {
		return err
	}
	r.keyed.Start(record)
	line := bytes.TrimSpace(record.Raw)
	switch {
	case len(line) == 0 || line[0] != '{':
		record.Fault = "is not a JSON object; JSON Lines has one on each line, with no brackets or commas around them"
	case json.Valid(line):
		r.name = r.name[:0]
		return r.object(line, 0)
	case r.Unended && !bytes.HasSuffix(line, []byte("}")) || r.Unended && cutShort(line):
		return formats.Errorf(record.Line, "the last object never ends; the file is cut short")
	default:
		record.Fault = "is not one whole JSON object: " + json.Unmarshal(line, &struct{}{}).Error()
	}
	if r.fault == nil {
		r.fault = formats.Errorf(record.Line, "the row %s", record.Fault)
	}
	return nil
}

func cutShort(line []byte) bool {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &struct{}{}))
	return ok && syntax.Offset == int64(len(line))
}

// object sets a field for each member of valid JSON.
func (r *reader) object(text []byte, depth int) error {
	prefix := len(r.name)
	for text = skipSeparators(text[1:]); text[0] != '}'; {
		var key, value []byte
		key, text = cutValue(text)
		value, text = cutValue(text)
		r.name = append(r.name[:prefix], unquote(key)...)
		var err error
		if value[0] == '{' && depth < maxNesting && !slices.Contains(r.whole, formats.LooseKey(string(r.name))) {
			r.name = append(r.name, '.')
			err = r.object(value, depth+1)
		} else {
			err = r.keyed.Set(r.name, fieldOf(value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func fieldOf(value []byte) formats.Field {
	switch value[0] {
	case 'n':
		return formats.Field{}
	case '"':
		return formats.Field{Text: unquote(value), Quoted: true}
	case 't', 'f', '[', '{':
		return formats.Field{Text: value}
	}
	return formats.Field{Text: value, Form: formats.Number}
}

func skipSeparators(text []byte) []byte {
	for text[0] <= ' ' || text[0] == ',' || text[0] == ':' {
		text = text[1:]
	}
	return text
}

// cutValue parts the first value from the rest of the object that holds it.
func cutValue(text []byte) (value, rest []byte) {
	for at, depth := 0, 0; ; at++ {
		switch c := text[at]; {
		case c == '"':
			for at++; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c <= ' ' || c == ',' || c == ':' || c == '}'):
			return text[:at], skipSeparators(text[at:])
		case c == '}' || c == ']':
			depth--
		}
	}
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // The line is valid.
	// Bad bytes and half a surrogate pair have become U+FFFD. A byte that is never valid gets them rejected.
	mark := []byte("\ufffd")
	unquoted := []byte(text)
	if bytes.Count(unquoted, mark) == 0 || bytes.Contains(quoted, mark) ||
		bytes.Contains(bytes.ToLower(quoted), []byte(`\ufffd`)) {
		return unquoted
	}
	return append(bytes.Clone(quoted[1:len(quoted)-1]), "\ufffd\xff"...)
}
