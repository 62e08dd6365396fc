// Schema writes weir.schema.json, from the types of the definitions and the comments of their fields. To run it:
//
//	go generate ./docs
package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/spec/schema"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
)

func main() {
	written, err := generate("..")
	if err == nil {
		err = os.WriteFile("weir.schema.json", written, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

const module = "github.com/weir-etl/weir/"

// storedFormNote matches what a comment says about the resolved form, which users do not write.
var storedFormNote = regexp.MustCompile(` ?(Never nil once resolved|Once resolved,[^.]*)\.`)

// choicesMark stands in a comment for the setting's choices, so that a list in the code is not written out again.
const choicesMark = "CHOICES"

// generate reads the comments from the source under root, which is the module's folder.
func generate(root string) ([]byte, error) {
	packages := map[string]map[string]string{}
	var faults error
	comment := func(t reflect.Type, field string) string {
		if packages[t.PkgPath()] == nil {
			comments, err := readComments(filepath.Join(root, strings.TrimPrefix(t.PkgPath(), module)))
			packages[t.PkgPath()], faults = comments, errors.Join(faults, err)
		}
		return packages[t.PkgPath()][t.Name()+"."+field]
	}
	project := decode.Describe(reflect.TypeFor[spec.Project]())
	written, err := schema.Write(project, func(s *decode.Setting) (string, string) {
		var name, text string
		if s.Owner != nil {
			name, text = s.Name, storedFormNote.ReplaceAllString(comment(s.Owner, s.Name), "")
		} else {
			// A kind of step or check is described by the first sentence of its type's comment.
			name = s.Type.Name()
			text = strings.TrimSpace(strings.SplitAfter(comment(s.Type, ""), ". ")[0])
		}
		if !strings.HasPrefix(text, name) {
			faults = errors.Join(faults, fmt.Errorf("the setting %s needs a comment that starts with %s", s.Key, name))
		}
		text = strings.ReplaceAll(text, choicesMark, english.WordSeries(s.Choices, "or"))
		description, formHelp, _ := strings.Cut(text, " On a form: ")
		return strings.Replace(description, name, s.Key, 1), formHelp
	})
	return written, errors.Join(faults, err)
}

// readComments gives those of a package's fields by "Type.Field", and those of its types by "Type.".
func readComments(dir string) (map[string]string, error) {
	comments := map[string]string{}
	source, err := build.ImportDir(dir, 0)
	if err != nil {
		return comments, err
	}
	for _, name := range source.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.ParseComments)
		if err != nil {
			return comments, err
		}
		var owner string
		add := func(field string, doc *ast.CommentGroup) {
			if doc != nil {
				comments[owner+"."+field] = strings.Join(strings.Fields(doc.Text()), " ")
			}
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				if node.Tok == token.TYPE {
					owner = node.Specs[0].(*ast.TypeSpec).Name.Name
					add("", node.Doc)
				}
			case *ast.Field:
				if node.Tag != nil && len(node.Names) > 0 {
					add(node.Names[0].Name, node.Doc)
				}
			}
		}
	}
	return comments, nil
}
