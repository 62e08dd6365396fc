package structure_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// hidesAssignment tells whether an if statement starts by assigning a value that its condition does not look at.
func hidesAssignment(statement *ast.IfStmt) bool {
	assignment, ok := statement.Init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	// The condition of an else-if counts too.
	looksAt := map[string]bool{}
	for branch := statement; branch != nil; branch, _ = branch.Else.(*ast.IfStmt) {
		for node := range ast.Preorder(branch.Cond) {
			if expression, ok := node.(ast.Expr); ok {
				looksAt[types.ExprString(expression)] = true
			}
		}
	}
	tested := func(target ast.Expr) bool {
		// To set a field and then ask the whole value a question is to test that field.
		field, isField := target.(*ast.SelectorExpr)
		return looksAt[types.ExprString(target)] || isField && looksAt[types.ExprString(field.X)]
	}
	// One call may give several results, of which the condition tests only one.
	if len(assignment.Rhs) == 1 {
		return !slices.ContainsFunc(assignment.Lhs, tested)
	}
	return slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool { return !tested(target) })
}

func TestHiddenAssignmentsAreRecognised(t *testing.T) {
	for text, want := range map[string]bool{
		"if err := f(); err != nil {}":               false,
		"if v, ok := m[k]; ok {}":                    false,
		"if n := f(); a {} else if n > 0 {}":         false,
		"if count++; count > 1 {}":                   false,
		"if total = 0; err != nil {}":                true,
		"if seen, err = true, f(); err != nil {}":    true,
		"if a.done = true; len(b.waiting) == 0 {}":   true,
		"if names = append(names, n); name == n {} ": true,
	} {
		function, err := parser.ParseExpr("func() {" + text + "}")
		if err != nil {
			t.Fatal(err)
		}
		if got := hidesAssignment(function.(*ast.FuncLit).Body.List[0].(*ast.IfStmt)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestNoIfHidesAnAssignment(t *testing.T) {
	const root = "../.."
	files := token.NewFileSet()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "cdk.out") {
			return fs.SkipDir
		}
		if filepath.Ext(path) != ".go" {
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if statement, ok := node.(*ast.IfStmt); ok && hidesAssignment(statement) {
				t.Errorf("%s: put this assignment on a line of its own", files.Position(node.Pos()))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
