package stepstest

import (
	"regexp"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// types has each engine's names for the types that tests create.
var types = map[string]map[string]string{
	sqltext.MySQL: {
		"timestamp": "datetime(6)", "timestamptz": "timestamp(6)", "bytea": "longblob", "numeric": "decimal(38,10)",
	},
	sqltext.SQLServer: {
		"timestamp": "datetime2(6)", "timestamptz": "datetimeoffset(6)", "bytea": "varbinary(max)",
		"numeric": "decimal(38,10)",
		"text":    "nvarchar(400)", "boolean": "bit", "bool": "bit", "column": "",
	},
	sqltext.Oracle: {
		"timestamptz": "timestamp with time zone", "bytea": "blob", "numeric": "number", "text": "varchar2(400 char)",
		"bigint": "number(19)", "int": "number(10)", "integer": "number(10)", "bool": "boolean", "column": "",
	},
}

var leadingWith = regexp.MustCompile(`(?s)^(with .*?\)) (insert into \w+) (select .*)$`)

// Portable rewrites a test's own SQL, of the kind that PostgreSQL and SQLite both read, for another engine.
// It leaves alone a type that is written in capitals.
func Portable(d warehouse.Dialect, sql string) string {
	if types[d.Engine] == nil {
		return sql
	}
	var out strings.Builder
	creates := strings.HasPrefix(sql, "create table") || strings.HasPrefix(sql, "alter table")
	if d.Engine != sqltext.SQLServer {
		sql = leadingWith.ReplaceAllString(sql, "$2 $1 $3")
	}
	for token := range sqltext.Tokens(sql, sqltext.SQLite) {
		text := token.Text
		switch {
		case token.Kind == sqltext.QuotedName:
			text = d.Column(text)
		case d.Engine == sqltext.SQLServer && token.Kind == sqltext.String:
			text = "N" + text
		case d.Engine == sqltext.SQLServer && (text == "true" || text == "false"):
			text = d.Value(text, rows.Type{Kind: rows.Bool})
		case d.Engine != sqltext.MySQL && text == "recursive":
			text = ""
		case d.Engine == sqltext.MySQL && token.Kind == sqltext.String:
			instant, err := time.Parse("'2006-01-02 15:04:05-07:00'", strings.Replace(text, "T", " ", 1))
			if err == nil {
				text = instant.UTC().Format("'2006-01-02 15:04:05.999999'")
			}
		case d.Engine == sqltext.MySQL && (text == "int" || text == "bigint") &&
			strings.HasSuffix(out.String(), " as "):
			text = "signed"
		case creates:
			if own, ok := types[d.Engine][text]; ok {
				text = own
			}
		}
		out.WriteString(text)
	}
	return out.String()
}
