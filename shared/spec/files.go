package spec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// MainFile is the file that makes a folder a project.
const MainFile = "weir.yaml"

// Files holds the text of weir.yaml and of each file that it names, by slash-separated path from the project folder.
type Files map[string]string

// source is where a project's files come from.
type source interface {
	// read returns at most one byte more than a file may have.
	read(name string) (string, error)
	glob(pattern string) ([]string, error)
}

func (files Files) read(name string) (string, error) {
	content, ok := files[name]
	if !ok {
		return "", fs.ErrNotExist
	}
	return content, nil
}

func (files Files) glob(pattern string) ([]string, error) {
	return slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(name string) bool {
		return !doublestar.MatchUnvalidated(pattern, name)
	}), nil
}

// folder is a project on disk.
type folder string

func (dir folder) read(name string) (string, error) {
	full := filepath.Join(string(dir), filepath.FromSlash(name))
	// Opening a named pipe would wait for ever.
	if info, err := os.Stat(full); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	file, err := os.Open(full)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	return string(content), err
}

func (dir folder) glob(pattern string) ([]string, error) {
	return doublestar.Glob(os.DirFS(filepath.Clean(string(dir))), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// firstNonText returns the offset of the first NUL or byte that is not UTF-8, or -1.
func firstNonText(text string) int {
	for offset, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\uFFFD") {
			return offset
		}
	}
	return -1
}

// fileSet reads a project's files, each once, within the limits on their size.
type fileSet struct {
	source source
	report *decode.Report
	// read are the files so far, and bytes their size.
	read  Files
	bytes int
}

func newFileSet(from source) *fileSet {
	return &fileSet{source: from, report: decode.NewReport(MainFile), read: Files{}}
}

// mainDocument is document for weir.yaml.
func (f *fileSet) mainDocument() *decode.Node {
	return f.document(MainFile, f.report.File(MainFile, ""))
}

// document reads a YAML file. It returns nil if the file is beyond use, having reported why.
func (f *fileSet) document(name string, namedBy *decode.Node) *decode.Node {
	text, ok := f.text(name, namedBy)
	if !ok {
		return nil
	}
	return f.report.Parse(name, text)
}

// text reads the file that a node names, or reports why it cannot.
func (f *fileSet) text(name string, namedBy *decode.Node) (text string, ok bool) {
	if text, ok := f.read[name]; ok {
		return text, true
	}
	content, err := f.source.read(name)
	f.bytes += len(content)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("there is no such file in the project folder")
	case len(content) > maxFileBytes:
		err = fmt.Errorf("a file may have at most %d MB", maxFileBytes>>20)
	case f.bytes > maxProjectBytes || len(f.read) >= maxFiles:
		err = fmt.Errorf("a project may have at most %d files, and %d MB in all", maxFiles, maxProjectBytes>>20)
		f.report.SetTooLarge()
	case err == nil:
		text, _, err = transform.String(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		namedBy.Refuse("cannot read %s: %v", name, err)
		return "", false
	}
	text = lineEnds.Replace(text)
	if bad := firstNonText(text); bad >= 0 {
		f.report.Add(decode.PositionIn(name, text, bad), "this is not UTF-8 text; save the file as UTF-8")
		namedBy.Excuse()
		return "", false
	}
	f.read[name] = text
	return text, true
}

// localPath returns the path that a node holds, if it lies within the project folder.
func localPath(n *decode.Node) (string, bool) {
	name := path.Clean(strings.ReplaceAll(n.Text, `\`, "/"))
	switch {
	case strings.Contains(name, "{{"):
		n.Refuse("this path cannot hold macros, because the file is stored with the definitions")
	case !fs.ValidPath(name):
		n.Refuse("%s is outside the project folder; give a path within it, "+
			"because the file is stored with the definitions", n.Text)
	}
	return name, !n.Faulty()
}

// included lists the files that an entry of include names.
func (f *fileSet) included(entry *decode.Node) []string {
	pattern, ok := localPath(entry)
	if !ok {
		return nil
	}
	if !isGlob(pattern) {
		return []string{pattern}
	}
	if !doublestar.ValidatePattern(pattern) || strings.Contains(pattern, "{") {
		entry.Refuse("%s is not a valid pattern; use *, **, ? and [...]", entry.Text)
		return nil
	}
	names, err := f.source.glob(pattern)
	if err != nil {
		entry.Refuse("cannot list %s: %v", entry.Text, err)
	}
	// Editors and archivers leave hidden files beside the real ones.
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == MainFile || strings.Count("/"+name, "/.") > strings.Count("/"+pattern, "/.")
	})
	if len(names) == 0 {
		entry.Refuse("no file matches %s", entry.Text)
	}
	slices.Sort(names)
	return names
}
