package xml

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// findRecord takes for the rows the one element nearest the root that repeats in the top of the file. If none does,
// it takes the root's only child.
func findRecord(file formats.File, options formats.Options) ([]string, error) {
	const enough = 10000
	t, err := openTokens(file, options.Encoding)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	attributed := map[string]bool{}
	var paths [][]string
	for seen := 0; seen < enough; t.forget() {
		token, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if token.kind == opens && len(t.path) > 1 && !isTrailerName(t.path[1]) {
			key := strings.Join(t.path, "/")
			attributed[key] = attributed[key] || len(token.attributes) > 0
			seen, counts[key] = seen+1, counts[key]+1
			if counts[key] == 1 {
				paths = append(paths, slices.Clone(t.path))
			}
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(paths, func(a, b []string) int { return len(a) - len(b) })
	candidates := slices.DeleteFunc(slices.Clone(paths), func(path []string) bool {
		return counts[strings.Join(path, "/")] == 1
	})
	if len(candidates) == 0 {
		candidates = paths
	}
	if len(candidates) > 1 && len(candidates[1]) == len(candidates[0]) {
		return nil, eitherRecord(candidates[0], candidates[1])
	}
	// An element above the repeated one may be a file's only row, unless it is a mere wrapper.
	record := candidates[0]
	for depth := 2; depth < len(record); depth++ {
		above := record[:depth]
		hasOther := slices.ContainsFunc(paths, func(path []string) bool {
			return len(path) == depth+1 && slices.Equal(path[:depth], above) && path[depth] != record[depth]
		})
		if hasOther || attributed[strings.Join(above, "/")] || strings.EqualFold(record[depth-2], record[depth-1]+"s") {
			return nil, eitherRecord(above, record)
		}
	}
	return record, nil
}

func eitherRecord(a, b []string) error {
	return fmt.Errorf("either %s or %s could be a row; set from.record", strings.Join(a, "/"), strings.Join(b, "/"))
}
