package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/weir-etl/weir/shared/rows"
)

var errLong = fmt.Errorf("gives text of more than %d MB", maxText>>20)

func textValue(text []byte) (rows.Value, error) {
	if len(text) > maxText {
		return null, errLong
	}
	if text == nil {
		text = []byte{}
	}
	return rows.Value{Text: text}, nil
}

func trimmer(trim func([]byte, func(rune) bool) []byte) builder {
	return func(c *compiler, args []term) term {
		operate := func(a arguments) (rows.Value, error) { return textValue(trim(a[0].Text, unicode.IsSpace)) }
		if len(args) == 2 {
			operate = func(a arguments) (rows.Value, error) {
				characters := a[1].Text
				return textValue(trim(a[0].Text, func(r rune) bool { return bytes.ContainsRune(characters, r) }))
			}
		}
		return strict(operate, rows.Text, rows.Text, rows.Text)(c, args)
	}
}

// asCode lets an int stand for its digits.
func (c *compiler) asCode(t term) term {
	if t.kind == rows.Int {
		return c.cast(t, rows.Text)
	}
	return c.convert(t, rows.Text)
}

// padder builds a function that pads text to a length. It never cuts text that is already longer.
func padder(onLeft bool) builder {
	pad := func(a arguments) (rows.Value, error) {
		text, padding := a[0].Text, a[2].Text
		switch {
		case utf8.RuneCount(padding) != 1:
			return null, errors.New("can be padded only with one character")
		case a[1].Int > maxText:
			return null, errLong
		}
		padding = bytes.Repeat(padding, max(int(max(a[1].Int, 0))-utf8.RuneCount(text), 0))
		if onLeft {
			return textValue(append(padding, text...))
		}
		return textValue(slices.Concat(text, padding))
	}
	return func(c *compiler, args []term) term {
		if len(args) == 2 {
			args = append(args, constant(rows.Text, rows.Value{Text: []byte(" ")}, 0))
		}
		if t := args[2]; t.literal && t.kind == rows.Text && utf8.RuneCount(t.value().Text) != 1 {
			return c.fail(t.at, "the padding must be one character")
		}
		args[0] = c.asCode(args[0])
		return strict(pad, rows.Text, rows.Text, rows.Int, rows.Text)(c, args)
	}
}

var errPlace = errors.New("has no place 0: the first is 1, and the last is -1")

func (c *compiler) substring(args []term) term {
	if len(args) == 2 {
		args = append(args, constant(rows.Int, rows.Value{Int: math.MaxInt64}, 0))
	}
	if t := args[1]; t.literal && t.kind == rows.Int && t.value().Int == 0 {
		return c.fail(t.at, "text %v", errPlace)
	}
	return strict(substring, rows.Text, rows.Text, rows.Int, rows.Int)(c, args)
}

func substring(a arguments) (rows.Value, error) {
	text, start := a[0].Text, a[1].Int
	switch {
	case start == 0:
		return null, errPlace
	case a[2].Int < 0:
		return null, errors.New("has no part of a negative length")
	case start < 0:
		start += int64(utf8.RuneCount(text)) + 1
	}
	text = text[sizeOf(text, start-1):]
	return textValue(text[:sizeOf(text, a[2].Int)])
}

// sizeOf counts the bytes of text's first characters.
func sizeOf(text []byte, characters int64) (size int) {
	for ; characters > 0 && size < len(text); characters-- {
		_, n := utf8.DecodeRune(text[size:])
		size += n
	}
	return size
}

func split(a arguments) (rows.Value, error) {
	n := a[2].Int
	if n == 0 {
		return null, errPlace
	} else if n < 0 {
		n += int64(bytes.Count(a[0].Text, a[1].Text)) + 2
	}
	if len(a[1].Text) == 0 {
		return null, errors.New("cannot be split at empty text")
	}
	for part := range bytes.SplitSeq(a[0].Text, a[1].Text) {
		n--
		if n == 0 {
			return textValue(part)
		}
	}
	return null, nil
}

func replace(a arguments) (rows.Value, error) {
	text, old, replacement := a[0].Text, a[1].Text, a[2].Text
	switch count := bytes.Count(text, old); {
	case count == 0 || len(old) == 0:
		return a[0], nil
	case count*(len(replacement)-len(old)) > maxText:
		return null, errLong
	}
	return textValue(bytes.ReplaceAll(text, old, replacement))
}

func recase(change func([]byte) []byte) builder {
	return strict(func(a arguments) (rows.Value, error) { return textValue(change(a[0].Text)) }, rows.Text, rows.Text)
}

func title(text []byte) []byte { return cases.Title(language.Und).Bytes(text) }

func length(a arguments) (rows.Value, error) {
	return rows.Value{Int: int64(utf8.RuneCount(a[0].Text))}, nil
}

func tester(test func(text, part []byte) bool) builder {
	return strict(func(a arguments) (rows.Value, error) { return truth(test(a[0].Text, a[1].Text)), nil }, rows.Bool,
		rows.Text, rows.Text)
}

// concat writes values of any kind one after another, and nothing for NULL.
func (c *compiler) concat(args []term) term {
	joined := constant(rows.Text, rows.Value{Text: []byte{}}, 0)
	empty := joined
	for _, t := range args {
		joined = c.arithmetic(token{text: "+"}, joined, c.coalesce([]term{c.cast(t, rows.Text), empty}))
	}
	return joined
}

func (c *compiler) pattern(t term) *regexp.Regexp {
	pattern, err := regexp.Compile(c.written(t, "the pattern"))
	if err != nil {
		c.fail(t.at, "%v", err)
	}
	return pattern
}

func (c *compiler) matches(args []term) term {
	pattern := c.pattern(args[1])
	return strict(func(a arguments) (rows.Value, error) { return truth(pattern.Match(a[0].Text)), nil }, rows.Bool,
		rows.Text)(c, args[:1])
}

func (c *compiler) regexExtract(args []term) term {
	pattern := c.pattern(args[1])
	return strict(func(a arguments) (rows.Value, error) {
		found := pattern.FindSubmatchIndex(a[0].Text)
		group := 2 * min(pattern.NumSubexp(), 1)
		if found == nil || found[group] < 0 {
			return null, nil
		}
		return textValue(a[0].Text[found[group]:found[group+1]])
	}, rows.Text, rows.Text)(c, args[:1])
}

var groupNumber = regexp.MustCompile(`\$(\$|\d+)`)

func (c *compiler) regexReplace(args []term) term {
	pattern := c.pattern(args[1])
	// Go would read $1_x as a group named 1_x, and put nothing in its place.
	replacement := []byte(groupNumber.ReplaceAllStringFunc(c.written(args[2], "the new text"),
		func(group string) string {
			if group == "$$" {
				return group
			}
			return "${" + group[1:] + "}"
		}))
	return strict(func(a arguments) (rows.Value, error) {
		text := a[0].Text
		if len(text)*len(replacement) > maxText && len(pattern.FindAllIndex(text, -1))*len(replacement) > maxText {
			return null, errLong
		}
		return textValue(pattern.ReplaceAll(text, replacement))
	}, rows.Text, rows.Text)(c, args[:1])
}
