package infer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// matchColumns finds the column of each field of a file among those of the files before it, or adds one.
func (in *inferrer) matchColumns(r *reading) error {
	headings, before := cells.Headings(r.head.Header), in.readings[:len(in.readings)-1]
	r.fields = make([]*profile, len(headings))
	if len(before) > 0 {
		in.matchKnown(r, headings, before[len(before)-1])
	}
	known := len(slices.DeleteFunc(slices.Clone(r.fields), func(p *profile) bool { return p == nil }))
	if len(before) > 0 && 2*known <= min(len(headings), len(before[len(before)-1].fields)) {
		return fmt.Errorf("it has the columns %s, and %s has %s, so they are not of one feed; "+
			"give a pattern that matches the files of one", lists.Few(headings), before[len(before)-1].name,
			lists.Few(cells.Headings(before[len(before)-1].head.Header)))
	}
	taken := map[string]bool{}
	for _, p := range in.profiles {
		taken[strings.ToLower(p.column.Name)] = true
	}
	for at, heading := range headings {
		if r.fields[at] == nil {
			r.fields[at] = newProfile(freeName(heading, taken), cells.Notation(in.From, r.head), in.Rows)
			r.fields[at].column.Optional = len(before) > 0
			in.profiles = append(in.profiles, r.fields[at])
		}
		if column := &r.fields[at].column; !cells.HasHeading(column.From, heading) {
			column.From = append(column.From, heading)
		}
		if r.head.Types != nil {
			r.fields[at].state(r.head.Types[at])
		}
		r.fields[at].beginFile(r)
	}
	return nil
}

// matchKnown gives each field the column whose heading is most like its own, if any is.
func (in *inferrer) matchKnown(r *reading, headings []string, previous *reading) {
	matched := map[*profile]bool{}
	match := func(among []*profile, alike func(a, b string) bool, found func(p *profile, heading string)) {
		for at, heading := range headings {
			for _, p := range among {
				if r.fields[at] == nil && !matched[p] &&
					slices.ContainsFunc(p.column.From, func(known string) bool { return alike(known, heading) }) {
					r.fields[at], matched[p] = p, true
					found(p, heading)
				}
			}
		}
	}
	silently := func(*profile, string) {}
	match(in.profiles, func(a, b string) bool { return a == b }, silently)
	match(in.profiles, func(a, b string) bool { return lettersOf(a) == lettersOf(b) && lettersOf(a) != "" }, silently)
	mayAbbreviate := func(known, heading string) bool { return !in.unmerged[heading] && abbreviates(known, heading) }
	match(previous.fields, mayAbbreviate, func(p *profile, heading string) {
		if p.typed() {
			p.abbreviation = heading
		}
		in.note("%q is taken for %q, whose place it takes in %s. If they differ, give each a column.",
			heading, p.column.From[len(p.column.From)-1], in.short(r.name))
	})
}

// checkAbbreviations starts again if a heading that was taken for another has cost their column its type.
func (in *inferrer) checkAbbreviations() error {
	for _, p := range in.profiles {
		if p.abbreviation != "" && !p.typed() {
			in.unmerged[p.abbreviation] = true
			return errAgain
		}
		p.abbreviation = ""
	}
	return nil
}

// lettersOf drops what only parts the words of a heading, so that Country/Region is country_region. Units stay.
func lettersOf(heading string) string {
	return strings.Join(strings.FieldsFunc(formats.Key(heading), func(r rune) bool {
		return isBreak(r) && !unicode.IsSymbol(r) && r != '%' && r != '#'
	}), "")
}

func isBreak(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// abbreviates tells whether one heading is the start of the other's only word, as Lat is of Latitude.
func abbreviates(a, b string) bool {
	if len(lettersOf(a)) > len(lettersOf(b)) {
		a, b = b, a
	}
	words := strings.FieldsFunc(b, isBreak)
	const shortest = 3
	if len(lettersOf(a)) < shortest || len(words) != 1 || !strings.HasPrefix(lettersOf(b), lettersOf(a)) {
		return false
	}
	// A capital or a digit starts another word, as in amountUSD.
	rest := string([]rune(words[0])[min(utf8.RuneCountInString(lettersOf(a)), utf8.RuneCountInString(words[0])):])
	return !strings.ContainsFunc(rest, unicode.IsDigit) && (rest == strings.ToLower(rest) || b == strings.ToUpper(b))
}

// freeName gives a heading a plain name that is not taken, and takes it.
func freeName(heading string, taken map[string]bool) string {
	name := cells.PlainName(heading)
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s_%d", cells.PlainName(heading), n)
	}
	taken[strings.ToLower(name)] = true
	return name
}

// settleColumns leaves out what no column can hold, and refuses headings that a load would confuse.
func (in *inferrer) settleColumns() error {
	var repeated, optional []string
	in.profiles = slices.DeleteFunc(in.profiles, func(p *profile) bool {
		if p.repeated {
			repeated = append(repeated, p.column.From[0])
		} else if p.column.Optional {
			optional = append(optional, p.column.Name)
		}
		return p.repeated
	})
	if len(in.profiles) == 0 {
		return fmt.Errorf("%s: every field %w; set from.record to the element that repeats",
			in.readings[0].name, cells.ErrRepeated)
	}
	if repeated != nil {
		in.note("Left out, since a record has more than one of each: %s. To load them, set from.record to their element.",
			lists.Some(repeated))
	}
	if optional != nil {
		in.note("Only some files have %s. In the rows of the others they are NULL.", lists.Some(optional))
	}
	for _, r := range in.readings {
		headings := cells.Headings(r.head.Header)
		index := cells.NewIndex(headings)
		for _, p := range in.profiles {
			if at := index.FindAny(p.column.From...); len(at) > 1 || len(at) == 1 && r.fields[at[0]] != p {
				return fmt.Errorf("%s: %q may or may not be the column that other files call %q; "+
					"give a pattern that matches the files of one layout", r.name, headings[at[len(at)-1]], p.column.From[0])
			}
		}
	}
	for _, p := range in.profiles {
		if slices.Equal(p.column.From, loadspec.OneOf(p.column.Name)) {
			p.column.From = nil
		}
	}
	return nil
}
