package spec_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize/english"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/spec"
)

var update = flag.Bool("update", false, "write the expected problems again")

// problemCase is an archive of a project's files, whose comment is the problems that it has.
type problemCase struct {
	path    string
	archive *txtar.Archive
	files   spec.Files
}

func problemCases(t testing.TB) (cases []problemCase) {
	paths, _ := filepath.Glob("testdata/problems/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files := spec.Files{}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		cases = append(cases, problemCase{path, archive, files})
	}
	return cases
}

// describe puts stand-ins for the lists of formats and of kinds of step, so that a new one changes no file of expected
// problems.
func describe(err error) string {
	laterFormats := english.WordSeries(catalog.ExportNames()[2:], "or")
	var kinds []string
	for _, kind := range new(spec.Action).Members() {
		kinds = append(kinds, kind.Key)
	}
	standIns := strings.NewReplacer("csv, tsv, "+laterFormats, "csv, tsv, …", strings.Join(kinds, ", "), "KINDS")
	return standIns.Replace(fmt.Sprintln(err))
}

func TestProblems(t *testing.T) {
	for _, c := range problemCases(t) {
		_, err := spec.Parse(c.files, "")
		got := describe(err)
		if *update {
			c.archive.Comment = []byte(got)
			equal(t, "writing", os.WriteFile(c.path, txtar.Format(c.archive), 0o644), nil)
		}
		equal(t, c.path, got, string(c.archive.Comment))
		_, _, err = spec.ParseFolder(writeFolder(t, c.files), "")
		equal(t, c.path+" on disk", describe(err), got)
	}
}

func TestSlipsOfYAML(t *testing.T) {
	const step = "name: p\ngroups:\n  g:\n    steps:\n      - name: s\n        "
	for text, want := range map[string]string{
		"":                                                   "1:1: the file is empty",
		"name: p\ngroups:\n\tg: {}":                          "3:1: .*indent with spaces",
		"name: p\ngroups:\n\u00a0\u00a0g: {}":                "3:1: .*non-breaking",
		"name:\u00a0p\ngroups: {}":                           "1:1: .*non-breaking",
		"name:p\ngroups: {}":                                 "1:1: .*a space after a key",
		"```yaml\nname: p\n```":                              "1:1: .*Markdown",
		"name: caf\xe9":                                      "1:10: this is not UTF-8",
		"name: p\n# \x1b\n":                                  "2:3: .*control characters",
		"name: p\n---\nname: q":                              "3:1: a second YAML document",
		"name: p\ntimezone:UTC\ngroups: {}":                  "2:1: .*a space after a key",
		"name: p\ngroups:\n  a: 1\n b: 2":                    "4:2: .*check the indentation",
		"name: 'p\ngroups: {}\n":                             ".*starts on line 1",
		"name: p\nconnections: {dw: ${env:DW}}":              "2:20: .*quote a value",
		"name: p\nconnections: {dw: ${env:DW} }\ngroups: {}": "2:20: .*quote a value",
		step + "shell: {{params.x}}":                         "6:16: quote a value that starts with {{",
		step + "shell: {{cycle}}.sh":                         "6:.*quote a value that starts with a macro",
		step + "load: {from: {file: in/{{date}}.csv}}":       "6:.*holds a macro",
		step + "shell: echo note: done":                      `6:25: .*quote a value that holds ": "`,
		step + `shell: "$HOME/bin/x" now`:                    "6:.*must end with it",
		step + `shell: "grep \d x"`:                          "6:.*single quotes",
		step + "shell: ! grep x y":                           `6:16: .*starts with "!"`,
		step + "shell: [ -f x ]":                             "6:16: .*quote text that starts with",
		step + "shell: {run: echo a, b}":                     "6:30: .*splits at a comma",
		step + "shell:":                                      "6:15: shell has no value",
		"name: p\ngroups:\n  g:\n    schedule: */5 * * * *":  `4:.*starts with \*`,
	} {
		_, err := spec.Parse(spec.Files{"weir.yaml": text}, "")
		if !regexp.MustCompile("^weir.yaml:" + want + ".*$").MatchString(fmt.Sprint(err)) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}
