package sqlserver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// nest lets any query stand in parentheses, as Weir puts a user's. There the server allows no WITH, which nest moves to
// the front; no bare ORDER BY; and no column without a name. SQL that needs none of this is left as it is.
func nest(sql string) string {
	n := nester{rest: slices.Collect(sqltext.Tokens(sql, sqltext.SQLServer))}
	body := n.group(outermost)
	switch {
	case !n.changed || len(n.rest) > 0:
		return sql
	case len(n.named) > 0:
		return "with" + strings.Join(n.named, ",") + body
	}
	return body
}

type nester struct {
	rest []sqltext.Token
	// named holds the definitions of each WITH.
	named   []string
	changed bool
}

// place is where some tokens stand.
type place uint8

const (
	outermost place = iota
	inParentheses
	asTable
)

// read takes the tokens up to a closing parenthesis. What is in further parentheses becomes one token, rewritten.
func (n *nester) read() (tokens []sqltext.Token) {
	previous := ""
	for len(n.rest) > 0 && n.rest[0].Text != ")" {
		token := n.rest[0]
		n.rest = n.rest[1:]
		if token.Text == "(" {
			where := inParentheses
			if previous == "from" || previous == "join" {
				where = asTable
			}
			token.Text += n.group(where)
			if len(n.rest) > 0 {
				token.Text, n.rest = token.Text+")", n.rest[1:]
			}
		}
		tokens = append(tokens, token)
		if token.Kind > sqltext.Comment {
			previous = strings.ToLower(token.Text)
		}
	}
	return tokens
}

func (n *nester) group(where place) string {
	tokens := n.read()
	find := func(words ...string) int {
		return slices.IndexFunc(tokens, func(token sqltext.Token) bool {
			return slices.Contains(words, strings.ToLower(token.Text))
		})
	}
	first, query := slices.IndexFunc(tokens, func(token sqltext.Token) bool { return token.Kind > sqltext.Comment }),
		find("select")
	if query < 0 || first != query && first != find("with") {
		return join(tokens)
	}
	if first != query {
		// A query may stand twice in a statement.
		if named := join(tokens[first+1 : query]); !slices.Contains(n.named, named) {
			n.named = append(n.named, named)
		}
		tokens, n.changed = tokens[query:], n.changed || where != outermost
	}
	if where == outermost || find("for") >= 0 {
		return join(tokens)
	}
	before := join(tokens)
	end := find("from", "where", "group", "order", "union", "except", "intersect")
	if where == asTable {
		nameColumns(tokens[:cmp.Or(end+1, len(tokens)+1)-1])
	}
	text := join(tokens)
	if find("order") >= 0 && find("top", "offset") < 0 {
		text += " offset 0 rows"
	}
	n.changed = n.changed || text != before
	return text
}

// nameColumns adds a name to each expression of a select list that has none.
func nameColumns(list []sqltext.Token) {
	var item []*sqltext.Token
	for i, number := 0, 1; i <= len(list); i++ {
		if i < len(list) && list[i].Text != "," {
			if list[i].Kind > sqltext.Comment &&
				!slices.Contains([]string{"select", "distinct"}, strings.ToLower(list[i].Text)) {
				item = append(item, &list[i])
			}
			continue
		}
		if len(item) > 0 && !hasName(item) {
			item[len(item)-1].Text += fmt.Sprint(" as value_", number)
		}
		item, number = nil, number+1
	}
}

// hasName is true of a star, a column, and an expression that ends in an alias or follows "alias =".
func hasName(item []*sqltext.Token) bool {
	last := item[len(item)-1]
	if last.Text == "*" || len(item) > 2 && item[1].Text == "=" {
		return true
	}
	isName := last.Kind == sqltext.QuotedName ||
		last.Kind == sqltext.Word && !strings.ContainsAny(last.Text[:1], "0123456789@$") &&
			!slices.Contains([]string{"end", "null", "current_timestamp"}, strings.ToLower(last.Text))
	if len(item) == 1 {
		return isName
	}
	before := item[len(item)-2]
	return (isName || last.Kind == sqltext.String) &&
		(before.Kind != sqltext.Symbol || before.Text == "." || before.Text[0] == '(')
}

func join(tokens []sqltext.Token) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(token.Text)
	}
	return text.String()
}
