package spec_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

const (
	exampleProject = "name: manual\nconnections: {dw: 'sqlite:w.db', billing: 'postgres://db/billing', inbox: 'file:in'}\n"
	exampleGroup   = exampleProject + "groups:\n  daily:\n"
)

// filesOn gives a page's SQL examples that start with a comment naming their file.
func filesOn(page string) spec.Files {
	files := spec.Files{}
	for _, example := range regexp.MustCompile("(?s)```sql\n(-- (\\S+\\.sql)\n.*?)```").FindAllStringSubmatch(page, -1) {
		files[example[2]] = example[1]
	}
	return files
}

// An example is a whole project, its groups or environments, one group's keys, or a list of steps.
func TestExamplesInTheManual(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readmes, _ := filepath.Glob("../../examples/*/README.md")
	indent := func(text, spaces string) string { return spaces + strings.ReplaceAll(text, "\n", "\n"+spaces) }
	count := 0
	for _, page := range append(append(pages, readmes...), "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range regexp.MustCompile("(?s)```ya?ml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			project := example[1]
			count++
			switch {
			case strings.HasPrefix(project, "- "):
				project = exampleGroup + "    steps:\n" + indent(project, "      ")
			case strings.HasPrefix(project, "schedule:"):
				project = exampleGroup + indent(project, "    ")
			case strings.HasPrefix(project, "groups:"):
				project = exampleProject + project
			case strings.HasPrefix(project, "   environments:"):
				project = exampleGroup + "    steps: [{name: a, shell: a}]" + strings.ReplaceAll("\n"+project, "\n   ", "\n")
			}
			files := filesOn(string(text))
			files[spec.MainFile] = project
			if _, err := spec.Parse(files, ""); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
	if count < len(pages) {
		t.Errorf("found only %d examples", count)
	}
}
