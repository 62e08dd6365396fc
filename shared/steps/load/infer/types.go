package infer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/cells"
)

// chooseNulls lists words such as NA that stand among typed values, unless one is also a value of a text column.
func (in *inferrer) chooseNulls() {
	inText := map[string]bool{}
	for _, p := range in.profiles {
		for _, word := range p.words {
			inText[word] = inText[word] || !p.typed()
		}
	}
	for _, p := range in.profiles {
		if at := slices.IndexFunc(p.words, func(word string) bool { return inText[word] }); at >= 0 && p.typed() {
			in.note("%s is text because of %q, which a text column has too. If it means NULL in both, "+
				"list it in from.nulls.", p.column.Name, p.words[at])
			p.candidates = nil
		}
	}
	for _, p := range in.profiles {
		for _, word := range p.words {
			if p.typed() && !slices.Contains(in.From.Nulls, spec.Scalar(word)) {
				in.From.Nulls = append(in.From.Nulls, spec.Scalar(word))
			}
		}
	}
}

// chooseMark names the decimal mark if the file both needs that and shows which it is.
func (in *inferrer) chooseMark() byte {
	only := func(mark, other byte) bool {
		return slices.ContainsFunc(in.profiles, func(p *profile) bool {
			return p.number(mark) != nil && p.number(other) == nil
		})
	}
	head := in.readings[0].head
	switch points, commas := only('.', ','), only(',', '.'); {
	case in.From.Decimal != "":
	case commas && !points && head.Delimiter != ",":
		in.From.Decimal = ","
	case points && only('.', 0):
		in.From.Decimal = "."
	}
	return cells.Notation(in.From, head).Decimal
}

func (in *inferrer) chooseTypes() {
	mark := in.chooseMark()
	for _, p := range in.profiles {
		t := rows.Type{Kind: rows.Text}
		if p.stated != nil {
			t = in.statedType(p)
		} else if p.chosen = in.choose(p, mark); p.chosen != nil {
			t, p.column.Format = p.chosen.proposed(), p.chosen.neededFormats()
		}
		p.column.Type = t.String()
		seen := Seen{Nulls: p.empty, Samples: append([]string{}, p.samples...)}
		if t.Kind != rows.Text || slices.ContainsFunc(p.words, func(word string) bool {
			return slices.Contains(in.From.Nulls, spec.Scalar(word))
		}) {
			seen.Nulls += p.spaces + p.worded
		}
		in.Columns, in.Seen = append(in.Columns, p.column), append(in.Seen, seen)
		mergedAmount := p.merged && (t.Kind == rows.Decimal || t.Kind == rows.Float)
		if mergedAmount && in.From.Merged == "" {
			in.From.Merged = formats.MergedOnce
			in.note("An amount of %s is merged over several rows. It is loaded in the first, and is NULL in the others; "+
				"to have it in each, set from.merged to repeat.", p.column.Name)
		}
		if seen.Nulls > 0 || in.Rows == 0 || mergedAmount || p.column.Optional {
			continue
		}
		in.NotNull = append(in.NotNull, p.column.Name)
		if (t.Kind == rows.Text || t.Kind == rows.Int) && p.unique() {
			in.Unique = append(in.Unique, p.column.Name)
		}
	}
}

// choose returns nil for text. Where a column looks like something else, a note says why it is text.
func (in *inferrer) choose(p *profile, mark byte) *candidate {
	name, others := p.column.Name, p.others()
	if number := p.number(mark); number != nil {
		if number.formats != nil {
			in.note("%s holds amounts, which the format %q reads. One in brackets is negative.", name, number.formats[0])
		}
		if dayHeading.MatchString(name) && !slices.ContainsFunc(p.samples, isNoSerial) {
			in.note("%s holds numbers such as %s, which may be a spreadsheet's count of days. "+
				"If so, save the file with those cells formatted as dates.", name, p.samples[0])
		}
		return number
	}
	withUnit := slices.IndexFunc(p.candidates, func(c *candidate) bool {
		return c.kind == rows.Decimal && c.unit() != "" && (c.scale > 0 || strings.HasPrefix(c.formats[0], "#"))
	})
	switch {
	case len(others) > 0 && others[0].mayBeCodes:
		in.note("%s is text, since values such as %q may be codes. If they are dates, make it a date, with the format %s.",
			name, p.samples[0], others[0].formats[0])
	case len(others) > 1 && others[0].kind == others[1].kind:
		in.note("%s is text, since its dates read two ways. Make it a %s, with the format %s or %s.", name,
			others[0].proposed(), strings.Join(others[0].formats, " and "), strings.Join(others[1].formats, " and "))
	case len(others) > 0 && others[0].shortYears() != "" && others[0].isFarAhead:
		in.note("%s is text, since the century of its dates is in doubt. If they are from 1969 to 2068, make it a %s, "+
			"with the format %s.", name, others[0].proposed(), strings.Join(others[0].formats, " and "))
	case len(others) > 0:
		if format := others[0].shortYears(); format != "" {
			in.note("%s has years of two digits, which %s reads as 1969 to 2068.", name, format)
		}
		return others[0]
	case p.number('.') != nil || p.number(',') != nil:
		in.note("%s is text, since its decimal mark is in doubt. If it holds numbers, set from.decimal and give it a type.", name)
	case withUnit >= 0:
		c := p.candidates[withUnit]
		in.note("%s is text, since its numbers have %q beside them. To load them without that, make it %s, with the format %q.",
			name, c.unit(), c.numberType(), c.formats[0])
	default:
		in.explainText(p)
	}
	return nil
}

var (
	dayHeading = regexp.MustCompile(`(?i)date|day$|time|_(on|at)$`)
	// serialDay is a day from 1982 to 2064, as a spreadsheet counts them.
	serialDay = regexp.MustCompile(`^[345]\d{4}([.,]\d+)?$`)
)

func isNoSerial(text string) bool { return !serialDay.MatchString(text) }

// explainText points to the value that keeps a column of figures from having a type, and to a total among the rows.
func (in *inferrer) explainText(p *profile) {
	if total := p.subtotal; total.file != nil && slices.ContainsFunc(total.file.fields, (*profile).typed) {
		in.note("%s has %q on %s. If that row sums others, they will count twice: leave it out with filter.",
			p.column.Name, total.text, in.place(total.file.name, total.line))
		return
	}
	odd := p.misfit
	if odd.file == nil || 2*p.figures < p.values || p.values < 2 || p.odd.file == nil && isCode(odd.text) {
		return
	}
	if p.odd.file != nil {
		odd = p.odd
	}
	hint, head := "", odd.file.head
	switch {
	case head.HeaderLine == 0 || p.odd.file == nil:
	case odd.line == head.HeaderEnd+1:
		hint = " If that line is part of the header, set from.header to " + string(formats.HeaderOn(head.HeaderLine, odd.line)) + "."
	case odd.line == odd.file.previous.Line:
		hint = " If that line is a footer, set from.footer."
	}
	in.note("%s is text because of %q on %s.%s", p.column.Name, odd.text, in.place(odd.file.name, odd.line), hint)
}

// isCode tells whether text is digits that are not meant as an amount, such as 0551, +8655 or 555-0100.
func isCode(text string) bool { return strings.Trim(text, "0123456789+-:() ") == "" }
