package form

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/yamledit"
)

// submitted is what a browser sends for a form in which nothing was touched.
func submitted(form *Field) url.Values {
	typed := url.Values{}
	form.walk(func(f *Field) {
		switch f.Control {
		case Line, Area, Select:
			typed.Add(f.Name, strings.ReplaceAll(f.Value, "\n", "\r\n"))
		case Ticks:
			typed.Add(f.Name, "")
			for _, option := range f.Options {
				if option.Chosen {
					typed.Add(f.Name, option.Value)
				}
			}
		}
		for _, row := range f.Rows {
			typed.Add("key "+f.Name, row.Key)
			typed.Add(f.Name, row.Value)
		}
	})
	return typed
}

func TestAFormThatIsNotTouchedChangesNothing(t *testing.T) {
	examples, _ := filepath.Glob("../../../examples/*/weir.yaml")
	forms := 0
	for _, example := range examples {
		files, err := spec.ReadFolder(filepath.Dir(example), "")
		if err != nil {
			t.Fatal(err)
		}
		s, _ := Resume(files, nil, nil)
		paths := []yamledit.Path{nil}
		for _, section := range []string{"connections", "checks", "tasks", "groups"} {
			for _, name := range s.Tree().Get(section).Steps() {
				paths = append(paths, yamledit.Path{section, name})
				for _, place := range s.Tree().Get(section, name, "steps").Steps() {
					paths = append(paths, yamledit.Path{section, name, "steps", place})
				}
			}
		}
		for _, s.Focus = range paths {
			forms++
			if !s.Take(submitted(s.Form())) || len(s.Edits) > 0 {
				t.Fatalf("%s at %v: %+v", example, s.Focus, s.Edits)
			}
		}
	}
	if forms < 20 {
		t.Errorf("tried only %d forms", forms)
	}
}

// Whatever keys a step comes to have, each is either a field or a button that adds it.
func TestEveryKeyOfAStepIsOnItsForm(t *testing.T) {
	step := yamledit.Path{"groups", "g", "steps", "0"}
	var visit func(s *Session, setting *decode.Setting, path yamledit.Path)
	visit = func(s *Session, setting *decode.Setting, path yamledit.Path) {
		for _, inner := range setting.Fields {
			if inner.Key == "with" {
				continue
			}
			s, _ := Resume(s.Files(), nil, step)
			at := path.To(inner.Key)
			if hasKinds(setting) && slices.Contains(setting.OneOf, inner.Key) {
				s.Take(url.Values{"kind " + Name(path): {inner.Key}})
			} else if is[spec.Step](inner, "checks") {
				s.Take(url.Values{"kind " + Name(path): {"load"}})
			}
			f := s.Form().At(at)
			s.Here = at
			if f.Name != Name(at) || f.Help == "" {
				t.Errorf("%s has no field with help", Name(at))
				continue
			}
			var err error
			switch f.Control {
			case Absent:
				err = s.Press("create")
			case Entries:
				s.Take(url.Values{"new " + f.Name: {"0"}})
				err, inner, at = s.Press("add"), inner.Entry, at.To("0")
			}
			if err != nil {
				t.Errorf("%s: %v", Name(at), err)
			}
			visit(s, inner, at)
		}
	}
	s, _ := Resume(spec.Files{spec.MainFile: "name: p\ngroups:\n  g:\n    steps:\n      - name: a\n"}, nil, step)
	visit(s, settingAt(step), step)
}

func TestOnlyWhatLoadsIsOfferedChecks(t *testing.T) {
	const head = "name: p\ntasks: {copy: {load: {}}, mend: {sql: {}}}\ngroups:\n  g:\n    steps:\n      - "
	step := PathOf("/groups/g/steps/0")
	for written, want := range map[string]bool{
		"load: {}": true, "match: {}": true, "task: copy": true, "task: mend": false, "shell: x": false, "audit: {}": false,
		// What should not be there can still be taken away.
		"{shell: x, checks: [unique: [id]]}": true,
	} {
		s, _ := Resume(spec.Files{spec.MainFile: head + written}, nil, step)
		if offered := s.Form().At(step.To("checks")).Control == Entries; offered != want {
			t.Errorf("%s: offered is %v", written, offered)
		}
	}
}

func TestTypingAndPressing(t *testing.T) {
	const head, step = "name: p\ngroups:\n  g:\n    steps:\n      - ", "/groups/g/steps/0"
	for _, c := range []struct {
		before       string
		typed        url.Values
		press, after string
	}{
		{"{name: a, x-mine: 1, shell: one}", url.Values{"/shell/run": {"a: b}, {c"}}, "", `{name: a, x-mine: 1, shell: "a: b}, {c"}`},
		{"{name: a, shell: one}", url.Values{"/shell/undo": {"two"}}, "", "{name: a, shell: {run: one, undo: two}}"},
		{"{name: a, retries: 1, needs: b}", url.Values{"/retries": {""}, "/needs": {"", atOnce}}, "", "{name: a, needs: []}"},
		{"{tags: {a: 1, b: 2, c: 3}}", url.Values{"key /tags": {"z", "", "c", "d"}, "/tags": {"1", "2", "4", "5"}}, "", "{tags: {z: 1, c: 4, d: 5}}"},
		{"{call: {args: [1, null, '']}}", url.Values{"/call/args": {"", "", "", "null"}}, "", "{call: {args: [null, '', null]}}"},
		{"{load: {columns: {a: int, b: int}}}", url.Values{"name /load/columns/b": {"c"}, "/load/columns/b/required": {"true"}}, "up /load/columns/b",
			"{load: {columns: {c: {type: int, required: true}, a: int}}}"},
		{"{notify: {to: {sns: x}}}", url.Values{"/notify/to/0/sns": {"y"}}, "add /notify/to", "{notify: {to: [{sns: y}, {}]}}"},
		{"{notify: {message: m, to: {sns: x}}}", nil, "remove /notify/to/0", "{notify: {message: m}}"},
	} {
		s, _ := Resume(spec.Files{spec.MainFile: head + c.before}, nil, PathOf(step))
		typed := submitted(s.Form())
		for name, values := range c.typed {
			typed[strings.Replace(name, "/", step+"/", 1)] = values
		}
		verb, target, _ := strings.Cut(c.press, " ")
		s.Here = PathOf(step + target)
		taken, err := s.Take(typed), s.Press(verb)
		if got := strings.TrimPrefix(s.Files()[spec.MainFile], head); !taken || err != nil || got != c.after {
			t.Errorf("%s became %s (%v, %v), want %s", c.before, got, s.faults, err, c.after)
		}
	}
}

func TestWhatCannotBeTakenIsShownAgain(t *testing.T) {
	s, _ := Resume(spec.Files{spec.MainFile: "name: p\ngroups: {g: {tags: {a: 1}}, h: {}}"}, nil, PathOf("/groups/g"))
	typed := submitted(s.Form())
	typed["key /groups/g/tags"], typed["/groups/g/tags"], typed["name /groups/g"] = []string{"a", "a"}, []string{"1", "2"}, []string{"h"}
	taken, form := s.Take(typed), s.Form()
	tags := form.At(PathOf("/groups/g/tags"))
	if taken || form.Fields[0].Value != "h" || tags.Rows[1] != (Row{Key: "a", Value: "2"}) || !slices.Equal(tags.Problems, []string{`"a" is listed twice`}) {
		t.Errorf("got %+v and %+v", form.Fields[0], tags)
	}
}
