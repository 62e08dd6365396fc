package sqltext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The names of the engines, as their dialects and the definitions have them.
const (
	Postgres  = "postgres"
	SQLite    = "sqlite"
	MySQL     = "mysql"
	SQLServer = "sqlserver"
	Oracle    = "oracle"
)

// Engine is all that Weir knows of a kind of database before it connects to one, so that definitions can be checked
// with no connection. The rest is in the engine's warehouse.Dialect.
type Engine struct {
	Name string
	// Title is the name that messages use.
	Title string
	// Schemes are those that a connection's URL may start with.
	Schemes []string
	// HasRoutines is set if the engine has stored procedures and functions.
	HasRoutines bool
	// Concatenation is the operator or function that joins text, for a message to suggest.
	Concatenation string
	// True and False are the constants for a parameter of type bool.
	True, False string
	// TimeConstant turns a string constant into one of a type, which is date or timestamp.
	TimeConstant func(typeName, quoted string) string

	// lex measures the first token of a text.
	lex func(text string) (kind Kind, size int)
	// follow is given each token of a statement that stands outside parentheses. It notes where a routine's body begins
	// and ends, or says why the token is refused.
	follow func(s *scan, text string) (fault string)
	// controls tells whether a statement begins or ends a transaction, and commits whether the server commits the open
	// transaction before it runs the statement.
	controls, commits func(Statement) bool
	// separator, if set, matches a line at which the engine's own client sends what it has read so far.
	separator *regexp.Regexp
	// batches is set if only that line cuts a script, and semicolons do not.
	batches bool
	// delimiters is set if a script may have DELIMITER lines.
	delimiters bool
	// keepOrder is what a sorted subquery with no limit must end in, if the engine would otherwise ignore its order.
	keepOrder string
}

// engines starts with the one whose SQL is nearest to the standard.
var engines = []*Engine{
	{
		Name: Postgres, Title: "PostgreSQL", Schemes: []string{"postgres", "postgresql"}, HasRoutines: true,
		Concatenation: "||", True: "true", False: "false", TimeConstant: typedTime,
		lex: nextPostgres, follow: followPostgres, controls: controlsByVerb, commits: neverCommits,
	},
	{
		Name: SQLite, Title: "SQLite", Schemes: []string{"sqlite"},
		Concatenation: "||", True: "true", False: "false", TimeConstant: timeAsText,
		lex: nextSQLite, follow: followSQLite, controls: controlsByVerb, commits: neverCommits,
	},
	{
		Name: MySQL, Title: "MySQL", Schemes: []string{"mysql", "mariadb"}, HasRoutines: true,
		Concatenation: "concat()", True: "true", False: "false", TimeConstant: typedTime,
		lex: nextMySQL, follow: followMySQL, controls: controlsByVerb, commits: commitsOnMySQL,
		delimiters: true, keepOrder: " /*M! limit 18446744073709551615 */",
	},
	{
		Name: SQLServer, Title: "SQL Server", Schemes: []string{"sqlserver"}, HasRoutines: true,
		Concatenation: "concat()", True: "1", False: "0", TimeConstant: timeOnSQLServer,
		lex: nextSQLServer, follow: followSQLServer, controls: controlsAnywhere, commits: neverCommits,
		separator: regexp.MustCompile(`(?i)^go[ \t]*(--[^\n]*)?\r?(\n|$)`), batches: true,
	},
	{
		Name: Oracle, Title: "Oracle", Schemes: []string{"oracle"}, HasRoutines: true,
		Concatenation: "||", True: "1", False: "0", TimeConstant: typedTime,
		lex: nextOracle, follow: followOracle, controls: controlsAnywhere, commits: commitsOnOracle,
		separator: regexp.MustCompile(`^/[ \t]*\r?(\n|$)`),
	},
}

// EngineNames lists every engine.
func EngineNames() []string {
	names := make([]string, len(engines))
	for i, engine := range engines {
		names[i] = engine.Name
	}
	return names
}

// EngineNamed panics for an engine that is not described here, rather than read its SQL as another's.
func EngineNamed(name string) *Engine {
	for _, engine := range engines {
		if engine.Name == name {
			return engine
		}
	}
	panic(fmt.Sprintf("sqltext does not describe the engine %q", name))
}

// EngineOf names the engine of a connection's URL. It is empty unless the URL's scheme is a database's.
func EngineOf(url string) string {
	scheme, _, _ := strings.Cut(url, ":")
	for _, engine := range engines {
		if slices.Contains(engine.Schemes, scheme) {
			return engine.Name
		}
	}
	return ""
}

func typedTime(typeName, quoted string) string { return typeName + " " + quoted }

func timeAsText(_, quoted string) string { return quoted }

func neverCommits(Statement) bool { return false }

// controlsByVerb is for an engine on which a transaction begins and ends with a statement of its own.
func controlsByVerb(s Statement) bool {
	switch s.Verb() {
	case "begin", "commit", "end", "abort":
		return true
	case "start", "prepare":
		return len(s.words) > 1 && s.words[1] == "transaction"
	case "rollback":
		return !slices.Contains(s.words, "to")
	}
	return false
}

// controlsAnywhere is for an engine on which those words may stand inside a block, where follow has noted them.
func controlsAnywhere(s Statement) bool { return s.control != "" }
