package selects

import (
	"slices"
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/sqltext"
)

// Most of SQL's words may name a column too, as "day" and "value" do. So a word goes by its place: where a value is due
// it is a column, unless it is one of the first two lists, and after a value it never is.
var (
	prefixes = strings.Fields(`case when not distinct all any some interval where from both leading trailing binary
		prior symmetric variadic array`)
	constants = strings.Fields(`null true false current_date current_time current_timestamp localtime localtimestamp
		current_user session_user`)
	constantsOf = map[string][]string{
		sqltext.Postgres:  {"user", "current_schema", "current_catalog", "current_role"},
		sqltext.MySQL:     {"utc_date", "utc_time", "utc_timestamp"},
		sqltext.SQLServer: {"user", "system_user"},
		sqltext.Oracle:    {"user", "sysdate", "systimestamp", "rownum", "level", "sessiontimezone"},
	}
	// infixes are followed by a value, and postfixes are not.
	infixes = strings.Fields(`and or xor when then else like ilike rlike regexp glob match in between escape from for by
		div mod placing separator to overlaps zone`)
	postfixes  = strings.Fields(`end isnull notnull`)
	units      = strings.Fields(`microsecond second minute hour day week month quarter year`)
	typeWords  = strings.Fields(`precision varying with without time zone ( [`)
	aggregates = strings.Fields(`count count_big sum total avg min max median mode array_agg string_agg group_concat
		listagg json_agg jsonb_agg json_object_agg jsonb_object_agg json_arrayagg json_objectagg json_group_array
		json_group_object xmlagg bool_and bool_or every bit_and bit_or bit_xor any_value std stddev stddev_pop stddev_samp
		stdev stdevp variance var varp var_pop var_samp corr covar_pop covar_samp percentile_cont percentile_disc
		approx_count_distinct`)
	// startWithWord are the functions whose first argument is a unit or a type.
	startWithWord = map[string][]string{
		sqltext.MySQL: {"timestampadd", "timestampdiff", "get_format"},
		sqltext.SQLServer: {
			"dateadd", "datediff", "datediff_big", "datename", "datepart", "datetrunc", "date_bucket", "convert", "try_convert",
		},
	}
)

// expression gathers what one expression is made from.
type expression struct {
	*reader
	scope *scope
	parts []Value
	// columns counts the names of columns in it.
	columns int
	// endsInAlias is set if its last word can only be a name for it.
	endsInAlias bool
}

func (r *reader) read(n nodes, s *scope) *expression {
	e := &expression{reader: r, scope: &scope{outer: s}}
	if s != nil {
		e.scope = s
	}
	e.endsInAlias = e.scan(n)
	return e
}

func (e *expression) value() Value { return e.merged(e.parts...) }

// scan tells whether the last node is a name that follows a whole value.
func (e *expression) scan(n nodes) (endsInAlias bool) {
	if !e.spend(len(n)) {
		return false
	}
	if n.isQuery() {
		result := e.query(n, e.scope)
		for _, column := range result.Columns {
			e.parts = append(e.parts, column.Value)
		}
		if len(result.Rest) > 0 {
			e.parts = append(e.parts, doubt("a subquery selects * of a table whose columns are not known"))
		}
		return false
	}
	valueIsDue, inInterval := true, false
	for i := 0; i < len(n); i++ {
		switch {
		case n.is(i, "(", "["):
			e.scan(n[i].inner)
			valueIsDue = false
		case n.is(i, ":") && n.is(i+1, ":"):
			_, i = n.path(i + 2)
			for n.is(i, typeWords...) {
				i++
			}
			i--
		case n.is(i, "@", ".", "$") && n.at(i+1).kind != sqltext.Symbol:
			// A variable, a field of a value, or a number's fraction.
			i, valueIsDue = i+1, false
		case n[i].kind == sqltext.Symbol:
			valueIsDue = !n.is(i, "*") || !valueIsDue
		case n.is(i, "order", "partition") && n.is(i+1, "by"):
			i, valueIsDue = i+1, true
		case valueIsDue && n.is(i, prefixes...):
			// A unit follows, unless the string has it already.
			hasUnit := n.at(i+1).kind == sqltext.String && strings.ContainsFunc(n.at(i+1).text, unicode.IsLetter)
			inInterval = inInterval || n.is(i, "interval") && !hasUnit
		case valueIsDue:
			i, valueIsDue = e.operand(n, i)-1, false
		case n.is(i, "as", "using", "returning"), n.is(i, "rows", "range", "groups") && i < len(n)-1:
			// The rest is a type, or a window's frame. Only a function of JSON or XML goes on after a comma.
			for i+1 < len(n) && !n.is(i+1, ",") {
				i++
			}
		case n.is(i, "is"):
			if i++; n.is(i, "not") {
				i++
			}
			if !n.is(i, "null", "true", "false", "unknown", "json", "distinct") {
				i, valueIsDue = i-1, true // SQLite's IS compares any two values
			}
		case n.is(i, "over") && i < len(n)-1:
			i++
			e.window(n[i : i+1])
		case n.is(i, "keep") && n.is(i+1, "("):
			i++
			e.scan(n[i].inner.from(n[i].inner.index("order")))
		case n.is(i, "collate"):
			_, i = n.path(i + 1)
			i--
		case inInterval && slices.Contains(units, n[i].word[strings.LastIndexByte(n[i].word, '_')+1:]):
			if inInterval = n.is(i+1, "to"); inInterval {
				i++
			}
		case n.is(i, infixes...) && i < len(n)-1:
			valueIsDue = true
		default:
			endsInAlias = i == len(n)-1 && !n.is(i, postfixes...) && !n.is(i, constants...) &&
				(n[i].isName() || n[i].kind == sqltext.String && n[i-1].kind != sqltext.String)
		}
	}
	return endsInAlias
}

