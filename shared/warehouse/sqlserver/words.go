package sqlserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// words lists the keywords and plain names of some SQL, in lower case.
func words(sql string) (all []string) {
	for token := range sqltext.Tokens(sql, sqltext.SQLServer) {
		if token.Kind == sqltext.Word {
			// The server reads 1delete as a number and a keyword.
			all = append(all, strings.ToLower(strings.TrimLeft(token.Text, "0123456789")))
		}
	}
	return all
}

func containsAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// limitRows adds TOP to a plain select, since its columns need have no names, as those of a subquery must.
func limitRows(query string, n int) string {
	var outer []string
	depth, after := 0, 0
	for token := range sqltext.Tokens(query, sqltext.SQLServer) {
		switch word := strings.ToLower(token.Text); {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case depth == 0 && token.Kind == sqltext.Word:
			outer = append(outer, word)
			if word == "select" || (word == "distinct" || word == "all") &&
				strings.TrimSpace(query[after:token.Offset]) == "" {
				after = token.End()
			}
		}
	}
	switch {
	case after > 0 && !containsAny(outer, "top", "offset", "union", "except", "intersect"):
		return fmt.Sprintf("%s top (%d)%s", query[:after], n, query[after:])
	case n > 0 && slices.Contains(outer, "order") && !containsAny(outer, "top", "offset"):
		return fmt.Sprintf("%s offset 0 rows fetch next %d rows only", query, n)
	}
	return fmt.Sprintf("select top (%d) * from (%s) limited", n, query)
}
