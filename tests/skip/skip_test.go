package skip_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-etl/weir/tests/skip"
)

// spy notes how a test would have ended.
type spy struct {
	testing.TB
	ending string
}

func (s *spy) Name() string          { return "TestCase" }
func (s *spy) Skip(...any)           { s.end("skipped") }
func (s *spy) Skipf(string, ...any)  { s.end("skipped") }
func (s *spy) Fatalf(string, ...any) { s.end("failed") }

func (s *spy) end(how string) {
	s.ending = how
	runtime.Goexit()
}

func TestCIFailsWhatIsMissingAndReportsTheRest(t *testing.T) {
	mysql := func(t testing.TB) { skip.Missing(t, "MySQL", "get it") }
	oracle := func(t testing.TB) { skip.Missing(t, "Oracle", "get it") }
	disks := func(t testing.TB) { skip.MissingInPart(t, "disks", "be root") }
	feature := func(t testing.TB) { skip.Inapplicable(t, "no such feature") }
	for _, c := range []struct {
		strict string
		test   func(testing.TB)
		want   string
	}{
		{"", mysql, "skipped; missing MySQL: get it\n"},
		{"1", mysql, "failed; "},
		{"1", oracle, "skipped; missing Oracle: get it\n"},
		{"", disks, "went on; missing disks: be root\n"},
		{"1", disks, "failed; "},
		{"1", feature, "skipped; inapplicable TestCase: no such feature\n"},
	} {
		report := filepath.Join(t.TempDir(), "skips")
		t.Setenv("WEIR_TEST_SKIPS", report)
		t.Setenv("WEIR_TEST_STRICT", c.strict)
		test := &spy{TB: t, ending: "went on"}
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			c.test(test)
		}()
		<-ended
		reported, _ := os.ReadFile(report) // There is no file if nothing was reported.
		if got := fmt.Sprintf("%s; %s", test.ending, reported); got != c.want {
			t.Errorf("with WEIR_TEST_STRICT=%s: got %q, want %q", c.strict, got, c.want)
		}
	}
}

// sources lists the files below a folder of the repository that have an extension, other than this package's.
func sources(t *testing.T, folder, extension string) (paths []string) {
	root := filepath.Join("..", "..", folder)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || path == filepath.Join("..", "..", "tests", "skip")):
			return fs.SkipDir
		case filepath.Ext(path) == extension:
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d %s files in %s: %v", len(paths), extension, root, err)
	}
	return paths
}

// A linter would miss a call on a type that embeds testing.T, as many harnesses here do.
func TestNoGoTestSkipsByItself(t *testing.T) {
	files := token.NewFileSet()
	for _, path := range sources(t, ".", ".go") {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && skipsATest(call) {
				t.Errorf("%s: use the package tests/skip, not %s", files.Position(call.Pos()),
					types.ExprString(call.Fun))
			}
		}
	}
}

var contextArgument = regexp.MustCompile(`(?i)(ctx|context\(\))$`)

func skipsATest(call *ast.CallExpr) bool {
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	// Weir has an operation named Skip too, which takes a context.
	if len(call.Args) > 0 && contextArgument.MatchString(types.ExprString(call.Args[0])) {
		return false
	}
	name := method.Sel.Name
	return name == "Skip" || name == "Skipf" || name == "SkipNow" || types.ExprString(method) == "testing.Short"
}

// scriptLine splits a line of a scenario into its conditions and its command.
var scriptLine = regexp.MustCompile(`(?m)^[ \t]*((?:\[\S+\][ \t]+)*)(\S+).*`)

// A scenario may depend on which runtime it is on, since CI runs them all. It may not depend on what the machine has:
// the Go test that starts it asks for that.
func TestNoScenarioSkipsByItself(t *testing.T) {
	for _, path := range sources(t, "tests", ".txtar") {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range scriptLine.FindAllStringSubmatch(string(archive.Comment), -1) {
			conditions, command := strings.Fields(line[1]), line[2]
			asksTheMachine := slices.ContainsFunc(conditions, func(condition string) bool {
				name := strings.Trim(condition, "[!]")
				return name != "remote" && name != "ticking"
			})
			if asksTheMachine || command == "skip" || command == "stop" && len(conditions) == 0 {
				t.Errorf("%s: %q leaves something out without reporting it", path, line[0])
			}
		}
	}
}
