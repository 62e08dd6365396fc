package warehouse

import (
	"errors"
	"regexp"
	"strings"
)

// Fault is the error of a statement, with what the database has said of its place.
type Fault struct {
	Err error
	// Rest is the statement from the fault on, or the start of that. Without it, Name is the table, column or function
	// that was not found.
	Rest, Name string
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// LineOfFault finds the line, from 1, of the fault in some SQL that was all or a part of the statement that failed.
func LineOfFault(err error, sql string) (line int, known bool) {
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		return 0, false
	}
	at := offsetOfRest(strings.TrimRight(sql, "; \t\n"), fault.Rest)
	if at < 0 && fault.Name != "" {
		at = offsetOfName(sql, fault.Name)
	}
	return 1 + strings.Count(sql[:max(at, 0)], "\n"), at >= 0
}

// offsetOfRest finds the place from which sql has the most in common with rest. rest may go on with SQL of Weir's own,
// and sql with a comment.
func offsetOfRest(sql, rest string) int {
	best, longest := -1, 0
	for at := 0; at+longest < len(sql) && longest < len(rest); at++ {
		if !strings.HasPrefix(sql[at:], rest[:longest+1]) {
			continue
		}
		best = at
		for at+longest < len(sql) && longest < len(rest) && sql[at+longest] == rest[longest] {
			longest++
		}
	}
	// A fault at the bracket that Weir puts after a query is at that query's end.
	if strings.HasPrefix(rest, ") ") && longest < len(rest) && best+longest < len(sql) {
		return max(len(sql)-1, 0)
	}
	return best
}

var commentOrString = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'[^']*'`)

// offsetOfName finds the first use of a name, which the database may have given a schema or a table of its own.
func offsetOfName(sql, name string) int {
	code := commentOrString.ReplaceAllStringFunc(sql, func(text string) string { return strings.Repeat(" ", len(text)) })
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		parts := strings.ReplaceAll(regexp.QuoteMeta(name), `\.`, "[\"`]?\\.[\"`]?")
		pattern, err := regexp.Compile(`(?i)(?:^|[^\pL\pN_])(` + parts + `)(?:$|[^\pL\pN_])`)
		if err != nil {
			return -1
		}
		if found := pattern.FindStringSubmatchIndex(code); found != nil {
			return found[2]
		}
	}
	return -1
}
