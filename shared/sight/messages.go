package sight

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// quoted matches a value as Weir's messages write it.
const quoted = `"(?:[^"\\]|\\.)*"`

// Each of these has what comes before a value as its first group, and what follows it as its second.
var (
	// unnamedValues are in messages that do not say which column a value is of.
	unnamedValues = []*regexp.Regexp{
		regexp.MustCompile(`(has the (?:key|value) |the one field |records? of .* have )` + quoted + `()`),
		regexp.MustCompile(`(cannot normalise .* in the record ).*()`),
		regexp.MustCompile(`(?s)([Ff]ailing row contains \().*(\)[^)]*\(SQLSTATE)`),
		regexp.MustCompile(`(?s)(Duplicate entry ').*(' for key)`),
		regexp.MustCompile(`(?s)(JSON path[^']*').*(')`),
		regexp.MustCompile(`(?m)^((?:Warning|Note): [^'\n]*').*(')`),
	}
	// keyValues is PostgreSQL's detail for a key. The first group has the key's columns.
	keyValues = regexp.MustCompile(`(?s)(Key \(.*?\)=\().*(\)[^)]*\(SQLSTATE)`)
)

// valueless tells whether a database's messages of some code never quote a value, or only as the patterns above find.
func valueless(sqlState, number string) bool {
	if sqlState != "" {
		classes := []string{"08", "0A", "21", "23", "25", "28", "2B", "3D", "3F", "40", "42", "53", "54", "55", "57", "58"}
		return slices.Contains(classes, sqlState[:2])
	}
	// These are MySQL's, for names, rights, syntax, locks, space and constraints.
	return slices.Contains([]string{
		"1040", "1044", "1045", "1046", "1048", "1049", "1050", "1051", "1052", "1054", "1060", "1062", "1064", "1114",
		"1136", "1142", "1143", "1146", "1205", "1213", "1227", "1264", "1265", "1305", "1364", "1406", "1451", "1452",
		"3819", "4025",
	}, number)
}

// Text takes the values that may be of a hidden column out of an error, a warning or a line of a log. If a database's
// message may quote one anywhere, all that is left of it and of what comes before it is its code.
func (h Hidden) Text(text string) string {
	if len(h) == 0 {
		return text
	}
	text = withoutServerMessage(text)
	if !strings.ContainsAny(text, `"'(=`) {
		return text
	}
	for _, pattern := range unnamedValues {
		text = pattern.ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	lower := strings.ToLower(text)
	for _, name := range h {
		if name = strings.ToLower(strings.Trim(name, `" `)); strings.Contains(lower, name) {
			text = withoutValuesOf(name, text)
		}
	}
	return text
}

func withoutServerMessage(text string) string {
	codes := serverCode.FindAllStringIndex(text, -1)
	for _, at := range slices.Backward(codes) {
		found := serverCode.FindStringSubmatch(text[at[0]:at[1]])
		if valueless(found[1], found[2]) {
			continue
		}
		code := "error " + found[2] + found[3]
		if found[1] != "" {
			code = "SQLSTATE " + found[1]
		}
		return "the database reported " + code + "; its message is left out, since it may quote a hidden column" +
			text[codes[len(codes)-1][1]:]
	}
	return text
}

// withoutValuesOf masks the values that a message gives together with a column's name, which is in lower case.
func withoutValuesOf(name, text string) string {
	if key := keyValues.FindStringSubmatch(text); key != nil && strings.Contains(strings.ToLower(key[1]), name) {
		text = keyValues.ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	name = regexp.QuoteMeta(name)
	named := `(?:^|[^\pL\pN_])` + name
	for _, pattern := range []string{
		`(` + named + `(?::| =| holds| holds values such as)? )` + quoted + `()`,
		`(has )` + quoted + `( in ` + name + `)`,
		// A key's values have no quotes where it names a row of a table, nor if they are not text.
		`(` + named + ` = )[^*].*?(\): )`,
		`(` + named + ` = )[^*\s][^\s,]*(?: \d\d:[^\s,]+)?()`,
	} {
		text = regexp.MustCompile(`(?i)`+pattern).ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	return text
}

// Error is Text for an error. It knows where a database's message starts, and so keeps what comes before that.
func (h Hidden) Error(err error) string {
	text, own := err.Error(), err.Error()
	for cause := err; cause != nil && serverCode.MatchString(cause.Error()); cause = errors.Unwrap(cause) {
		own = cause.Error()
	}
	return h.Text(strings.Replace(text, own, h.Text(own), 1))
}

// errorLine starts the last entry of a log, which has the step's error and may have several lines.
const errorLine = "error: "

// Log is Text for whole lines of a log.
func (h Hidden) Log(log string) string {
	if len(h) == 0 {
		return log
	}
	last := strings.LastIndex("\n"+log, "\n"+errorLine)
	if last < 0 {
		last = len(log)
	}
	var shown strings.Builder
	for line := range strings.Lines(log[:last]) {
		shown.WriteString(h.Text(line))
	}
	if failure, found := strings.CutPrefix(log[last:], errorLine); found {
		shown.WriteString(errorLine + h.Text(failure))
	}
	return shown.String()
}
