// Package structure_test holds the source to the rules of docs/architecture.md that no compiler or linter checks.
package structure_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/weir-etl/weir/"

// forbiddenImports gives, for some packages, those that they must not depend on, even through others.
var forbiddenImports = []struct{ from, to string }{
	{`^shared/(steps|warehouse|formats|files|rows|spec|jobs)\b`, `^shared/(engine|api|console|store)\b`},
	{`^shared/engine\b`, `^shared/(steps|warehouse|formats|files|api|console|advice/commands)\b`},
	{`^shared/engine\b`, `^(database/sql$|github.com/aws/)`},
	{`^shared/(warehouse|formats|files|spec)\b`, `^shared/steps\b`},
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"shared/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Split(strings.ReplaceAll(strings.TrimSpace(string(listing)), module, ""), "\n")
	for _, rule := range forbiddenImports {
		from, to := regexp.MustCompile(rule.from), regexp.MustCompile(rule.to)
		bound := 0
		for _, line := range packages {
			paths := strings.Fields(line)
			if !from.MatchString(paths[0]) {
				continue
			}
			bound++
			for _, dependency := range paths[1:] {
				if to.MatchString(dependency) {
					t.Errorf("%s depends on %s", paths[0], dependency)
				}
			}
		}
		if bound == 0 {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}
