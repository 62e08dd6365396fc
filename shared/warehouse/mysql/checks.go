package mysql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

var maxBytes = map[string]int{
	"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1, "tinyblob": 1<<8 - 1, "blob": 1<<16 - 1,
	"mediumblob": 1<<24 - 1,
}

var timePattern = regexp.MustCompile(`^-?(\d\d?|[0-7]\d\d|8[0-2]\d|83[0-8]):[0-5]\d(:[0-5]\d(\.\d+)?)?$`)

// check makes a Column.Check. It covers the values that the server would change without a word, and those that are
// worth rejecting one by one. For the rest, the server's warning fails the load.
func (t declared) check(collation string) func([]byte) error {
	if bits, ok := intBits[t.base]; ok && t.unsigned {
		return unsignedUpTo(bits)
	}
	switch t.base {
	case "bit":
		return unsignedUpTo(t.size)
	case "year":
		return warehouse.Require(func(text []byte) bool { return len(text) == 4 && between(text, "1901", "2155") },
			"is not a year from 1901 to 2155")
	case "float", "double":
		return t.checkFloat()
	case "timestamp":
		return warehouse.Require(func(text []byte) bool {
			return between(text, "1970-01-01 00:00:01",
				"2038-01-19 03:14:08")
		},
			"is outside 1970 to 2038, which is all that a TIMESTAMP column holds; load it into a column of the type "+
				instantType)
	case "time":
		return warehouse.Require(func(text []byte) bool { return timePattern.Match(text) && decimals(text) <= t.size },
			fmt.Sprintf("is not a time within 838:59:59, with at most %d digits after the point", t.size))
	case "json":
		return warehouse.Require(json.Valid, "is not JSON")
	case "enum":
		return warehouse.Require(t.hasLabel, "is not one of "+strings.Join(t.labels, ", "))
	case "set":
		return warehouse.Require(t.hasLabels, "is not a list from "+strings.Join(t.labels, ", "))
	case "binary":
		return warehouse.Require(func(text []byte) bool { return hexBytes(text) == t.size },
			fmt.Sprintf("is not just the column's %d bytes long", t.size))
	case "varbinary":
		return warehouse.Require(func(text []byte) bool { return hexBytes(text) <= t.size }, tooLong(t.size))
	case "tinyblob", "blob", "mediumblob":
		limit := maxBytes[t.base]
		return warehouse.Require(func(text []byte) bool { return hexBytes(text) <= limit }, tooLong(limit))
	}
	if limit, ok := maxBytes[t.base]; ok && strings.HasPrefix(collation, "utf8") {
		return warehouse.Require(func(text []byte) bool { return len(text) <= limit }, tooLong(limit))
	}
	return nil
}

func (t declared) checkFloat() func([]byte) error {
	if t.size == 0 {
		return warehouse.Require(func(text []byte) bool { return text[len(text)-1] <= '9' },
			"is not a finite number, which the database cannot hold")
	}
	return warehouse.Require(func(text []byte) bool {
		number, err := strconv.ParseFloat(string(text), 64)
		return err == nil && text[len(text)-1] <= '9' &&
			decimals(strconv.AppendFloat(nil, number, 'f', -1, 64)) <= t.scale
	}, fmt.Sprintf("is not a number with at most %d digits after the point", t.scale))
}

func (t declared) hasLabel(text []byte) bool { return slices.Contains(t.labels, string(text)) }

func (t declared) hasLabels(text []byte) bool {
	for label := range bytes.SplitSeq(text, []byte(",")) {
		if len(text) > 0 && !t.hasLabel(label) {
			return false
		}
	}
	return true
}

func unsignedUpTo(bits int) func([]byte) error {
	most := strconv.FormatUint(^uint64(0)>>(64-bits), 10)
	return warehouse.Require(func(text []byte) bool {
		return text[0] != '-' && (len(text) < len(most) || len(text) == len(most) && string(text) <= most)
	}, "is not from 0 to "+most)
}

func between(text []byte, least, most string) bool {
	return least <= string(text) && string(text) <= most
}

// decimals counts the digits after the point that are not trailing zeros.
func decimals(text []byte) int {
	_, after, _ := bytes.Cut(text, []byte("."))
	return len(bytes.TrimRight(after, "0"))
}

func hexBytes(text []byte) int { return (len(text) - len(`\x`)) / 2 }

func tooLong(limit int) string { return fmt.Sprintf("is longer than the column's %d bytes", limit) }
