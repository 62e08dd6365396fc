package propose

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

var (
	notInName   = regexp.MustCompile(`[^\pL\pN]+`)
	plainScalar = regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$`)
)

// plainName makes a name that SQL takes unquoted.
func plainName(text, fallback string) string {
	name := []rune(strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "_"), "_"))
	if len(name) == 0 {
		return fallback
	}
	if !plainScalar.MatchString(string(name)) {
		name = append([]rune(fallback+"_"), name...)
	}
	return string(name[:min(len(name), 60)])
}

// yamlScalar writes a text as YAML, in quotes if it needs them. Go's escapes are a subset of YAML's, so Go can quote
// it.
func yamlScalar(text string) string {
	if plainScalar.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func yamlList[T ~string](items []T) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = yamlScalar(string(item))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func yamlColumn(column loadspec.Column) string {
	options := yamlAlternatives("from", column.From) + yamlAlternatives("format", column.Format)
	if column.Optional {
		options += ", optional: true"
	}
	if options == "" {
		return column.Type
	}
	return "{type: " + yamlScalar(column.Type) + options + "}"
}

// yamlAlternatives writes a further key of a column, unless it has no value.
func yamlAlternatives(key string, values loadspec.Alternatives) string {
	switch len(values) {
	case 0:
		return ""
	case 1:
		return ", " + key + ": " + yamlScalar(values[0])
	}
	return ", " + key + ": " + yamlList(values)
}

func yamlFooter(footer loadspec.Footer) string {
	options := yamlAlternatives("starts", loadspec.OneOf(footer.Starts))
	if footer.Totals != nil {
		options += ", totals: " + yamlList(footer.Totals)
	}
	if options == "" {
		return strconv.Itoa(footer.Lines)
	}
	return "{lines: " + strconv.Itoa(footer.Lines) + options + "}"
}
