package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"strconv"
	"unicode/utf16"

	"github.com/weir-etl/weir/shared/formats"
)

// tags walks the XML of a sheet, several times faster than encoding/xml. It does not check that tags nest: a part's
// checksum shows that it is as its program wrote it.
type tags struct {
	scanner *bufio.Scanner
	// text stands before the tag, with its escapes. name has no prefix.
	text, name, attributes []byte
	// closes is set for </a>, and empty for <a/>. literal is set for CDATA, whose content is in attributes.
	closes, empty, literal bool
}

func newTags(source io.Reader) *tags {
	t := &tags{scanner: bufio.NewScanner(source)}
	t.scanner.Buffer(make([]byte, 64<<10), formats.MaxRecord)
	t.scanner.Split(t.split)
	return t
}

func (t *tags) split(data []byte, _ bool) (advance int, token []byte, err error) {
	open := bytes.IndexByte(data, '<')
	if open < 0 {
		return 0, nil, nil
	}
	tag := data[open+1:]
	size := tagSize(tag)
	if size < 0 {
		return 0, nil, nil
	}
	t.text, tag = data[:open], tag[:size]
	t.literal = len(tag) > 0 && tag[0] == '!' && bytes.HasPrefix(tag, []byte("![CDATA["))
	if t.literal {
		t.name = nil
		t.attributes = tag[len("![CDATA[") : size-len("]]")]
		return open + size + 2, tag, nil
	}
	t.closes = size > 0 && tag[0] == '/'
	if t.closes {
		tag = tag[1:]
	}
	t.empty = len(tag) > 0 && tag[len(tag)-1] == '/'
	start, end := 0, 0
	for ; end < len(tag) && tag[end] > ' ' && tag[end] != '/'; end++ {
		if tag[end] == ':' {
			start = end + 1
		}
	}
	t.name, t.attributes = tag[start:end], tag[end:]
	return open + size + 2, tag, nil
}

// tagSize finds the > that ends a tag, or gives -1.
func tagSize(tag []byte) int {
	if len(tag) > 0 && tag[0] == '!' {
		end := "-->"
		if bytes.HasPrefix(tag, []byte("![CDATA[")) {
			end = "]]>"
		}
		if at := bytes.Index(tag, []byte(end)); at >= 0 {
			return at + 2
		}
		return -1
	}
	var quote byte
	for at, c := range tag {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '>':
			return at
		case c == '"' || c == '\'':
			quote = c
		}
	}
	return -1
}

func (t *tags) next() error {
	if t.scanner.Scan() {
		return nil
	}
	if errors.Is(t.scanner.Err(), bufio.ErrTooLong) {
		return errLongCell
	}
	return cmp.Or(t.scanner.Err(), io.EOF)
}

var errLongCell = fmt.Errorf("a cell is longer than the limit of %d MB", formats.MaxRecord>>20)

// inside moves to the next tag within an element, where the end of the file is an error.
func (t *tags) inside() error {
	err := t.next()
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (t *tags) opens(name string) bool { return !t.closes && string(t.name) == name }

func (t *tags) ends(name string) bool { return (t.closes || t.empty) && string(t.name) == name }

// attribute returns a value of the current tag as it is written, so it suits only values that have no escapes.
func (t *tags) attribute(name string) []byte {
	all := t.attributes
	keyStart := 0
	keyEnd := 0
	for at := 0; at < len(all); at++ {
		switch c := all[at]; {
		case c == '"' || c == '\'':
			start := at + 1
			for at = start; at < len(all) && all[at] != c; {
				at++
			}
			if string(all[keyStart:keyEnd]) == name {
				return all[start:at]
			}
		case c <= ' ' || c == '=':
		case at == keyEnd:
			keyEnd++
		default:
			keyStart, keyEnd = at, at+1
		}
	}
	return nil
}

// appendText adds the text of the element that has just opened.
func (t *tags) appendText(to []byte) ([]byte, error) {
	for start, ended := len(to), t.empty; !ended; ended = t.closes && !t.literal {
		if err := t.inside(); err != nil {
			return nil, err
		}
		text := t.text
		if bytes.IndexByte(text, '\r') >= 0 {
			text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		}
		if bytes.IndexByte(text, '&') >= 0 {
			text = entityPattern.ReplaceAllFunc(text, resolveEntity)
		}
		to = append(to, text...)
		if t.literal {
			to = append(to, t.attributes...)
		}
		if len(to)-start > formats.MaxRecord {
			return nil, errLongCell
		}
	}
	return to, nil
}

var (
	entityPattern = regexp.MustCompile(`&#?\w+;`)
	escapePattern = regexp.MustCompile(`(?:_x[[:xdigit:]]{4}_)+`)
)

func resolveEntity(entity []byte) []byte {
	digits := entity[2 : len(entity)-1]
	base := 10
	if bytes.HasPrefix(entity, []byte("&#x")) {
		digits, base = digits[1:], 16
	}
	// HTML would take the numbers 128 to 159 for Windows-1252.
	if code, err := strconv.ParseInt(string(digits), base, 32); err == nil && entity[1] == '#' {
		return []byte(string(rune(code)))
	}
	return []byte(html.UnescapeString(string(entity)))
}

// unescape reads _x000D_, with which Excel writes what XML cannot hold.
func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapePattern.ReplaceAllFunc(text, func(run []byte) []byte {
		var units []uint16
		for ; len(run) > 0; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16)
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})
}

// appendString adds the runs of a string that has just opened, without its phonetic guide.
func (t *tags) appendString(to []byte, element string) (_ []byte, err error) {
	start, phonetic := len(to), false
	for !t.ends(element) {
		if err := t.inside(); err != nil {
			return nil, err
		}
		if string(t.name) == "rPh" {
			phonetic = !t.ends("rPh")
		}
		if t.opens("t") && !phonetic {
			if to, err = t.appendText(to); err != nil {
				return nil, err
			}
		}
		if len(to)-start > formats.MaxRecord {
			return nil, errLongCell
		}
	}
	return append(to[:start], unescape(to[start:])...), nil
}
