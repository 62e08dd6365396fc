// Package lists has the few things that Weir does with lists of names.
package lists

import (
	"fmt"
	"slices"
	"strings"
)

// AppendNew appends an item to a list, unless the list has it already.
func AppendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Some joins up to eight names for a message. Of a longer list it gives the first seven, and counts the rest.
func Some(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// Few is like Some, for where there is less room: it gives the first five names, and counts the rest.
func Few(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
