package steps_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
)

// TestNoStepAsksWhichDatabaseItIsOn keeps what differs between databases in warehouse.Dialect, where a new one must
// supply it.
func TestNoStepAsksWhichDatabaseItIsOn(t *testing.T) {
	positions := token.NewFileSet()
	read := 0
	for _, root := range []string{".", "../calendar"} {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || isForTests(path) {
				return err
			}
			file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			read++
			for node := range ast.Preorder(file) {
				if asksForEngine(node) {
					t.Errorf("%s: put what differs between databases in the dialect", positions.Position(node.Pos()))
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if read == 0 {
		t.Error("no source was read")
	}
}

func TestEachWayOfAskingIsFound(t *testing.T) {
	for source, want := range map[string]bool{
		`sqltext.MySQL`: true, `"mariadb"`: true, `"shared/warehouse/oracle"`: true, `d.Engine != other`: true,
		`forms[d.Engine]`: true, `func() { switch d.Engine {} }`: true,
		`sqltext.Query(text, d.Engine)`: false, `"the postgres server"`: false,
	} {
		expression, err := parser.ParseExpr(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.ContainsFunc(slices.Collect(ast.Preorder(expression)), asksForEngine); got != want {
			t.Errorf("%s gave %t", source, got)
		}
	}
}

func isForTests(path string) bool {
	return strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "stepstest")
}

// asksForEngine is true of an engine's constant, name or package, and of a choice that goes by a dialect's Engine.
func asksForEngine(node ast.Node) bool {
	isEngine := func(e ast.Expr) bool {
		selector, ok := e.(*ast.SelectorExpr)
		return ok && selector.Sel.Name == "Engine"
	}
	switch node := node.(type) {
	case *ast.SelectorExpr:
		return slices.Contains(sqltext.EngineNames(), strings.ToLower(node.Sel.Name))
	case *ast.BasicLit:
		text := strings.Trim(node.Value, "\"`")
		if _, pkg, ok := strings.Cut(text, "shared/warehouse/"); ok {
			text = pkg
		}
		return sqltext.EngineOf(strings.ToLower(text)) != ""
	case *ast.BinaryExpr:
		return isEngine(node.X) || isEngine(node.Y)
	case *ast.IndexExpr:
		return isEngine(node.Index)
	case *ast.SwitchStmt:
		return isEngine(node.Tag)
	}
	return false
}
