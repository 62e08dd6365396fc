package files

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
)

const (
	temporaryPrefix = ".weir-"
	temporarySuffix = ".tmp"
)

// Matches is path.Match, except that, as in a shell, a wildcard does not match a hidden file.
func Matches(pattern, name string) bool {
	hidden := func(name string) bool { return strings.HasPrefix(path.Base(name), ".") }
	matched, _ := path.Match(pattern, name)
	return matched && (!hidden(name) || hidden(pattern))
}

// Escape gives the pattern that matches only name.
func Escape(name string) string { return wildcards.Replace(name) }

var wildcards = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`)

// Find lists the files that a user's pattern means. A file of that very name comes first, so that "sales [final].csv"
// needs no escapes. There may be none.
func Find(ctx context.Context, location Location, pattern string) ([]string, error) {
	found, err := Exists(ctx, location, pattern)
	switch {
	case found:
		return []string{pattern}, nil
	case strings.ContainsAny(pattern, "*?["):
		names, err := location.Glob(ctx, pattern)
		return slices.DeleteFunc(names, func(name string) bool { return isLock(name) && !isLock(pattern) }), err
	}
	return nil, err
}

// isLock tells whether a name is that of the file that Excel keeps beside a workbook while it is open.
func isLock(name string) bool { return strings.HasPrefix(path.Base(name), "~$") }

// Temporary gives a new hidden name, in the same folder, for a file that is on its way to becoming name.
func Temporary(name string) string {
	return temporaryStem(name) + strings.ToLower(rand.Text()[:12]) + temporarySuffix
}

// Draft gives the hidden name under which Put first writes a file. A name that is already temporary is used as it is.
func Draft(name string) string {
	if base := path.Base(name); strings.HasPrefix(base, temporaryPrefix) && strings.HasSuffix(base, temporarySuffix) {
		return name
	}
	return Temporary(name)
}

func temporaryStem(name string) string {
	digest := sha256.Sum256([]byte(path.Base(name)))
	return path.Join(path.Dir(name), fmt.Sprintf("%s%x-", temporaryPrefix, digest[:8]))
}

// Sweep removes the temporary files that a crash has left for any of names.
func Sweep(ctx context.Context, location Location, names ...string) error {
	folders := map[string]bool{}
	stems := map[string]bool{}
	for _, name := range names {
		folders[path.Dir(name)] = true
		stems[path.Base(temporaryStem(name))] = true
	}
	for folder := range folders {
		found, err := location.Glob(ctx, path.Join(Escape(folder), temporaryPrefix+"*"+temporarySuffix))
		if err != nil {
			return err
		}
		for _, name := range found {
			if base := path.Base(name); stems[base[:strings.LastIndexByte(base, '-')+1]] {
				if err := location.Remove(ctx, name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
