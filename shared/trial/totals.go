package trial

import (
	"errors"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// Total is the sum of a column of numbers. It is empty on a side that lacks the column, or has other values in it.
type Total struct {
	Column string `json:"column"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

func totals(before, after *snapshot, names []string, leftOut func(name string) bool) (all []Total, err error) {
	was, beforeErr := sums(before)
	now, afterErr := sums(after)
	for _, name := range names {
		if total := (Total{name, was[name], now[name]}); !leftOut(name) && total.Before+total.After != "" {
			all = append(all, total)
		}
	}
	return all, errors.Join(beforeErr, afterErr)
}

// sums adds up each column of numbers exactly, by its name.
func sums(s *snapshot) (map[string]string, error) {
	adding := make([]*rows.Sum, len(s.columns))
	for i, column := range s.columns {
		// A view's column has no type on SQLite.
		if column.Type.Kind.Numeric() || column.Native == "" {
			adding[i] = &rows.Sum{}
		}
	}
	err := s.each(func(row []*string) {
		for i, sum := range adding {
			if sum != nil && row[i] != nil && sum.AddText(plain(*row[i])) != nil {
				adding[i] = nil
			}
		}
	})
	found := map[string]string{}
	for i, sum := range adding {
		if sum != nil {
			found[s.columns[i].Name] = sum.Text(0)
		}
	}
	return found, err
}

// plain writes a float without its exponent.
func plain(number string) string {
	if !strings.ContainsAny(number, "eE") {
		return number
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return number
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
