package sqltext

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Mention is a table that SQL names.
type Mention struct {
	Table string
	// Verb says what the statement does to the table. It is empty if the table is only read.
	Verb string
	// View is set if the statement creates a view.
	View bool
	// Alias is the word after the table of a write.
	Alias string
	// Columns are those that a write lists.
	Columns []Column
	// Statement counts from 0.
	Statement int
}

// The verbs. Creates is that of CREATE TABLE and CREATE VIEW.
const (
	Creates = "creates it"
	empties = "empties it"
	inserts = "inserts rows"
	updates = "updates rows"
	merges  = "merges rows"
	deletes = "deletes rows"
)

// Column is one that a statement lists, with its type if the statement defines it.
type Column struct{ Name, Type string }

var unquoted = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "")

// padding finds the spaces that are no part of a name: those at its ends, and beside a dot or a macro's brace.
var padding = regexp.MustCompile(`^ +| +$| *([.{}]) *`)

// Folded gives one spelling to the ways in which a name may be written.
func Folded(name string) string {
	name = strings.ToLower(unquoted.Replace(name))
	if strings.Contains(name, " ") {
		return padding.ReplaceAllString(name, "$1")
	}
	return name
}

// Squeezed is Folded with no spaces at all. Stored fingerprints name columns in this way.
func Squeezed(name string) string { return strings.ReplaceAll(Folded(name), " ", "") }

var notInWord = regexp.MustCompile(`[^\pL\pN_.{}]`)

// AsSQL writes a table's name, as a step's settings have it, so that Mentions finds all of it.
func AsSQL(table, engine string) string {
	name, mark := Folded(table), `"`
	if engine == MySQL {
		mark = "`"
	}
	if !notInWord.MatchString(name) {
		return name
	}
	return mark + name + mark
}

// FoldedBare is Folded for a table's name, without its schema.
func FoldedBare(table string) string {
	folded := Folded(table)
	return folded[strings.LastIndexByte(folded, '.')+1:]
}

// HasMacro tells whether a text has any macro.
func HasMacro(text string) bool { return macro.MatchString(text) }

var macro = regexp.MustCompile(`\{\{\s*[\w.]+\s*\}\}`)

// A macro's braces and dots are hidden as letters, so that it is part of the name that it stands in.
var (
	hideMacro = strings.NewReplacer("{{", "\u2983", "}}", "\u2984", ".", "\u2024", " ", "")
	showMacro = strings.NewReplacer("\u2983", "{{", "\u2984", "}}", "\u2024", ".")
)

// withBlocks is Tokens, with the body of each DO block cut into tokens too.
func withBlocks(sql, engine string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		inDo := false
		for token := range Tokens(sql, engine) {
			inDo = inDo && token.Text != ";" || token.Kind == Word && strings.EqualFold(token.Text, "do")
			parts := []Token{token}
			if inDo && token.Kind == DollarString && !token.Unclosed {
				tag := strings.IndexByte(token.Text[1:], '$') + 2
				parts = slices.Collect(Tokens(token.Text[tag:len(token.Text)-tag]+"\n;", engine))
			}
			for _, part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}
}

// Names lists the words and quoted names of SQL, each as Folded gives it. They include every table, view and routine
// that it names, wherever they stand.
func Names(sql, engine string) (names []string) {
	for token := range withBlocks(sql, engine) {
		if token.Kind == Word || token.Kind == QuotedName {
			names = append(names, Folded(token.Text))
		}
	}
	return names
}

// Mentions finds tables by the words before them. It does not follow views, procedures or SQL that is built in text.
func Mentions(sql, engine string) (all []Mention) {
	for _, statement := range scanEach(sql, engine) {
		all = append(all, statement.found...)
	}
	return all
}

// Redefined lists the tables that a script drops, alters or renames, under their old names and their new ones.
func Redefined(script, engine string) (tables []string) {
	for _, s := range scanEach(script, engine) {
		if !s.is(0, "drop alter rename") || !s.is(1, "table") {
			continue
		}
		for i := range s.tokens {
			names := i == 1 || s.is(i, ",") && !s.is(0, "alter") || s.is(i, "to") && (s.is(0, "rename") || s.is(i-1, "rename"))
			if name, _ := s.name(i + 1); names && name != "" {
				tables = append(tables, name)
			}
		}
	}
	return tables
}

func scanEach(sql, engine string) (all []*tableScanner) {
	statement := &tableScanner{}
	for token := range withBlocks(macro.ReplaceAllStringFunc(sql, hideMacro.Replace)+"\n;", cmp.Or(engine, SQLite)) {
		if token.Text == ";" {
			statement.found = statement.scan()
			all = append(all, statement)
			statement = &tableScanner{number: statement.number + 1}
		} else if token.Kind != Space && token.Kind != Comment {
			statement.tokens = append(statement.tokens, token)
		}
	}
	return all
}

func bareName(table string) string { return Folded(table[strings.LastIndexByte(table, '.')+1:]) }

// tableScanner reads one statement.
type tableScanner struct {
	tokens []Token
	number int
	found  []Mention
}

// word gives a token in lower case. It is empty outside the statement, and for anything in quotes.
func (s *tableScanner) word(i int) string {
	if i < 0 || i >= len(s.tokens) || s.tokens[i].Kind != Word && s.tokens[i].Kind != Symbol {
		return ""
	}
	return strings.ToLower(s.tokens[i].Text)
}

func (s *tableScanner) is(i int, words string) bool {
	word := s.word(i)
	if word == "" || !strings.Contains(words, word) {
		return false
	}
	for one := range strings.SplitSeq(words, " ") {
		if one == word {
			return true
		}
	}
	return false
}

