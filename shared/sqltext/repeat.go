package sqltext

import (
	"regexp"
	"slices"
	"unicode"
)

// Repetition says what running a script a second time would do.
type Repetition struct {
	// Clears lists the tables that the script empties, in whole or in part.
	Clears []Extent
	// Doubts lists the statements that would build on their own first run.
	Doubts []Doubt
}

// Extent is some rows of a table.
type Extent struct {
	Table string
	// Whole is set for all of them, and OfCycle for those of one cycle.
	Whole, OfCycle bool
}

// Doubt is a statement that is not plainly harmless to run twice. Its Table is empty if it calls a routine.
type Doubt struct {
	Extent
	// Inserts is set if it adds rows, and does not just change those that are there.
	Inserts bool
}

// Repeat goes by the plain forms of SQL: a script is harmless if it first deletes what it inserts, only upserts, and
// sets no column from the value that the column had.
func Repeat(script, engine string) (r Repetition) {
	all := scanEach(script, engine)
	for i, s := range all {
		r.Clears = append(r.Clears, s.clears(all[i+1:])...)
		for _, doubt := range s.doubts(all[i+1:]) {
			cleared := func(e Extent) bool {
				return InDefaultSchema(e.Table) == InDefaultSchema(doubt.Table) && e.Covers(doubt)
			}
			if !slices.ContainsFunc(r.Clears, cleared) {
				r.Doubts = append(r.Doubts, doubt)
			}
		}
	}
	return r
}

var defaultSchema = regexp.MustCompile(`^(public|main|dbo)\.`)

// InDefaultSchema takes the usual default schemas from a name that Folded has given.
func InDefaultSchema(table string) string { return defaultSchema.ReplaceAllString(table, "") }

// Covers tells whether a statement finds none of its earlier work once these rows of its table are gone.
func (e Extent) Covers(d Doubt) bool { return e.Whole || d.Inserts || e.OfCycle && d.OfCycle }

func (s *tableScanner) has(words string) bool { return s.find(0, words) >= 0 }

// find returns the first place from i on of one of some words, or -1.
func (s *tableScanner) find(i int, words string) int {
	for ; i < len(s.tokens); i++ {
		if s.is(i, words) {
			return i
		}
	}
	return -1
}

// pair returns the place of a word that is followed by one of some others, or -1.
func (s *tableScanner) pair(first, second string) int {
	i := s.find(0, first)
	for i >= 0 && !s.is(i+1, second) {
		i = s.find(i+1, first)
	}
	return i
}

func (s *tableScanner) clears(later []*tableScanner) (cleared []Extent) {
	if s.is(0, "drop") && s.is(1, "table") {
		for i := 1; i >= 0; i = s.find(i+1, ",") {
			name, _ := s.name(i + 1)
			cleared = append(cleared, Extent{Table: Folded(name), Whole: true})
		}
	}
	for _, m := range s.found {
		extent := Extent{Table: Folded(m.Table)}
		switch {
		// Unless it is dropped first, a table that is created again is an error, not a wrong result.
		case m.Verb == empties, m.Verb == Creates && !s.has("exists"), m.Verb == deletes && !s.has("where using join"):
			extent.Whole = true
		case m.Verb != deletes:
			continue
		case !s.constantsRecur(later):
			// It clears only some of the script's own rows, or others.
			continue
		case s.reach().Pins > 0:
			extent.OfCycle = true
		case !s.has("select using join") && len(s.constants()) == 0:
			continue
		}
		cleared = append(cleared, extent)
	}
	return cleared
}

func countOf(is bool) int {
	if is {
		return 1
	}
	return 0
}

// constants gives the values, other than those of the cycle, that a statement's conditions ask for.
func (s *tableScanner) constants() (all []string) {
	for i := s.find(0, "="); i >= 0 && i+1 < len(s.tokens); i = s.find(i+1, "=") {
		value := s.tokens[i+1]
		literal := value.Kind == String ||
			value.Kind == Word && (unicode.IsDigit(rune(value.Text[0])) || showMacro.Replace(value.Text) != value.Text)
		if literal && s.macroAt(i+1) == "" && !s.is(i-1, "< > !") {
			all = append(all, value.Text)
		}
	}
	return all
}

// constantsRecur tells whether later statements have each of this one's constants too.
func (s *tableScanner) constantsRecur(later []*tableScanner) bool {
	return !slices.ContainsFunc(s.constants(), func(constant string) bool {
		return !slices.ContainsFunc(later, func(other *tableScanner) bool {
			return slices.ContainsFunc(other.tokens, func(t Token) bool { return t.Text == constant })
		})
	})
}

// harmlessCalls may be called by a SELECT that reads no table.
const harmlessCalls = "select as in and or not cast coalesce count sum min max pg_sleep sleep set_config setval " +
	"pg_advisory_xact_lock generate_series"

