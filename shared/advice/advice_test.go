package advice_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/advice"
)

func TestActionsSurviveWrapping(t *testing.T) {
	stop, note := advice.Stop("g/1"), advice.AddNote()
	joined := errors.Join(advice.Sprintf("first %s", stop).Err(), errors.New("plain"), advice.Sprintf("%s", note).Err())
	got := advice.Sprintf("refused: %s", fmt.Errorf("because %w", joined))
	want := advice.Message{
		Text: "refused: because first stop g/1\nplain\nadd a note", Next: []advice.Action{stop, note},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestPartsTellARunFromItsStep(t *testing.T) {
	run, step := advice.Rerun("g/1", advice.RerunOptions{}), advice.Rerun("g/1/s", advice.RerunOptions{})
	actions := []advice.Action{run, advice.Stop("g/2"), {}, step}
	const text = "Either rerun g/1/s, or rerun g/1, or rerun g/1/s"
	want := []advice.Part{
		{Text: "Either "}, {step.Text, &step}, {Text: ", or "}, {run.Text, &run}, {Text: ", or "}, {step.Text, &step},
	}
	if got := (advice.Message{Text: text, Next: actions}).Parts(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if got := advice.Named(text, actions); !reflect.DeepEqual(got, []advice.Action{step, run}) {
		t.Errorf("the text names %v", got)
	}
}

// This reads the source, so that a new message cannot be overlooked.
func TestOnlyFrontEndsWordCommands(t *testing.T) {
	frontEnds := []string{"../advice/commands", "../api", "../console"}
	// These are arguments of bash and dbt, the heading of a file that weir pull writes, and the form of weir verify's key.
	noAdvice := regexp.MustCompile(`^--posix$|^--target-path$|^# weir pull format|as weir key prints$`)
	command := regexp.MustCompile(`(^|[^\w./-])weir [a-z]|(^|[\s(])--[a-z]`)
	files := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		switch path = filepath.ToSlash(path); {
		case err != nil:
			return err
		case slices.Contains(frontEnds, path):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "test/"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files++
		for node := range ast.Preorder(file) {
			literal, ok := node.(*ast.BasicLit)
			if !ok || literal.Kind != token.STRING {
				continue
			}
			text, _ := strconv.Unquote(literal.Value)
			if command.MatchString(text) && !noAdvice.MatchString(text) {
				t.Errorf("%s words a command or a flag, where it should name an advice.Action: %s", path, literal.Value)
			}
		}
		return nil
	})
	if err != nil || files < 100 {
		t.Errorf("%d files were read: %v", files, err)
	}
}
