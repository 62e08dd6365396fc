package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// A TIMESTAMP holds only 1970 to 2038, so a timestamptz is a DATETIME in UTC, which a comment tells from others.
const (
	instantBase = "datetime(6)"
	instantMark = "timestamptz in UTC"
	instantType = instantBase + " comment '" + instantMark + "'"
)

func isInstant(native, comment string) bool {
	return native == instantBase && strings.HasPrefix(comment, instantMark)
}

// markInstants gives the columns of a query's result the type that the comments of their tables tell.
func (s *session) markInstants(ctx context.Context, query string, columns []warehouse.Column) error {
	wall := rows.Type{Kind: rows.Timestamp}
	if !slices.ContainsFunc(columns, func(c warehouse.Column) bool { return c.Type == wall }) {
		return nil
	}
	// This connection is busy with the result.
	return s.db.connect(ctx, nil, func(side *session) error {
		side.materializedInstants = s.materializedInstants
		instants, err := side.instantsOf(ctx, query)
		for i, column := range columns {
			if column.Type == wall && instants[strings.ToLower(column.Name)] {
				columns[i].Type.Kind = rows.TimestampTZ
			}
		}
		return err
	})
}

// instantsOf tells, for names in lower case, whether a query's column has the instantType. A result does not say where
// a column is from, so it goes by the tables that the query names.
func (s *session) instantsOf(ctx context.Context, query string) (map[string]bool, error) {
	words := wordsOf(query)
	listed := map[string]bool{"''": true}
	for _, word := range words {
		if word.isName {
			listed[literal(word.text)] = true
		}
	}
	found, err := s.all(ctx,
		fmt.Sprintf(`select column_name, column_type, column_comment from information_schema.columns
		where table_schema in (database(), %s) and table_name in (%[1]s) and data_type = 'datetime'`,
			strings.Join(slices.Sorted(maps.Keys(listed)), ", ")))
	instants := map[string]bool{}
	for _, row := range found {
		name := strings.ToLower(*row[0])
		others, seen := instants[name]
		instants[name] = isInstant(*row[1], warehouse.Text(row[2])) && (others || !seen)
	}
	if listed[literal(warehouse.MaterializedTable)] {
		for _, name := range s.materializedInstants {
			instants[strings.ToLower(name)] = true
		}
	}
	followAliases(words, instants)
	return instants, err
}

// word is a token of a query. The text of a name has no quotes.
type word struct {
	text   string
	isName bool
}

func wordsOf(query string) (words []word) {
	for token := range sqltext.Tokens(query, sqltext.MySQL) {
		if token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName {
			words = append(words, word{names.Stored(token.Text), true})
		} else if token.Kind != sqltext.Space && token.Kind != sqltext.Comment {
			words = append(words, word{text: token.Text})
		}
	}
	return words
}

// followAliases makes an alias an instant if it stands for one, or for its min or max. What else is computed may be in
// any zone.
func followAliases(words []word, instants map[string]bool) {
	at := func(i int) string {
		if i < 0 || i >= len(words) {
			return ""
		}
		return strings.ToLower(words[i].text)
	}
	for alias := range words {
		last := alias - 1
		if at(alias+1) != "," && at(alias+1) != "from" || at(last) != "as" && at(last) != ")" {
			continue
		}
		if at(last) == "as" {
			last--
		}
		called := at(last) == ")"
		if called {
			last--
		}
		before := last - 1
		for at(before) == "." {
			before -= 2
		}
		plain := slices.Contains([]string{",", "select", "distinct"}, at(before))
		if called {
			plain = at(before) == "(" && (at(before-1) == "min" || at(before-1) == "max")
		}
		instants[at(alias)] = plain && instants[at(last)]
	}
}