// level is the state inside one pair of brackets.
type level struct {
	// selects is set where "from" starts a list of tables, as it does not in extract(year from day).
	selects, listing bool
	// queries are those that a WITH has named here, and defining is set until the statement itself begins.
	queries  []string
	defining bool
	// A query may read itself if its WITH is recursive or, since some engines need no such word, once it unites two parts.
	recursive, unites bool
}

func (s *tableScanner) scan() []Mention {
	levels := []level{{}}
	for i := range s.tokens {
		here, before := &levels[len(levels)-1], len(s.found)
		here.unites = here.unites || s.is(i, "union")
		switch word := s.word(i); {
		case word == "(":
			levels = append(levels, level{})
			if here.listing && s.is(i-1, "from join ,") && !s.is(i+1, "select with values") {
				levels[len(levels)-1] = level{selects: true, listing: true}
				s.read(i + 1)
			}
		case word == ")":
			levels = levels[:max(len(levels)-1, 1)]
		case word == "select" || word == "delete":
			here.selects, here.listing, here.defining = true, false, false
		case word == "from" && s.is(i-1, "delete"):
			s.write(i+1, deletes)
		case word == "from" && here.selects && !s.is(i-1, "distinct"), word == "join",
			word == "using" && s.is(0, "delete merge with") && !s.is(i+1, "("):
			here.listing = true
			s.read(i + 1)
		// TABLE t is short for SELECT * FROM t. After FROM ( it has been read already.
		case word == "table" && !here.listing && (i == 0 || s.is(i-1, "( ) union intersect except all distinct as")):
			here.defining = false
			s.read(i + 1)
		case word == "," && here.listing:
			s.read(i + 1)
		case word == "into" && !s.is(i+1, "outfile dumpfile strict"):
			here.defining = false
			s.write(i+1, cmp.Or(map[string]string{"merge": merges}[s.word(i-1)], inserts))
		case word == "update" && !s.is(i-1, "for do key on then after before of or") && !s.is(0, "grant revoke"):
			here.selects, here.listing, here.defining = true, false, false
			s.write(i+1, updates)
		case word == "truncate" && i == 0:
			s.write(i+1, empties)
		case s.is(0, "create") && s.is(i, "table view") && len(s.found) == 0:
			s.write(i+1, Creates)
		case s.is(i, "where group order having limit union except intersect set returning window values when for"):
			here.listing = false
		}
		if s.namesQuery(i) {
			here.queries = append(here.queries, Folded(showMacro.Replace(s.tokens[i].Text)))
			here.defining = true
			here.recursive = here.recursive || s.is(i-1, "recursive")
		}
		if last := len(s.found) - 1; last >= before && s.found[last].Verb == "" && isNoTable(s.found[last].Table, levels) {
			s.found = s.found[:last]
		}
	}
	return s.found
}

// isNoTable tells whether a name is that of a WITH query in scope. Within its own definition it is still the table's,
// unless the query is recursive.
func isNoTable(name string, levels []level) bool {
	name = Folded(name)
	for depth, l := range levels {
		queries := l.queries
		if l.defining && depth+1 < len(levels) && !l.recursive && !levels[depth+1].unites {
			queries = queries[:len(queries)-1]
		}
		if slices.Contains(queries, name) {
			return true
		}
	}
	return name == "dual"
}

// namesQuery finds the x of "with x as (", which may have a list of columns.
func (s *tableScanner) namesQuery(i int) bool {
	if !s.is(i-1, "with recursive ,") {
		return false
	}
	i++
	if s.is(i, "(") {
		for i++; s.is(i+1, ","); {
			i += 2
		}
		i += 2
	}
	return s.is(i, "as") && s.is(i+1, "( materialized not")
}

// name reads a table's name, with its schema, and returns the place after it.
func (s *tableScanner) name(i int) (name string, end int) {
	for s.is(i, "only lateral table if not exists or ignore replace rollback abort fail") {
		i++
	}
	for ; i < len(s.tokens) && (s.tokens[i].Kind == Word || s.tokens[i].Kind == QuotedName); i += 2 {
		name += showMacro.Replace(s.tokens[i].Text)
		if !s.is(i+1, ".") {
			return name, i + 1
		}
		name += "."
	}
	return "", i
}

func (s *tableScanner) read(i int) {
	if name, end := s.name(i); name != "" && !s.is(end, "(") {
		s.found = append(s.found, Mention{Table: name, Statement: s.number})
	}
}

func (s *tableScanner) write(i int, verb string) {
	name, end := s.name(i)
	if name == "" {
		return
	}
	found := Mention{
		Table: name, Verb: verb, View: s.is(i-1, "view"), Alias: s.word(end + countOf(s.is(end, "as"))),
		Statement: s.number,
	}
	if s.is(end, "(") && !s.is(end+1, "select with like") {
		found.Columns = s.columns(end + 1)
	}
	s.found = append(s.found, found)
}

// columns reads a list of names or of definitions, up to its closing bracket.
func (s *tableScanner) columns(i int) (columns []Column) {
	for ; i < len(s.tokens); i++ {
		column := Column{Name: s.tokens[i].Text}
		constraint := s.is(i, "primary unique foreign constraint check index")
		typing := true
		for depth := 0; i+1 < len(s.tokens) && (depth > 0 || !s.is(i+1, ", )")); i++ {
			depth += strings.Count(s.word(i+1), "(") - strings.Count(s.word(i+1), ")")
			typing = typing && !s.is(i+1,
				"not null primary unique default references check constraint generated collate")
			if typing {
				if s.tokens[i+1].Kind == Word && s.tokens[i].Kind == Word && column.Type != "" {
					column.Type += " "
				}
				column.Type += s.word(i + 1)
			}
		}
		if !constraint {
			columns = append(columns, column)
		}
		i++
		if !s.is(i, ",") {
			break
		}
	}
	return columns
}
