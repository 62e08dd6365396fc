package selects

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// node is a token, or a pair of brackets with all that is in them.
type node struct {
	kind sqltext.Kind
	text string
	// word is the text of a word or symbol in lower case, and the opening bracket of a pair.
	word       string
	inner      nodes
	start, end int
}

type nodes []node

var macro = regexp.MustCompile(`\{\{[^{}'"\n]*\}\}`)

// parse leaves out spaces, comments and a last semicolon.
func (r *reader) parse() nodes {
	// A macro is read as letters, so that it is a word or a part of one.
	masked := macro.ReplaceAllStringFunc(r.text, func(found string) string { return strings.Repeat("_", len(found)) })
	open := nodes{{}}
	for token := range sqltext.Tokens(masked, r.engine) {
		next := node{kind: token.Kind, text: r.text[token.Offset:token.End()], start: token.Offset, end: token.End()}
		if token.Kind == sqltext.Word || token.Kind == sqltext.Symbol {
			next.word = strings.ToLower(next.text)
		}
		switch last := len(open) - 1; {
		case !r.spend(0):
			return nil
		case token.Unclosed:
			r.fail("a quote or comment is not closed")
		case token.Kind == sqltext.Space || token.Kind == sqltext.Comment:
		case next.word == "`":
			r.fail("the query quotes a name as another kind of database does")
		case next.word == "(" || next.word == "[":
			open = append(open, next)
			if last == maxDepth {
				r.fail("the query nests more than %d deep", maxDepth)
			}
		case (next.word == ")" || next.word == "]") && last > 0:
			open[last].end = next.end
			open[last-1].inner = append(open[last-1].inner, open[last])
			open = open[:last]
		default:
			open[last].inner = append(open[last].inner, next)
		}
	}
	all := open[0].inner
	for all.is(len(all)-1, ";") {
		all = all[:len(all)-1]
	}
	if len(open) > 1 || all.index(")", "]") < len(all) {
		r.fail("the query's brackets do not pair up")
	} else if all.index(";") < len(all) {
		r.fail("there is more than one statement")
	}
	return all
}

func (r *reader) source(n nodes) string {
	if len(n) == 0 {
		return ""
	}
	return r.text[n[0].start:n[len(n)-1].end]
}

// at gives an empty node outside the list.
func (n nodes) at(i int) node {
	if i < 0 || i >= len(n) {
		return node{}
	}
	return n[i]
}

func (n nodes) is(i int, words ...string) bool { return slices.Contains(words, n.at(i).word) }

func (n nodes) from(i int) nodes { return n[min(i, len(n)):] }

// keyword is like is, but not for a name after a dot or AS.
func (n nodes) keyword(i int, words ...string) bool {
	return n.is(i, words...) && !n.is(i-1, ".", "as")
}

// index gives the place of the first of some keywords, or else the length.
func (n nodes) index(words ...string) int {
	for i := range n {
		if n.keyword(i, words...) {
			return i
		}
	}
	return len(n)
}

// list cuts at the commas.
func (n nodes) list() (items []nodes) {
	start := 0
	for i := range len(n) + 1 {
		if i == len(n) || n.is(i, ",") {
			items, start = append(items, n[start:i]), i+1
		}
	}
	return items
}

// names reads a list of names.
func (n nodes) names() (names []string) {
	for _, item := range n.list() {
		names = append(names, item.at(0).name())
	}
	return names
}

// path reads names with dots between them, and gives the place after the last.
func (n nodes) path(i int) (names []string, end int) {
	for ; n.is(i+1, ".") && (n.at(i+2).isName() || n.is(i+2, "*")); i += 2 {
		names = append(names, n.at(i).name())
	}
	return append(names, n.at(i).name()), min(i+1, len(n))
}

func (n nodes) isQuery() bool {
	return n.is(0, "select", "with", "values", "table") ||
		n.is(0, "(") && (len(n) == 1 || n.is(1, setOperators...) || n.is(1, "order", "limit")) && n[0].inner.isQuery()
}

func (n node) isName() bool {
	return n.kind == sqltext.QuotedName || n.kind == sqltext.Word && !strings.ContainsAny(n.text[:1], "0123456789@")
}

// name is the text without its quotes.
func (n node) name() string {
	if n.kind != sqltext.QuotedName && n.kind != sqltext.String || len(n.text) < 2 {
		return n.text
	}
	quote := n.text[len(n.text)-1:]
	return strings.ReplaceAll(n.text[1:len(n.text)-1], quote+quote, quote)
}
