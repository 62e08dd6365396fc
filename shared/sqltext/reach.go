package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// Span names the other cycles whose rows a statement reads.
type Span string

// The spans. The first four are named for the macro that picks the rows.
const (
	Previous  Span = "previous"
	LastYear  Span = "last_year"
	SameMonth Span = "month"
	SameYear  Span = "year"
	// AllEarlier is every cycle before the statement's own.
	AllEarlier Span = "earlier"
)

// Reach says how far one statement's conditions confine it.
type Reach struct {
	// Tables are those whose rows it looks at or changes. A table that it only adds rows to is not among them.
	Tables []string
	// Pins counts the conditions and names that pick the rows of one cycle or period.
	Pins  int
	Spans []Span
}

// Reaches has one for each statement of SQL whose macros have not been expanded. It leaves out the tables that the SQL
// has itself emptied by then, except where it empties them.
func Reaches(sql, engine string) (all []Reach) {
	var emptied []string
	for _, s := range scanEach(sql, engine) {
		r := s.reach()
		for _, m := range s.found {
			name := Folded(m.Table)
			adds := m.Verb == Creates || m.Verb == inserts && !s.upserts(m)
			if !adds && !slices.Contains(emptied, name) && !slices.Contains(r.Tables, name) {
				r.Tables = append(r.Tables, name)
			}
		}
		for _, extent := range s.clears(nil) {
			if !extent.Whole {
				continue
			}
			// A table that it creates may be a scratch table. One that it drops had the rows of another cycle.
			if emptied = append(emptied, extent.Table); s.is(0, "drop") {
				r.Tables = append(r.Tables, extent.Table)
			}
		}
		all = append(all, r)
	}
	return all
}

var cycleMacro = regexp.MustCompile(`\{\{\s*(cycle|date|begin|end|begin_utc|end_utc|run|previous|last_year|month|year)\s*\}\}`)

// Dated tells whether a text has a macro that differs from cycle to cycle.
func Dated(text string) bool { return cycleMacro.MatchString(text) }

// SpansIn gives those of the macros in a text that is not SQL.
func SpansIn(text string) (spans []Span) {
	for _, found := range cycleMacro.FindAllStringSubmatch(text, -1) {
		if span := Span(found[1]); span == Previous || span == LastYear {
			spans = append(spans, span)
		}
	}
	return spans
}

func (s *tableScanner) reach() (r Reach) {
	pin := func(macro string) {
		r.Pins++
		if span := Span(macro); slices.Contains([]Span{Previous, LastYear, SameMonth, SameYear}, span) {
			r.Spans = append(r.Spans, span)
		}
	}
	for _, m := range s.found {
		if found := cycleMacro.FindStringSubmatch(m.Table); found != nil && (m.Verb != inserts || s.upserts(m)) && m.Verb != Creates {
			pin(found[1])
		}
	}
	lower, upper := 0, 0
	for _, i := range s.inConditions() {
		found := cycleMacro.FindStringSubmatch(showMacro.Replace(s.tokens[i].Text))
		if found == nil {
			continue
		}
		switch operator := s.operatorOf(i); {
		case s.shifted(i):
			r.Spans = append(r.Spans, AllEarlier)
		case operator == "=":
			pin(found[1])
		case operator == ">":
			pin(found[1])
			lower++
		case operator == "<":
			upper++
		}
	}
	if upper > lower {
		r.Spans = append(r.Spans, AllEarlier)
	}
	return r
}

// inConditions gives the places of the tokens that are part of a WHERE, an ON or a HAVING.
func (s *tableScanner) inConditions() (places []int) {
	inside := []bool{false}
	for i := range s.tokens {
		here := &inside[len(inside)-1]
		switch {
		case s.is(i, "("):
			inside = append(inside, *here)
		case s.is(i, ")"):
			inside = inside[:max(len(inside)-1, 1)]
		case s.is(i, "where on having"):
			*here = true
		case s.is(i, "select from join set values group order conflict duplicate then"):
			*here = false
		case *here:
			places = append(places, i)
		}
	}
	return places
}

// operatorOf says whether a value is one that a column equals, "=", lies above, ">", or lies below, "<". It is empty
// for any other comparison.
func (s *tableScanner) operatorOf(value int) string {
	i := value - 1
	for i > 0 && !s.is(i, "in like between and or where on") && (s.is(i, "( ,") || s.tokens[i].Kind != Symbol) {
		i--
	}
	symbols, flip := s.word(i), strings.NewReplacer()
	if s.is(i, "and or where on") && s.is(value+1, "= < >") {
		i, flip = value+1+countOf(s.is(value+2, "= >")), strings.NewReplacer("<", ">", ">", "<")
		symbols = s.word(i)
	}
	if s.is(i, "= >") && s.is(i-1, "< > !") {
		symbols = s.word(i-1) + symbols
	}
	return flip.Replace(map[string]string{"=": "=", "in": "=", "like": "=", "between": ">", ">": ">", ">=": ">", "<": "<", "<=": "<", "and": "<"}[symbols])
}

// shifted tells whether a value is moved back or cut down, as in '{{cycle}}'::date - 7 or date_trunc('month', '{{cycle}}').
func (s *tableScanner) shifted(value int) bool {
	for i := value - 1; i > 0 && !s.is(i, "= < > in between and or where on"); i-- {
		if s.is(i, "date_trunc trunc date_sub subdate dateadd add_months substr substring left") {
			return true
		}
	}
	for i := value + 1; i < len(s.tokens) && !s.is(i, "and or group order having limit union then where join on select from"); i++ {
		text := s.tokens[i].Text
		if s.is(i, "-") || s.tokens[i].Kind == String && (strings.HasPrefix(text, "'-") || strings.HasPrefix(text, "'start of")) {
			return true
		}
	}
	return false
}
