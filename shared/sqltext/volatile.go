package sqltext

import (
	"slices"
	"strings"
)

// volatileFunctions are the functions of the engines that give another value each time.
var volatileFunctions = []string{
	"now", "current_timestamp", "current_date", "current_time", "localtimestamp", "localtime", "clock_timestamp",
	"statement_timestamp",
	"transaction_timestamp", "sysdate", "systimestamp", "curdate", "curtime", "utc_timestamp", "utc_date",
	"unix_timestamp", "unixepoch",
	"getdate", "getutcdate", "sysdatetime", "sysutcdatetime", "sysdatetimeoffset",
	"random", "rand", "randomblob", "uuid", "gen_random_uuid", "uuid_generate_v4", "newid", "sys_guid", "nextval",
}

// IsVolatileFunction tells whether a name, as Folded gives it, is that of a function such as now.
func IsVolatileFunction(name string) bool { return slices.Contains(volatileFunctions, name) }

// IsVolatile tells whether an expression may have another value each time, although no table has changed.
func IsVolatile(expression, engine string) bool {
	// SQLite and PostgreSQL also read the clock by a string, as in date('now').
	words := strings.NewReplacer("'now'", "now", "'today'", "now", "'yesterday'", "now").Replace(expression)
	return slices.ContainsFunc(Names(words, engine), IsVolatileFunction)
}
