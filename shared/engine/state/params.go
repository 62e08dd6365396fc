package state

import (
	"maps"
	"slices"
	"strings"
)

// Merged returns a new map with the parameters of both, taking those of over where they differ.
func Merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// DescribeParams writes parameters for a message, as in "month=3 region=north".
func DescribeParams(params map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		pairs = append(pairs, name+"="+params[name])
	}
	return strings.Join(pairs, " ")
}
