package terminal

import (
	"encoding/json"
	"fmt"

	"github.com/weir-etl/weir/scripts/weir/screen"
)

// JSONList writes an array an item at a time.
type JSONList struct {
	To    *screen.Screen
	begun bool
	err   error
}

// Add writes an item. Close reports any error.
func (l *JSONList) Add(item any) {
	separator := ",\n  "
	if !l.begun {
		separator = "[\n  "
		l.begun = true
	}
	encoded, err := json.Marshal(item)
	if err == nil {
		_, err = fmt.Fprintf(l.To, "%s%s", separator, encoded)
	}
	if l.err == nil {
		l.err = err
	}
}

// Close ends the array.
func (l *JSONList) Close() error {
	if l.begun {
		fmt.Fprintln(l.To, "\n]")
	} else {
		fmt.Fprintln(l.To, "[]")
	}
	return l.err
}
