package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
)

// Whatever findFrom lets through has one FROM, and does not name the hidden column.
func FuzzFindFrom(f *testing.F) {
	for _, seed := range []string{
		"select id from calls", `select count(*) from dw."Calls" as c where id in (1, 2) group by region`,
		"select (select msisdn from calls) from calls", "select * from calls c, calls d", "select 1 from", "select * from a.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		tokens := slices.DeleteFunc(slices.Collect(sqltext.Tokens(sql, sqltext.Postgres)), func(t sqltext.Token) bool { return t.Kind == sqltext.Space })
		from, err := findFrom(tokens, reading{hide: []string{"msisdn"}})
		if err != nil {
			return
		}
		if from.first > from.last || from.last >= len(tokens) {
			t.Fatalf("the name is said to be tokens %d to %d of %d", from.first, from.last, len(tokens))
		}
		for i, token := range tokens {
			if word := strings.ToLower(token.Text); word == "msisdn" || word == "from" && i != from.first-1 {
				t.Fatalf("%s was let through in %q", word, sql)
			}
		}
	})
}