func (s *tableScanner) doubts(later []*tableScanner) (doubts []Doubt) {
	if s.is(0, "call exec execute perform") || s.is(0, "select") && len(s.found) == 0 && s.callsRoutine() {
		return []Doubt{{}}
	}
	for _, m := range s.found {
		doubt := Doubt{Extent: Extent{Table: Folded(m.Table), OfCycle: s.reach().Pins > 0}}
		switch m.Verb {
		case inserts, merges:
			// An insert that skips existing rows is in doubt too: after its source has been corrected, it would leave
			// the wrong rows in place.
			doubt.Inserts = !s.upserts(m) || !s.overwrites() && s.readsOtherThan(m.Table)
		case updates:
		default:
			continue
		}
		// A routine's body runs only when it is called.
		if !s.is(0, "create") && (doubt.Inserts || s.compounds(m) ||
			m.Verb == updates && s.readsWhatIsSetBy(m, later)) {
			doubts = append(doubts, doubt)
		}
	}
	return doubts
}

func (s *tableScanner) callsRoutine() bool {
	for i, token := range s.tokens {
		if token.Kind != Symbol && s.is(i+1, "(") && !s.is(i, harmlessCalls) {
			return true
		}
	}
	return false
}

// upserts tells whether an insert skips, or overwrites, the rows that it has inserted before.
func (s *tableScanner) upserts(insert Mention) bool {
	guarded := s.pair("not", "exists in") >= 0 || s.has("except minus") ||
		s.pair("left", "join outer") >= 0 && s.pair("is", "null") >= 0
	return s.is(0, "replace") || insert.Verb == merges || s.pair("on", "conflict duplicate") >= 0 ||
		s.pair("insert or", "ignore replace") >= 0 ||
		guarded && s.reads(insert.Table)
}

func (s *tableScanner) overwrites() bool {
	return s.has("update") || s.is(0, "replace") || s.pair("or", "replace") >= 0
}

func (s *tableScanner) readsOtherThan(table string) bool {
	return slices.ContainsFunc(s.found, func(m Mention) bool {
		return m.Verb == "" && Folded(m.Table) != Folded(table)
	})
}

func (s *tableScanner) reads(table string) bool {
	return slices.ContainsFunc(s.found, func(m Mention) bool {
		return m.Verb == "" && Folded(m.Table) == Folded(table)
	})
}

// assignment has the places of the value in "column = value".
type assignment struct {
	column     string
	first, end int
}

func (s *tableScanner) assignments() (all []assignment) {
	depth, setting := 0, false
	for i := range s.tokens {
		depth += countOf(s.is(i, "( case")) - countOf(s.is(i, ") end"))
		switch {
		case s.is(i, "set") || s.is(i, "update") && s.is(i-1, "key"):
			depth, setting = 0, true
		case depth < 0 || depth == 0 && s.is(i, "where from returning when"):
			setting = false
		case setting && depth == 0 && s.is(i, "=") && (len(all) == 0 || all[len(all)-1].end < i):
			all = append(all, assignment{Folded(s.tokens[i-1].Text), i + 1, i + 1})
		case setting && len(all) > 0 && all[len(all)-1].end == i && (depth > 0 || !s.is(i, ",")):
			all[len(all)-1].end++
		}
	}
	return all
}

// settling lists the idempotent functions, which change nothing when they are applied to their own result.
const settling = "upper lower trim ltrim rtrim btrim initcap coalesce ifnull nvl isnull nullif abs round floor ceil " +
	"ceiling greatest least min max cast"

// compounds tells whether a statement sets a column from a value that it also changes.
func (s *tableScanner) compounds(write Mention) bool {
	assignments := s.assignments()
	for _, a := range assignments {
		settles, inQuery := true, false
		var read []string
		for i := a.first; i < a.end; i++ {
			inQuery = inQuery || s.is(i, "select")
			settles = settles && !s.is(i, "+ - * / % | case") && (!s.is(i+1, "(") || s.is(i, settling+" ( ,"))
			if s.namesOwnColumn(i, write, inQuery) {
				read = append(read, Folded(s.tokens[i].Text))
			}
		}
		for _, set := range assignments {
			if slices.Contains(read, set.column) && (set.column != a.column || !settles) {
				return true
			}
		}
	}
	return false
}

// namesOwnColumn tells whether a token could be a column of the table that is written.
func (s *tableScanner) namesOwnColumn(i int, write Mention, inQuery bool) bool {
	switch kind := s.tokens[i].Kind; {
	case kind != Word && kind != QuotedName, s.is(i+1, "( ."), s.is(i-1, "(") && s.is(i-2, "values"):
		return false
	case i >= 2 && s.is(i-1, "."):
		owner := Folded(s.tokens[i-2].Text)
		return owner == write.Alias || owner == bareName(write.Table) || inQuery && s.reads(write.Table)
	}
	return !inQuery || s.reads(write.Table)
}

// readsWhatIsSetBy tells whether an update would, the second time, meet what a later one has set.
func (s *tableScanner) readsWhatIsSetBy(update Mention, later []*tableScanner) bool {
	var read []string
	own := s.assignments()
	for i, token := range s.tokens {
		assigned := slices.ContainsFunc(own, func(a assignment) bool { return a.first == i+2 })
		if !assigned && s.namesOwnColumn(i, update, false) {
			read = append(read, Folded(token.Text))
		}
	}
	return slices.ContainsFunc(later, func(other *tableScanner) bool {
		same := slices.ContainsFunc(other.found, func(m Mention) bool {
			return m.Verb == updates && Folded(m.Table) == Folded(update.Table)
		})
		return same && slices.ContainsFunc(other.assignments(), func(a assignment) bool {
			return slices.Contains(read, a.column)
		})
	})
}
