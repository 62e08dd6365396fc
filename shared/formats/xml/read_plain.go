package xml

import (
	"bytes"
	"encoding/xml"
	"strconv"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/formats"
)

// plain reads an element that has only tags, attributes and text, several times faster than encoding/xml. It gives
// up at anything else, faults included, which leaves the element to encoding/xml.
type plain struct {
	data   []byte
	at     int
	tokens []token
	// attributes and unescaped hold those of the tokens.
	attributes []attribute
	unescaped  []byte
	// names holds what encoding/xml made of each name that it has accepted.
	names map[string]xml.Name
}

// read takes the element that data starts with, after any text. A token's end is a place in data.
func (p *plain) read(data []byte) bool {
	p.data = data
	p.at = 0
	p.tokens = p.tokens[:0]
	p.attributes = p.attributes[:0]
	p.unescaped = p.unescaped[:0]
	return p.charData() && p.element(maxDepth)
}

func (p *plain) element(depth int) bool {
	if depth == 0 || !p.take("<") {
		return false
	}
	written, name, ok := p.name()
	first := len(p.attributes)
	for ok && p.skipSpace() && p.data[p.at] != '>' && p.data[p.at] != '/' {
		ok = p.attribute()
	}
	empty := p.take("/")
	if !ok || !p.take(">") {
		return false
	}
	p.tokens = append(p.tokens, token{kind: opens, name: name.Local, attributes: p.attributes[first:], end: p.at})
	for ok = empty || p.charData(); ok && !empty && !p.take("</"); {
		ok = p.element(depth-1) && p.charData()
	}
	if ok && !empty {
		ok = bytes.HasPrefix(p.data[p.at:], written)
		p.at += len(written)
		ok = ok && p.take(">")
	}
	p.tokens = append(p.tokens, token{kind: closes, end: p.at})
	return ok
}

// attribute gives up at one that has to do with namespaces.
func (p *plain) attribute() bool {
	_, name, ok := p.name()
	if !ok || name.Space != "" || name.Local == "xmlns" || !p.take(`="`) && !p.take("='") {
		return false
	}
	value, ok := p.text(p.data[p.at-1])
	p.attributes = append(p.attributes, attribute{name.Local, value})
	p.at++
	return ok
}

func (p *plain) take(mark string) bool {
	found := len(p.data)-p.at >= len(mark) && string(p.data[p.at:p.at+len(mark)]) == mark
	if found {
		p.at += len(mark)
	}
	return found
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// skipSpace is false at the end of the data.
func (p *plain) skipSpace() bool {
	for p.at < len(p.data) && isSpace(p.data[p.at]) {
		p.at++
	}
	return p.at < len(p.data)
}

func (p *plain) name() (written []byte, name xml.Name, ok bool) {
	rest, size := p.data[p.at:], 0
	for size < len(rest) && rest[size] > ' ' && rest[size] != '>' && rest[size] != '/' && rest[size] != '=' {
		size++
	}
	written, p.at = rest[:size], p.at+size
	name, ok = p.names[string(written)]
	if ok || size > formats.MaxName ||
		len(p.names) == formats.MaxFields || bytes.HasPrefix(written, []byte("!")) {
		return written, name, ok
	}
	judged, _ := xml.NewDecoder(bytes.NewBufferString("<" + string(written) + ">")).RawToken()
	start, ok := judged.(xml.StartElement)
	if ok {
		p.names[string(written)] = start.Name
	}
	return written, start.Name, ok
}

func (p *plain) charData() bool {
	text, ok := p.text('<')
	if len(text) > 0 {
		p.tokens = append(p.tokens, token{kind: chars, text: text, end: p.at})
	}
	return ok
}

// text reads up to a mark, and stops before it.
func (p *plain) text(mark byte) (text []byte, ok bool) {
	rest := p.data[p.at:]
	escaped := false
	ascii := true
	for size, c := range rest {
		switch {
		case c > '>' && c < utf8.RuneSelf:
		case c == mark:
			text, p.at = rest[:size], p.at+size
			// XML forbids these two characters.
			if !ascii && (!utf8.Valid(text) || bytes.Contains(text, []byte("\ufffe")) ||
				bytes.Contains(text, []byte("\uffff"))) {
				return nil, false
			}
			if escaped {
				return p.unescape(text)
			}
			return text, true
		case c >= utf8.RuneSelf:
			ascii = false
		case c == '&' || c == '\r':
			escaped = true
		case c == '<' || c < ' ' && !isSpace(c) || c == '>' && size > 0 && rest[size-1] == ']':
			return nil, false
		}
	}
	return nil, false
}

var entities = map[string]rune{"lt": '<', "gt": '>', "amp": '&', "quot": '"', "apos": '\''}

func (p *plain) unescape(text []byte) ([]byte, bool) {
	start := len(p.unescaped)
	for len(text) > 0 {
		c := text[0]
		text = text[1:]
		switch c {
		case '\r':
			p.unescaped = append(p.unescaped, '\n')
			text = bytes.TrimPrefix(text, []byte("\n"))
		case '&':
			name, rest, ends := bytes.Cut(text, []byte(";"))
			r, known := entities[string(name)]
			if digits, numeric := bytes.CutPrefix(name, []byte("#")); numeric {
				code, err := strconv.ParseUint(string(digits), 10, 15)
				r = rune(code)
				known = err == nil && code >= ' '
			}
			if !known || !ends {
				return nil, false
			}
			p.unescaped = utf8.AppendRune(p.unescaped, r)
			text = rest
		default:
			p.unescaped = append(p.unescaped, c)
		}
	}
	return p.unescaped[start:], true
}
