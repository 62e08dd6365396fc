package console

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestAdviceIsWordedForAPage(t *testing.T) {
	for message, want := range map[string]string{
		"there is no run a/1: weir status lists the runs":                            "There is no run a/1.",
		"a/1/b is running: stop it first, with weir stop a/1/b":                      "a/1/b is running: stop it first.",
		"to finish it: weir rollback a/1/b. To give it up: weir stop a/1":            "To finish it, roll back a/1/b. To give it up, stop a/1.",
		"to redo the later cycles too: weir rerun a/1/b --through 3":                 "To redo the later cycles too, rerun a/1/b through 3.",
		"to load it again: weir rerun a/1/b --file b.csv --through 3":                "To load it again, rerun a/1/b with b.csv through 3.",
		"the parameter n has no default, so give it with --param n=VALUE\nand more.": "The parameter n has no default, so fill it in\nand more.",
	} {
		if got := sentence(message); got != want {
			t.Errorf("%q became %q", message, got)
		}
	}
}

// This reads the messages from the source, so that a new one cannot be overlooked.
func TestNoMessageThatReachesAPageQuotesACommand(t *testing.T) {
	forCommandsOnly := []string{"adopt.go", "alert.go", "apply.go", "pull.go", "unseen.go"}
	command, verb := regexp.MustCompile(`weir [a-z]| --[a-z]`), regexp.MustCompile(`%(\[\d\])?[a-z]`)
	hasNoButton := regexp.MustCompile(`weir (worker|apply|adopt)`)
	names := []string{"../spec/runtime.go"}
	for _, pattern := range []string{"../engine/*.go", "../steps/load/*.go", "../steps/load/*/*.go", "../steps/audit/*.go"} {
		found, _ := filepath.Glob(pattern)
		names = append(names, found...)
	}
	seen := 0
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || slices.Contains(forCommandsOnly, filepath.Base(name)) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		must(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.Field:
				return false
			case *ast.CallExpr:
				method, ok := node.Fun.(*ast.SelectorExpr)
				return !ok || method.Sel.Name != "alert"
			case *ast.BasicLit:
				text, _ := strconv.Unquote(node.Value)
				if text = verb.ReplaceAllString(text, "x") + "x"; command.MatchString(text) && !hasNoButton.MatchString(text) {
					seen++
					if command.MatchString(plain(text)) {
						t.Errorf("%s: add this to advice.go: %s", name, node.Value)
					}
				}
			}
			return true
		})
	}
	if seen == 0 {
		t.Error("no message was found")
	}
}
