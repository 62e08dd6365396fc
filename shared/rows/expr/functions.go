package expr

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/suggest"
)

type function struct {
	// usage names the arguments. Those in [brackets] may be left out, and ... stands for any more.
	usage string
	build builder
}

// builder is given as many arguments as usage allows.
type builder func(c *compiler, args []term) term

var functions = map[string]function{
	"field":    {"heading", (*compiler).field},
	"if":       {"condition, then, otherwise", (*compiler).choose},
	"coalesce": {"a, b, ...", (*compiler).coalesce},
	"nullif":   {"value, unwanted", (*compiler).nullIf},
	"least":    {"a, b, ...", extreme(-1)},
	"greatest": {"a, b, ...", extreme(1)},

	"text":        {"value", castTo(rows.Text)},
	"int":         {"value", castTo(rows.Int)},
	"decimal":     {"value", castTo(rows.Decimal)},
	"float":       {"value", castTo(rows.Float)},
	"bool":        {"value", castTo(rows.Bool)},
	"date":        {"value", castTo(rows.Date)},
	"timestamp":   {"value", castTo(rows.Timestamp)},
	"timestamptz": {"value", castTo(rows.TimestampTZ)},

	"trim":          {"text, [characters]", trimmer(bytes.TrimFunc)},
	"ltrim":         {"text, [characters]", trimmer(bytes.TrimLeftFunc)},
	"rtrim":         {"text, [characters]", trimmer(bytes.TrimRightFunc)},
	"lpad":          {"text, length, [padding]", padder(true)},
	"rpad":          {"text, length, [padding]", padder(false)},
	"substring":     {"text, start, [length]", (*compiler).substring},
	"split":         {"text, separator, n", strict(split, rows.Text, rows.Text, rows.Text, rows.Int)},
	"replace":       {"text, old, new", strict(replace, rows.Text, rows.Text, rows.Text, rows.Text)},
	"upper":         {"text", recase(bytes.ToUpper)},
	"lower":         {"text", recase(bytes.ToLower)},
	"title":         {"text", recase(title)},
	"length":        {"text", strict(length, rows.Int, rows.Text)},
	"concat":        {"a, b, ...", (*compiler).concat},
	"contains":      {"text, part", tester(bytes.Contains)},
	"starts_with":   {"text, part", tester(bytes.HasPrefix)},
	"ends_with":     {"text, part", tester(bytes.HasSuffix)},
	"matches":       {"text, pattern", (*compiler).matches},
	"regex_extract": {"text, pattern", (*compiler).regexExtract},
	"regex_replace": {"text, pattern, new", (*compiler).regexReplace},

	"round":      {"number, [places]", rounding(halfAway).build},
	"round_even": {"number, [places]", rounding(halfEven).build},
	"trunc":      {"number, [places]", rounding(towardZero).build},
	"floor":      {"number, [places]", rounding(downward).build},
	"ceil":       {"number, [places]", rounding(upward).build},
	"abs":        {"number", (*compiler).abs},

	"parse_date":        {"text, format", timeParser(rows.Date)},
	"parse_timestamp":   {"text, format", timeParser(rows.Timestamp)},
	"parse_timestamptz": {"text, format", timeParser(rows.TimestampTZ)},
	"format_date":       {"date, format", (*compiler).formatDate},
	"date_add":          {"date, n, unit", (*compiler).dateAdd},
	"date_diff":         {"from, to, unit", (*compiler).dateDiff},
	"start_of":          {"date, unit", (*compiler).startOf},
	"end_of":            {"date, unit", (*compiler).endOf},
	"year":              {"date", timePart(time.Time.Year)},
	"month":             {"date", timePart(func(t time.Time) int { return int(t.Month()) })},
	"day":               {"date", timePart(time.Time.Day)},
	"hour":              {"date", timePart(time.Time.Hour)},
	"weekday":           {"date", timePart(weekday)},

	"is_isbn":         {"text", strict(isISBN, rows.Bool, rows.Text)},
	"isbn13":          {"isbn", strict(isbn13, rows.Text, rows.Text)},
	"isbn10":          {"isbn", strict(isbn10, rows.Text, rows.Text)},
	"isbn_from_short": {"number, prefix", coded(isbnFromShort)},
	"isbn_to_short":   {"isbn, prefix", coded(isbnToShort)},
	"unified_key":     {"region, id", (*compiler).unifiedKey},
}

// otherNames maps what other languages call a function to what Weir calls it.
var otherNames = map[string]string{
	"len": "length", "substr": "substring", "string": "text", "min": "least", "max": "greatest", "ifnull": "coalesce",
	"nvl": "coalesce", "split_part": "split", "pad": "lpad", "left": "substring", "right": "substring",
	"to_date": "parse_date",
}

func (c *compiler) call(name token, args []term) term {
	key := strings.ToLower(name.text)
	f, found := functions[key]
	if known, other := otherNames[key]; other {
		return c.fail(name.at, "unknown function %q; did you mean %q?", name.text, known)
	} else if !found {
		return c.fail(name.at, "unknown function %q%s", name.text,
			suggest.Hint(key, slices.Sorted(maps.Keys(functions))))
	}
	most := strings.Count(f.usage, ",") + 1
	least := most - strings.Count(f.usage, "[")
	if strings.HasSuffix(f.usage, "...") {
		least, most = most-1, math.MaxInt
	}
	if len(args) < least || len(args) > most || c.err != nil {
		return c.fail(name.at, "%s is written %[1]s(%s)", key, f.usage)
	}
	t := f.build(c, args)
	t.at = name.at
	return t
}

// strict builds a function whose arguments have fixed kinds.
func strict(operate operation, result rows.Kind, kinds ...rows.Kind) builder {
	return func(c *compiler, args []term) term {
		for i := range args {
			args[i] = c.convert(args[i], kinds[i])
		}
		return c.apply(result, args, operate)
	}
}

func castTo(kind rows.Kind) builder {
	return func(c *compiler, args []term) term { return c.cast(args[0], kind) }
}

// written gives an argument that must be known before any row is.
func (c *compiler) written(t term, what string) string {
	if !t.literal || t.kind != rows.Text {
		c.fail(t.at, "%s must be written here, in quotes", what)
		return ""
	}
	return string(t.value().Text)
}

func (c *compiler) field(args []term) term {
	slot, err := c.Field(c.written(args[0], "the heading"))
	if err != nil {
		return c.fail(args[0].at, "%v", err)
	}
	return slotTerm(slot, rows.Text, args[0].at)
}