// operand reads a constant, a call or a column, and gives the place after it.
func (e *expression) operand(n nodes, i int) (end int) {
	if !n[i].isName() || n.is(i, constants...) || n.is(i, constantsOf[e.engine]...) && !n.is(i+1, ".") ||
		macro.FindString(n[i].text) == n[i].text && !n.is(i+1, ".") {
		return i + 1
	}
	path, end := n.path(i)
	switch {
	case n.is(end, "("):
		e.call(n[end-1].word, n[end].inner, n.from(end+1))
		return end + 1
	case n.is(end-1, "*"):
		e.rowsOf(e.qualified(path[:len(path)-1], e.scope))
	case n.at(end).kind == sqltext.String && n[i].kind == sqltext.Word && len(path) == 1:
		// A constant with its type, as in date '2026-11-30'.
		return end + 1
	case n.is(i, "timestamp", "time") && n.is(end, "with", "without"), n.is(i, "double") && n.is(end, "precision"):
	case n.is(end, "=") && n.is(end+1, ">"):
		// The name of an argument.
	default:
		e.columns++
		e.parts = append(e.parts, e.resolve(path, e.scope))
	}
	return end
}

func (e *expression) call(function string, arguments, after nodes) {
	items := arguments.list()
	switch {
	case function == "exists" && arguments.isQuery():
		e.rowsOf(e.query(arguments, e.scope))
		return
	case function == "extract":
		arguments = arguments.from(1)
	case slices.Contains(startWithWord[e.engine], function):
		arguments = arguments.from(len(items[0]) + 1)
	case function == "convert" && e.engine == sqltext.MySQL:
		arguments = items[0]
	}
	before := len(e.parts)
	e.scan(arguments)
	if after.is(0, "filter") {
		after = after.from(2)
	}
	// SQLite's min and max of several values are no aggregates.
	gathers := slices.Contains(aggregates, function) && (len(items) == 1 || function != "min" && function != "max")
	if gathers && len(e.parts) == before && !after.is(0, "within") {
		e.rowsOf(e.scope.all)
	}
	if gathers && !after.is(0, "over") {
		e.parts = append(e.parts, Value{Kind: Aggregate})
	}
}

// window reads what follows OVER: a window's name, or brackets, which may start with one.
func (e *expression) window(n nodes) {
	e.parts = append(e.parts, Value{Kind: Window})
	before := len(e.parts)
	if n.is(0, "(") {
		n = n[0].inner
	}
	for range len(e.scope.windows) + 1 {
		named, isNamed := e.scope.windows[strings.ToLower(n.at(0).name())]
		e.scan(n.from(n.index("partition", "order")))
		n = named
		if !isNamed {
			break
		}
	}
	if len(e.parts) == before {
		e.rowsOf(e.scope.all)
	}
}

func (e *expression) rowsOf(result Result) {
	var rows Value
	for _, table := range result.Tables {
		rows.Inputs = append(rows.Inputs, Input{Table: table})
	}
	if e.spend(len(rows.Inputs)) {
		e.parts = append(e.parts, rows)
	}
}
