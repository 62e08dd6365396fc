package sqltext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Statement is one statement of a script, without the comments around it or its semicolon.
type Statement struct {
	Text string
	// Offset and Line, which counts from 1, are where it starts in the script.
	Offset, Line int
	// Ordered is set if it has an ORDER BY outside all parentheses.
	Ordered bool
	// limited is set if a clause such as LIMIT follows that ORDER BY.
	limited bool
	// words are its first few words, in lower case.
	words []string
	// control holds the words by which it begins or ends a transaction, on an engine where they may stand anywhere in
	// it.
	control string
	engine  *Engine
}

// leadingWords is enough for CREATE OR REPLACE EDITIONABLE FUNCTION and ROLLBACK TRANSACTION name TO.
const leadingWords = 5

// Error is a fault at one place of a script.
type Error struct {
	Offset, Line int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorAt(script string, offset int, message string) *Error {
	return &Error{Offset: offset, Line: 1 + strings.Count(script[:offset], "\n"), Message: message}
}

var unclosedNames = map[Kind]string{
	Comment: "comment", String: "string", DollarString: "dollar-quoted string", QuotedName: "quoted name",
}

// Split cuts a script at the semicolons that end statements. One for SQL Server is cut only at its GO lines, since a
// variable lasts for a batch. The error is an *Error.
func Split(script, engine string) ([]Statement, error) {
	rules := EngineNamed(engine)
	return split(script, rules, rules.batches)
}

func split(script string, engine *Engine, batches bool) ([]Statement, error) {
	if nul := strings.IndexByte(script, 0); nul >= 0 {
		return nil, errorAt(script, nul, "SQL cannot hold a NUL byte")
	}
	var statements []Statement
	var open *scan
	line := 1
	var client mysqlScript
	for offset := 0; offset < len(script); {
		token := engine.tokenAt(script, offset)
		ends := false
		if engine.delimiters {
			token, ends = client.cut(token, script[offset:], open != nil)
		}
		offset = token.End()
		nested := open != nil && (len(open.parentheses) > 0 || open.inBody)
		switch {
		case token.Unclosed:
			return nil, errorAt(script, token.Offset, "this "+unclosedNames[token.Kind]+" is never closed")
		case token.Kind == Space || token.Kind == Comment:
		case ends, engine.separates(script, token), token.Text == ";" && client.delimiter == "" && !nested:
			if open != nil {
				statements = append(statements, open.Statement)
				open = nil
			}
		default:
			if open == nil {
				open = &scan{Statement: Statement{Offset: token.Offset, Line: line, engine: engine}, inBody: batches}
			}
			if fault := open.add(token); fault != "" {
				return nil, errorAt(script, token.Offset, fault)
			}
			open.Text = script[open.Offset:token.End()]
		}
		line += strings.Count(token.Text, "\n")
	}
	switch {
	case open == nil:
		return statements, nil
	case len(open.parentheses) > 0:
		return nil, errorAt(script, open.parentheses[0], `this "(" is never closed`)
	case open.inBody && engine.separator == nil:
		return nil, errorAt(script, open.Offset, `this statement's BEGIN has no "; END"`)
	}
	return append(statements, open.Statement), nil
}

// separates tells whether a token is the engine's separator, alone on its line.
func (e *Engine) separates(script string, token Token) bool {
	if e.separator == nil {
		return false
	}
	before := strings.TrimRight(script[:token.Offset], " \t")
	return (before == "" || strings.HasSuffix(before, "\n")) && e.separator.MatchString(script[token.Offset:])
}

// scan is a statement that is still being read.
type scan struct {
	Statement
	// parentheses holds the offsets of those that are open.
	parentheses []int
	// inBody is set within a trigger, a routine or a batch, where a semicolon does not end the statement.
	inBody   bool
	previous string
	blocks   mysqlBody
}

// add takes the next token, or says why it cannot stand there.
func (s *scan) add(token Token) (fault string) {
	text := token.Text
	if token.Kind == Word {
		text = strings.ToLower(text)
		if len(s.words) < leadingWords {
			s.words = append(s.words, text)
		}
	}
	switch {
	case text == "(":
		s.parentheses = append(s.parentheses, token.Offset)
	case text == ")":
		if len(s.parentheses) == 0 {
			return `this ")" closes nothing`
		}
		s.parentheses = s.parentheses[:len(s.parentheses)-1]
	case len(s.parentheses) > 0:
	case text == "by" && s.previous == "order":
		s.Ordered = true
	default:
		fault = s.engine.follow(s, text)
	}
	s.previous = text
	return fault
}

func (s Statement) creates(what string) bool {
	if len(s.words) == 0 || s.words[0] != "create" {
		return false
	}
	for _, word := range s.words[1:] {
		if !slices.Contains([]string{
			"or", "replace", "alter", "temp", "temporary", "editionable", "noneditionable",
		}, word) {
			return word == what
		}
	}
	return false
}

// defines tells whether the statement creates or alters an object of one kind, such as a procedure.
func (s Statement) defines(what string) bool {
	return s.creates(what) || s.Verb() == "alter" && len(s.words) > 1 && s.words[1] == what
}

// Verb is the statement's first word, in lower case.
func (s Statement) Verb() string {
	if len(s.words) == 0 {
		return ""
	}
	return s.words[0]
}

// ControlsTransaction reports whether the statement begins or ends a transaction. Savepoints do neither.
func (s Statement) ControlsTransaction() bool { return s.engine != nil && s.engine.controls(s) }

// Commits reports whether the engine commits the open transaction when it runs the statement, as MySQL does for DDL.
func (s Statement) Commits() bool {
	return s.engine != nil && s.engine.commits(s)
}

// CommitAdvice says what to do about a statement that Commits.
func CommitAdvice(s Statement) string {
	return strings.ToUpper(s.Verb()) + " makes this database commit, so a failure would leave the step half done; " +
		"move it to a step of its own with transaction: false"
}

// SplitTransaction is Split for a script that runs inside a transaction, which it may therefore not control.
func SplitTransaction(script, engine string) ([]Statement, error) {
	statements, err := Split(script, engine)
	for _, statement := range statements {
		if statement.ControlsTransaction() {
			return nil, errorAt(script, statement.Offset, fmt.Sprintf(
				"remove %s: Weir runs all of a step's statements in one transaction of its own, "+
					"unless the step has transaction: false",
				strings.ToUpper(cmp.Or(statement.control, statement.Verb()))))
		}
		if statement.Commits() {
			return nil, errorAt(script, statement.Offset, CommitAdvice(statement))
		}
	}
	return statements, err
}

// Query returns the one statement of text, ready to stand inside another. Its error is an *Error.
func Query(text, engine string) (Statement, error) {
	statements, err := split(text, EngineNamed(engine), false)
	switch {
	case err != nil:
		return Statement{}, err
	case len(statements) == 0:
		return Statement{}, errorAt(text, 0, "there is no SQL here")
	case len(statements) > 1:
		return Statement{}, errorAt(text, statements[1].Offset,
			"a second statement starts here, where only one piece of SQL is allowed")
	}
	return statements[0], nil
}

// Subquery gives a query in parentheses, to select from in its own order.
func (s Statement) Subquery() string {
	if s.Ordered && !s.limited {
		return "(" + s.Text + s.engine.keepOrder + ")"
	}
	return "(" + s.Text + ")"
}

// Condition returns the expression of a where in parentheses, so that it cannot change the SQL around it. Its error
// is an *Error.
func Condition(text, engine string) (string, error) {
	expression, err := Query(text, engine)
	if err != nil {
		return "", err
	}
	return "(" + expression.Text + ")", nil
}
