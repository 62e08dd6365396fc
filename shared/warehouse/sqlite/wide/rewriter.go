package wide

import (
	"cmp"
	"fmt"
	"slices"
)

// rewriter parses one statement, and edits its tokens as it goes.
type rewriter struct {
	catalogue Catalogue
	// schema is the only one that a view's SQL can see. It is empty for other SQL.
	schema string
	// inView is set if the SQL is to stand inside a statement, whose WITH must not hide its tables.
	inView bool
	// inTrigger is set if the SQL cannot be changed, so that only what is needed counts as a change.
	inTrigger bool
	tokens    []*token
	at        int
	changed   bool
	// cause is the first wide column that was met.
	cause string
	// err is the first failure. After it, there seem to be no more tokens.
	err error
}

func newRewriter(sql string, catalogue Catalogue) *rewriter {
	return &rewriter{catalogue: catalogue, tokens: tokenize(sql)}
}

func (r *rewriter) note(column string) { r.cause = cmp.Or(r.cause, column) }

func (r *rewriter) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *rewriter) peek(ahead int) *token {
	if last := len(r.tokens) - 1; r.err != nil || r.at+ahead > last {
		return r.tokens[last]
	}
	return r.tokens[r.at+ahead]
}

func (r *rewriter) next() *token {
	t := r.peek(0)
	if t.word == "" {
		r.unexpected()
	} else {
		r.at++
	}
	return t
}

func (r *rewriter) previous() *token { return r.tokens[max(r.at-1, 0)] }

// sees tells whether the next token is one of words.
func (r *rewriter) sees(words ...string) bool { return slices.Contains(words, r.peek(0).word) }

// take passes over a sequence of words, if they come next.
func (r *rewriter) take(words ...string) bool {
	for i, word := range words {
		if r.peek(i).word != word {
			return false
		}
	}
	r.at = min(r.at+len(words), len(r.tokens)-1)
	return true
}

func (r *rewriter) expect(words ...string) {
	if !r.take(words...) {
		r.unexpected()
	}
}

func (r *rewriter) unexpected() {
	r.fail(fmt.Errorf("it cannot follow the SQL at %q", r.peek(0).source))
}

// skip passes over a token, or over a pair of brackets with all that is in them.
func (r *rewriter) skip() { r.at = min(r.next().closer+1, len(r.tokens)-1) }

// skipTo passes over all before one of words, or before the end of the brackets or the statement that it is in.
func (r *rewriter) skipTo(words ...string) {
	for !r.sees("", ")", ";") && (!r.sees(words...) || r.previous().word == ".") {
		r.skip()
	}
}

// revisit parses from another position, and comes back.
func (r *rewriter) revisit(position int, parse func()) {
	here := r.at
	r.at = position
	parse()
	r.at = here
}

// list parses items with commas between them.
func (r *rewriter) list(item func()) {
	item()
	for r.take(",") {
		item()
	}
}

// names parses a list of names in brackets, if there is one.
func (r *rewriter) names() (names []string) {
	if r.take("(") {
		r.list(func() { names = append(names, r.next().name()) })
		r.expect(")")
	}
	return names
}
