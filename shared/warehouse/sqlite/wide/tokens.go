package wide

import (
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// token is a word, a name, a constant or an operator, with the edits that have been made around it.
type token struct {
	kind sqltext.Kind
	// space is the white space and the comments before the token.
	space string
	// source is the token as it was written, and word the same in lower case.
	source, word string
	// A token is written as before, text, after and alias.
	before, text, after, alias string
	// index is the token's position, and closer that of the bracket that matches an opening one.
	index, closer int
	// columns stand for a *, which is written as them once one has been edited.
	columns []*token
}

// LongToken matches what sqltext cuts into several tokens: a number, a blob, a parameter or an operator.
var LongToken = regexp.MustCompile(
	`^(0[xX]\w+|(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?|[xX]'\w*'|\?\d*|[:@$]\w+|->>?|\|\||<[=<>]|>[=>]|[!=]=)`)

// tokenize ends the tokens with an empty one.
func tokenize(sql string) []*token {
	var tokens, open []*token
	done := 0
	for found := range sqltext.Tokens(sql, sqltext.SQLite) {
		if found.Offset < done || found.Kind == sqltext.Space || found.Kind == sqltext.Comment {
			continue
		}
		t := &token{kind: found.Kind, space: sql[done:found.Offset], source: found.Text, index: len(tokens)}
		if strings.ContainsAny(found.Text[:1], "0123456789.xX?:@$-|<>!=") {
			if long := LongToken.FindString(sql[found.Offset:]); long != "" {
				t.kind, t.source = sqltext.Symbol, long
			}
		}
		t.text, t.word, t.closer = t.source, strings.ToLower(t.source), t.index
		if t.word == "(" {
			open = append(open, t)
		} else if t.word == ")" && len(open) > 0 {
			open[len(open)-1].closer = t.index
			open = open[:len(open)-1]
		}
		done = found.Offset + len(t.source)
		tokens = append(tokens, t)
	}
	return append(tokens, &token{kind: sqltext.Symbol, index: len(tokens), closer: len(tokens)})
}

// isName is true of a string too, which SQLite takes for a name where only a name can stand.
func (t *token) isName() bool { return t.kind != sqltext.Symbol }

// name is the token without its quotes.
func (t *token) name() string {
	if t.kind != sqltext.QuotedName && t.kind != sqltext.String || len(t.source) < 2 {
		return t.source
	}
	mark := t.source[len(t.source)-1:]
	return strings.ReplaceAll(t.source[1:len(t.source)-1], mark+mark, mark)
}

func (t *token) edited() bool { return t.before != "" || t.after != "" }

func erase(tokens []*token) {
	for _, t := range tokens {
		t.text = ""
	}
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// render writes tokens with their edits.
func render(tokens []*token) string {
	var sql strings.Builder
	for i, t := range tokens {
		if i > 0 {
			sql.WriteString(t.space)
		}
		if t.before != "" {
			sql.WriteString(" " + t.before)
		}
		sql.WriteString(t.body())
		if t.after != "" || t.alias != "" {
			sql.WriteString(t.after + t.alias + " ")
		}
	}
	return sql.String()
}

func (t *token) body() string {
	var columns []string
	edited := false
	for _, column := range t.columns {
		columns = append(columns, render([]*token{column}))
		edited = edited || column.edited()
	}
	if edited {
		return " " + strings.Join(columns, ", ") + " "
	}
	return t.text
}

// written gives tokens as they were written.
func written(tokens []*token) string {
	var sql strings.Builder
	for i, t := range tokens {
		if i > 0 {
			sql.WriteString(t.space)
		}
		sql.WriteString(t.source)
	}
	return sql.String()
}
