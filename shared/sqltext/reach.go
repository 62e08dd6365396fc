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

// Reach says which cycles' rows one statement can touch, as far as its conditions show.
type Reach struct {
	// Tables are those whose rows it looks at or changes, as often as it names them. A table that it only adds rows to
	// is not among them.
	Tables []string
	// Pins counts the conditions and names that pick the rows of one cycle or period. OfCycle is set if one picks the
	// statement's own cycle.
	Pins    int
	OfCycle bool
	Spans   []Span
	// Dated is set if it may pick rows by its cycle in any way, and Ahead if it plainly picks those of later cycles
	// too.
	Dated, Ahead bool
}

// Reaches gives the Reach of each statement of SQL whose macros have not been expanded. It leaves out the tables that
// the SQL has itself emptied by then, except where it empties them.
func Reaches(sql, engine string) (all []Reach) {
	var emptied []string
	for _, s := range scanEach(sql, engine) {
		r := s.reach()
		for _, m := range s.found {
			name := Folded(m.Table)
			adds := m.Verb == Creates || m.Verb == inserts && !s.upserts(m)
			if !adds && !slices.Contains(emptied, name) {
				r.Tables = append(r.Tables, name)
			}
		}
		for _, extent := range s.clears(nil) {
			if !extent.Whole {
				continue
			}
			// A table that it creates may be a scratch table. One that it drops had the rows of another cycle.
			emptied = append(emptied, extent.Table)
			if s.is(0, "drop") {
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

// UsesCycle is Dated for SQL, whose comments do not count.
func UsesCycle(sql string) bool {
	var code strings.Builder
	for token := range Tokens(sql, Postgres) {
		if token.Kind != Comment {
			code.WriteString(token.Text)
		}
	}
	return Dated(code.String())
}

// SpansIn gives the spans that the macros name in a text that is not SQL, such as a file's path.
func SpansIn(text string) (spans []Span) {
	for _, found := range cycleMacro.FindAllStringSubmatch(text, -1) {
		if span := Span(found[1]); span == Previous || span == LastYear {
			spans = append(spans, span)
		}
	}
	return spans
}

func (r *Reach) pin(macro string) {
	r.Pins++
	if span := Span(macro); slices.Contains([]Span{Previous, LastYear, SameMonth, SameYear}, span) {
		r.Spans = append(r.Spans, span)
	} else {
		r.OfCycle = true
	}
}

// macroAt names the macro of the cycle that a token holds. It is empty if there is none.
func (s *tableScanner) macroAt(i int) string {
	if found := cycleMacro.FindStringSubmatch(showMacro.Replace(s.tokens[i].Text)); found != nil {
		return found[1]
	}
	return ""
}

func (s *tableScanner) reach() (r Reach) {
	for _, m := range s.found {
		found := cycleMacro.FindStringSubmatch(m.Table)
		if found != nil && (m.Verb != inserts || s.upserts(m)) && m.Verb != Creates {
			r.pin(found[1])
		}
	}
	lower, upper, widened, firstPin := 0, 0, false, len(s.tokens)
	cycleColumns := []string{"etl_cycle"}
	conditions := s.inConditions()
	for _, i := range conditions {
		macro := s.macroAt(i)
		if macro == "" {
			continue
		}
		r.Dated = true
		operator, at := s.operatorOf(i)
		upper += countOf(operator == "<")
		switch column := s.columnBefore(at); {
		case s.shifted(i, at):
			r.Spans = append(r.Spans, AllEarlier)
			widened = widened || operator == ">" || s.wrapped(i, at)
		case operator != "=" && operator != ">" || s.is(column, "min max"):
		case s.besideOr(i):
			r.Spans = append(r.Spans, SpansIn("{{"+macro+"}}")...)
		default:
			r.pin(macro)
			widened = widened || Span(macro) == SameMonth || Span(macro) == SameYear
			lower += countOf(operator == ">")
			firstPin = min(firstPin, i)
			cycleColumns = append(cycleColumns, Folded(s.tokens[column].Text))
		}
	}
	if upper > lower || r.Pins > 0 && s.hasWindowBefore(firstPin) {
		r.Spans = append(r.Spans, AllEarlier)
	}
	if r.Pins > 0 {
		r.Pins += s.joinsOn(cycleColumns, conditions)
	}
	// The cycle may also reach a condition by way of a WITH.
	r.Dated = r.Dated || s.has("with") && slices.ContainsFunc(s.tokens, func(t Token) bool {
		return Dated(showMacro.Replace(t.Text))
	})
	r.Ahead = widened && upper == 0
	return r
}

// joinsOn counts the conditions that carry a pin from one table to another, as a.day = b.day does.
func (s *tableScanner) joinsOn(columns []string, conditions []int) (count int) {
	pinned := func(i int) bool {
		return i >= 0 && i < len(s.tokens) && slices.Contains(columns, Folded(s.tokens[i].Text))
	}
	for _, i := range conditions {
		plain := s.is(i-2, ".") && s.is(i+2, ".") && !s.is(i-4, "+ -") && !s.is(i+4, "+ - (")
		count += countOf(s.is(i, "=") && plain && (pinned(i-1) || pinned(i+3)))
	}
	for i := s.find(0, "using"); i >= 0; i = s.find(i+1, "using") {
		for at := i + 2; s.is(i+1, "(") && s.is(at-1, "( ,"); at += 2 {
			count += countOf(pinned(at))
		}
	}
	return count
}

// enclosing gives the places of the brackets round a token, or of the statement's ends.
func (s *tableScanner) enclosing(i int) (open, end int) {
	open, end = i, i
	for depth := 0; open >= 0 && depth <= 0; depth += countOf(s.is(open, "(")) - countOf(s.is(open, ")")) {
		open--
	}
	for depth := 0; end < len(s.tokens) && depth <= 0; depth += countOf(s.is(end, ")")) - countOf(s.is(end, "(")) {
		end++
	}
	return open, end
}

// hasWindowBefore finds a window function whose query has ended before a condition picks any rows.
func (s *tableScanner) hasWindowBefore(condition int) bool {
	for i := s.find(0, "over"); i >= 0; i = s.find(i+1, "over") {
		open, end := s.enclosing(i)
		for open >= 0 && !s.is(open+1, "select") {
			open, end = s.enclosing(open)
		}
		if end < condition {
			return true
		}
	}
	return false
}

// besideOr tells whether a comparison is only one of the ways for a row to be picked.
func (s *tableScanner) besideOr(value int) bool {
	open, end := s.enclosing(value)
	for open >= 0 && !s.is(open-1, "where on and or not") && !s.is(open+1, "select") {
		open, end = s.enclosing(open)
	}
	for i, depth := open+1, 0; i < end; i++ {
		depth += countOf(s.is(i, "(")) - countOf(s.is(i, ")"))
		if depth == 0 && s.is(i, "or") && !s.is(i-1, "insert create") {
			return true
		}
	}
	return false
}

// columnBefore gives the place of the column, or the function, that an operator compares.
func (s *tableScanner) columnBefore(operator int) int {
	i := operator - 1 - countOf(s.is(operator-1, "< > !"))
	if s.is(i, ")") {
		open, _ := s.enclosing(i - 1)
		i = open - 1
	}
	return max(i, 0)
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
// for any other comparison. at is its place.
func (s *tableScanner) operatorOf(value int) (operator string, at int) {
	i := value - 1
	for i > 0 && !s.is(i, "in like between and or where on") && (s.is(i, "( ,") || s.tokens[i].Kind != Symbol) {
		i--
	}
	symbols, flip := s.word(i), strings.NewReplacer()
	if s.is(i, "and or where on") && s.is(value+1, "= < >") {
		i = value + 1 + countOf(s.is(value+2, "= >"))
		flip = strings.NewReplacer("<", ">", ">", "<")
		symbols = s.word(i)
	}
	if s.is(i, "= >") && s.is(i-1, "< > !") {
		symbols = s.word(i-1) + symbols
	}
	return flip.Replace(map[string]string{
		"=": "=", "in": "=", "like": "=", "between": ">", ">": ">", ">=": ">", "<": "<", "<=": "<", "and": "<",
	}[symbols]), i
}

// conversions change only the type of a value.
const conversions = "in date datetime timestamp cast convert to_date to_timestamp str_to_date"

// wrapped tells whether a value goes through a function on its way to an operator, as in date_trunc('month',
// '{{cycle}}').
func (s *tableScanner) wrapped(value, operator int) bool {
	for i := operator + 1; i < value; i++ {
		if s.is(i+1, "(") && s.tokens[i].Kind == Word && !s.is(i, conversions) {
			return true
		}
	}
	return false
}

// shifted tells whether either side of a comparison is moved or cut down, as in day > '{{cycle}}'::date - 7.
func (s *tableScanner) shifted(value, operator int) bool {
	moves := func(i int, signs string) bool {
		text := s.tokens[i].Text
		return s.is(i, signs) || s.tokens[i].Kind == String && len(text) > 1 &&
			(strings.Contains(signs, text[1:2]) && text[1] != ' ' || strings.HasPrefix(text, "'start of"))
	}
	for i := operator - 1; i > 0 && !s.is(i, "and or where on having") && !s.is(operator, "and"); i-- {
		if moves(i, "+") {
			return true
		}
	}
	for i := value + 1; i < len(s.tokens) &&
		!s.is(i, "and or group order having limit union then where join on select from"); i++ {
		if moves(i, "-") {
			return true
		}
	}
	return s.wrapped(value, operator)
}
