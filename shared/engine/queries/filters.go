package queries

import "strings"

// containsFold tells whether text contains part, in any case.
func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// emptyOrEqual tells whether a value passes one field of a filter, in which an empty field selects all.
func emptyOrEqual(wanted, value string) bool { return wanted == "" || wanted == value }

// pageOf returns at most limit items, from offset on.
func pageOf[T any](items []T, offset, limit int) []T {
	items = items[min(offset, len(items)):]
	return items[:min(limit, len(items))]
}
