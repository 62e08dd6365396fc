package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	escapeHint = "for a literal {{, write {{{{"
	// maxMacro is the most bytes between a macro's braces.
	maxMacro = 200
	// maxFaults is where reading a template stops.
	maxFaults = 1000
)

// MacroError is a fault in one macro of a template.
type MacroError struct {
	// Offset is where the macro starts, in bytes.
	Offset  int
	Message string
}

// MacroErrors is the error of every method of Macros.
type MacroErrors []MacroError

func (list MacroErrors) Error() string {
	messages := make([]string, len(list))
	for i, fault := range list {
		messages[i] = fault.Message
	}
	return strings.Join(messages, "; ")
}

// standIn takes the place of a value in a draft. SQL and shells both read it as part of a word.
const standIn = "x"

// draft is a template with its plain macros expanded, and a stand-in for each value.
type draft struct {
	text   string
	slots  []slot
	faults MacroErrors
}

// slot is the place of a parameter or tag.
type slot struct {
	// macro is as in {{params.region}}.
	macro string
	value Value
	// offset is in the template; at, in the draft's text.
	offset, at int
}

func (m Macros) draft(template string) draft {
	var d draft
	var text strings.Builder
	for rest := template; ; {
		before, _, found := strings.Cut(rest, "{{")
		text.WriteString(before)
		if !found || len(d.faults) >= maxFaults {
			d.text = text.String()
			return d
		}
		rest = rest[len(before):]
		offset := len(template) - len(rest)
		inner, _, closed := strings.Cut(rest[2:min(len(rest), maxMacro)], "}}")
		switch {
		case strings.HasPrefix(rest, "{{{{"):
			text.WriteString("{{")
			rest = rest[4:]
		case strings.HasPrefix(rest, "{{{"):
			text.WriteString("{")
			rest = rest[1:]
		case !closed || strings.Contains(inner, "\n") || strings.Contains(inner, "{{"):
			d.faults = append(d.faults,
				MacroError{offset, "a macro starts with {{ but does not end with }}; " + escapeHint})
			rest = rest[2:]
		default:
			name := strings.TrimSpace(inner)
			plain, value, err := m.lookup(name)
			if err != nil {
				d.faults = append(d.faults, MacroError{offset, err.Error()})
				plain = standIn
			} else if value != nil {
				d.slots = append(d.slots,
					slot{macro: "{{" + name + "}}", value: *value, offset: offset, at: text.Len()})
				plain = standIn
			}
			text.WriteString(plain)
			rest = rest[len(inner)+4:]
		}
	}
}

// fill replaces each stand-in, in order, with what write gives.
func (d draft) fill(write func(slot) (string, error)) (string, error) {
	var text strings.Builder
	done := 0
	for _, s := range d.slots {
		written, err := write(s)
		if err != nil {
			d.faults = append(d.faults, MacroError{s.offset, s.macro + " " + err.Error()})
		}
		text.WriteString(d.text[done:s.at])
		text.WriteString(written)
		done = s.at + len(standIn)
	}
	if len(d.faults) > 0 {
		slices.SortFunc(d.faults, func(a, b MacroError) int { return a.Offset - b.Offset })
		return "", d.faults
	}
	return text.String() + d.text[done:], nil
}

// Escape gives the template that expands to text itself.
func Escape(text string) string { return strings.ReplaceAll(text, "{{", "{{{{") }

// Text expands a template that nothing interprets, such as a message.
func (m Macros) Text(template string) (string, error) {
	return m.draft(template).fill(func(s slot) (string, error) { return s.value.Text, nil })
}

// Name expands the name of a table or column. A value cannot add a schema or a quote to it.
func (m Macros) Name(template string) (string, error) {
	return m.draft(template).fill(func(s slot) (string, error) {
		if s.value.Text == "" || strings.ContainsFunc(s.value.Text, func(r rune) bool {
			return !wordRune(r) && r != '-'
		}) {
			return "", fmt.Errorf(`is %q, but as part of a name it needs to be letters, digits, "_" and "-"`,
				s.value.Text)
		}
		return s.value.Text, nil
	})
}

// Path expands the path of a file. A value cannot lead to another folder, or act as a pattern.
func (m Macros) Path(template string) (string, error) {
	return m.draft(template).fill(func(s slot) (string, error) {
		text := s.value.Text
		if strings.Trim(text, ".") == "" || strings.ContainsAny(text, `/\*?[]{}`) ||
			strings.ContainsFunc(text, unicode.IsControl) {
			return "",
				fmt.Errorf(`is %q, but in a path it needs to be one name: not empty or only dots, and without / \ * ? [ ] { }`, text)
		}
		return text, nil
	})
}

var errQuoted = errors.New("is a value that Weir quotes for you, so remove the quotes around it")

func wordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// slotsWithin returns the slots whose stand-ins lie from begin up to end.
func (d draft) slotsWithin(begin, end int) []slot {
	search := func(at int) int {
		index, _ := slices.BinarySearchFunc(d.slots, at, func(s slot, at int) int { return s.at - at })
		return index
	}
	return d.slots[search(begin):search(max(begin, end))]
}
