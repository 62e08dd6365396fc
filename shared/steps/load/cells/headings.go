package cells

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/steps"
)

// Headings copies a header, and tells its fields apart: one with no heading is column_3, and the second cur is cur_2.
func Headings(header []string) []string {
	names := slices.Clone(header)
	// counts has each name that is taken, and the last number that followed it.
	counts := map[string]int{}
	for _, name := range header {
		counts[name] = 0
	}
	for i, name := range header {
		if name == "" {
			names[i] = fmt.Sprintf("column_%d", i+1)
			continue
		}
		counts[name]++
		for taken := counts[name] > 1; taken; {
			names[i] = fmt.Sprintf("%s_%d", name, counts[name])
			if _, taken = counts[names[i]]; taken {
				counts[name]++
			}
		}
	}
	return names
}

// Index finds headings by ever looser forms of their names.
type Index [3]map[string][]int

var headingForms = [len(Index{})]func(string) string{strings.TrimSpace, formats.Key, formats.LooseKey}

// NewIndex indexes a header, so that many names can be found in it quickly.
func NewIndex(header []string) (index Index) {
	for level, form := range headingForms {
		index[level] = map[string][]int{}
		for i, name := range header {
			index[level][form(name)] = append(index[level][form(name)], i)
		}
	}
	return index
}

// Find returns the places of the headings that match name most closely.
func (index Index) Find(name string) []int {
	for level, form := range headingForms {
		if at := index[level][form(name)]; at != nil {
			return at
		}
	}
	return nil
}

// FindAny returns the places, in order, of the headings that match any of a column's names.
func (index Index) FindAny(names ...string) (places []int) {
	for _, name := range names {
		places = append(places, index.Find(name)...)
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// Find is Index.FindAny for a single column.
func Find(header []string, names ...string) []int { return NewIndex(header).FindAny(names...) }

// HasHeading tells whether a heading is, however loosely, one of a column's names.
func HasHeading(names []string, heading string) bool {
	key := formats.LooseKey(heading)
	return slices.ContainsFunc(names, func(name string) bool { return formats.LooseKey(name) == key })
}

// Quoted lists a column's names for a message.
func Quoted(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return strings.Join(quoted, " or ")
}

// PlainName turns a heading into a name that SQL needs no quotes for.
func PlainName(heading string) string {
	const longest = 58
	words := strings.FieldsFunc(heading, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	name := strings.Join(words, "_")
	if name != heading {
		name = strings.ToLower(name)
	}
	if first, _ := utf8.DecodeRuneInString(name); name == "" || unicode.IsDigit(first) || steps.IsStamp(name) {
		name = "column_" + name
	}
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}
