package form

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// A setting's type and comment say most of what its field needs. Its tag form:"..." says the rest, with these hints:
//
//	common        it is shown before it has a value
//	rare          it is not, although its key is one of commonKeys
//	lines         it holds several lines
//	code          it holds one long line
//	bare          it is a list, which is written as a single value while it has one
//	script        it names a stored file, whose text can be edited too
//	names=tasks   it names a definition in that section of the project
//	tables        it names a table of the nearest connection
//	columns       it names columns of the nearest table or, as columns=from, of the table under that key
//	source        it may name a file, whose columns can be browsed
//	noun=pair     what one of its entries is called, where dropping an "s" from the key will not do
//	inorder       on an object's first setting: the fields keep their order, whatever their size
//	page          it has pages of its own
//
// The tag suggest:"a|b" offers values, and a last paragraph of the comment that starts with "On a form:" replaces the
// help. A setting with none of these still has a field.

// These keys mean the same in every kind of step, so they need no hint.
var (
	commonKeys = []string{"connection", "table"}
	linesKeys  = []string{"run", "query", "undo", "sql"}
)

// hint gives the value of one of a setting's hints, and tells whether the setting has it.
func hint(s *decode.Setting, name string) (value string, found bool) {
	for written := range strings.SplitSeq(s.Tag.Get("form"), ",") {
		if key, value, _ := strings.Cut(written, "="); key == name {
			return value, true
		}
	}
	return "", false
}

func hasHint(s *decode.Setting, name string) bool {
	_, found := hint(s, name)
	return found
}

func isCommon(s *decode.Setting) bool {
	return hasHint(s, "common") || slices.Contains(commonKeys, s.Key) && !hasHint(s, "rare")
}

func hasLines(s *decode.Setting) bool {
	return hasHint(s, "lines") || slices.Contains(linesKeys, s.Key)
}

func isCode(s *decode.Setting) bool { return hasHint(s, "code") || s.Key == "where" }

// namedSection gives the section of the project whose definitions a setting names, if it does.
func namedSection(s *decode.Setting) string {
	if s.Key == "connection" {
		return "connections"
	}
	section, _ := hint(s, "names")
	return section
}

// noun is what one entry of a list or mapping is called.
func noun(s *decode.Setting) string {
	own, _ := hint(s, "noun")
	return cmp.Or(own, strings.TrimSuffix(s.Key, "s"))
}

// spelledOut has the keys that are abbreviations.
var spelledOut = map[string]string{
	"sql": "SQL", "url": "URL", "smtp": "SMTP", "sns": "SNS", "bom": "BOM", "id": "ID", "expr": "Expression",
	"params": "Parameters", "with": "Parameters", "args": "Arguments", "env": "Variables", "timezone": "Time zone",
	"vs": "Against",
}

func label(key string) string {
	if key == "" {
		return ""
	}
	return cmp.Or(spelledOut[key], strings.ToUpper(key[:1])+strings.ReplaceAll(key[1:], "_", " "))
}
