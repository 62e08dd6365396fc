package infer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

// feed is the files that one step is to load.
type feed struct {
	// names are in the order of their dates, if they have any.
	names []string
	// pattern is what from.file should be.
	pattern string
	series  *Series
	notes   []string
}

// literal keeps a name from being read as a macro or a pattern.
func literal(name string) string { return wildcards.Replace(calendar.Escape(name)) }

var wildcards = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func oneFile(name string) feed { return feed{names: []string{name}, pattern: literal(name)} }

// findFeed lists the files of a name, a glob or a folder.
func findFeed(ctx context.Context, location files.Location, given string) (f feed, err error) {
	names, err := files.Find(ctx, location, given)
	if err == nil && slices.Equal(names, []string{given}) {
		return oneFile(given), nil
	}
	f.pattern = calendar.Escape(given)
	// A folder may have one for each year, month and day.
	const deepest = 4
	inFolder := path.Join(files.Escape(given), "*")
	for depth := 0; len(names) == 0 && depth < deepest; depth++ {
		names, err = files.Find(ctx, location, inFolder)
		names = slices.DeleteFunc(names, isNotData)
		f.pattern, inFolder = calendar.Escape(inFolder), inFolder+"/*"
		if len(names) > 0 {
			f.pattern += f.keepOneKind(&names)
			f.noteDeeper(ctx, location, inFolder)
		}
	}
	if len(names) == 0 {
		return f, cmp.Or(err, fmt.Errorf("no file matches %s: %w", given, fs.ErrNotExist))
	}
	f.names = names
	if err := f.findSeries(ctx, location); err != nil {
		return f, err
	}
	for _, name := range f.names {
		if original := originalOf(name); original != name && slices.Contains(f.names, original) {
			return f, fmt.Errorf("%s seems to be a copy of %s, whose rows would be loaded twice; remove or rename it", name, original)
		}
	}
	return f, nil
}

// copyMark is what browsers and file managers add to the name of a second copy.
var copyMark = regexp.MustCompile(`( ?\(\d\d?\)| - Copy| copy)(\.[\w.]+)$`)

func originalOf(name string) string { return copyMark.ReplaceAllString(name, "$2") }

// noteDeeper names the files that lie in folders beside those that are loaded.
func (f *feed) noteDeeper(ctx context.Context, location files.Location, pattern string) {
	for _, pattern := range []string{pattern, pattern + "/*", pattern + "/*/*"} {
		// A folder that cannot be listed is not one of the feed's.
		deeper, _ := location.Glob(ctx, pattern)
		deeper = slices.DeleteFunc(deeper, func(name string) bool { return isNotData(name) || strings.Contains("/"+name, "/.") })
		f.leaveOut(deeper, nil, "they are in other folders")
	}
}

func isNotData(name string) bool {
	base := strings.ToLower(path.Base(name))
	return base == spec.MainFile || strings.HasPrefix(base, "readme") || strings.HasPrefix(base, "licen") ||
		strings.HasPrefix(base, "_") || slices.Contains([]string{".md", ".ok", ".done", ".md5", ".sha256"}, path.Ext(base))
}

// keepOneKind keeps the names that have the commonest extension of a known format, or else of any, and returns that.
func (f *feed) keepOneKind(names *[]string) (extension string) {
	byExtension := map[string][]string{}
	for _, name := range *names {
		unpacked := catalog.Unpacked(name)
		extension := path.Ext(unpacked) + name[len(unpacked):]
		byExtension[extension] = append(byExtension[extension], name)
	}
	rank := func(extension string) int {
		if _, known := catalog.ForLoad("", extension); known {
			return len(*names) + len(byExtension[extension])
		}
		return len(byExtension[extension])
	}
	extension = slices.MaxFunc(slices.Sorted(maps.Keys(byExtension)), func(a, b string) int { return rank(a) - rank(b) })
	f.leaveOut(*names, byExtension[extension], "they are of another kind")
	*names = byExtension[extension]
	return literal(extension)
}

func (f *feed) leaveOut(all, kept []string, why string) {
	if len(kept) < len(all) {
		isKept := map[string]bool{}
		for _, name := range kept {
			isKept[name] = true
		}
		left := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return isKept[name] })
		f.notes = append(f.notes, fmt.Sprintf("Some files are left out, since %s: %s.", why, lists.Some(left)))
	}
}

var digitRuns = regexp.MustCompile(`\d+`)

// PatternFor gives a pattern that matches some texts, with a * for the part in which they differ.
func PatternFor(texts []string) string { return patternFor(texts, false) }

// patternFor lets the * stand for whole words and numbers if it is to be loose, since the next may start or end otherwise.
func patternFor(texts []string, loose bool) string {
	first, last := slices.Min(texts), slices.Max(texts)
	if first == last {
		return literal(first)
	}
	start, end := []rune(first), []rune(first)
	for _, text := range texts {
		for !strings.HasPrefix(text, string(start)) {
			start = start[:len(start)-1]
		}
	}
	for _, text := range texts {
		for !strings.HasSuffix(text[len(string(start)):], string(end)) {
			end = end[1:]
		}
	}
	varies := unicode.IsDigit
	if !loose {
		varies = func(rune) bool { return false }
	} else if strings.ContainsFunc(last[len(string(start)):len(last)-len(string(end))], unicode.IsLetter) {
		varies = func(r rune) bool { return !isBreak(r) }
	}
	return literal(strings.TrimRightFunc(string(start), varies)) + "*" + literal(strings.TrimLeftFunc(string(end), varies))
}
