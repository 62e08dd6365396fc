package form

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

// Session is the edits that someone has made so far. It is carried from page to page in the form itself.
type Session struct {
	*edits.Draft
	Edits []edits.Edit
	// Focus is the path of what the form shows; Here, that of what the last button was about.
	Focus, Here yamledit.Path

	typed url.Values
	// faults holds why what was typed could not be taken, by the name of its field.
	faults map[string]string
}

// Resume makes the edits again.
func Resume(files spec.Files, made []edits.Edit, focus yamledit.Path) (*Session, error) {
	s := &Session{Draft: edits.Open(files), Focus: focus}
	return s, s.Make(made...)
}

// Make adds edits as they are.
func (s *Session) Make(changes ...edits.Edit) error {
	for _, edit := range changes {
		if err := s.Apply(edit); err != nil {
			return err
		}
		// Each retyping of a file would otherwise add all of it to the form.
		if last := len(s.Edits) - 1; last >= 0 && edit.Op == edits.File && s.Edits[last].Op == edits.File && s.Edits[last].Name == edit.Name {
			s.Edits = s.Edits[:last]
		}
		s.Edits = append(s.Edits, edit)
		for _, path := range []*yamledit.Path{&s.Focus, &s.Here} {
			if edit.Op == edits.Rename && follows(*path, edit.Path) {
				at := min(len(edit.Path), len(*path)) - 1
				*path = slices.Concat((*path)[:at], []string{edit.Name}, (*path)[at+1:])
			}
		}
	}
	return nil
}

// follows reports whether a path changes when the last key of another is renamed.
func follows(path, renamed yamledit.Path) bool {
	// A connection may be written only in an environment.
	return path.Within(renamed) || len(path) == 2 && path[0] == "connections" && len(renamed) == 4 && slices.Equal(renamed[2:], path)
}

// Form returns the form of the focus, with anything that was typed and could not be taken.
func (s *Session) Form() *Field {
	form := Build(s.Draft, s.Focus)
	form.walk(func(f *Field) {
		if fault, ok := s.faults[f.Name]; ok && f.read != nil {
			f.Problems = append(f.Problems, fault)
			f.retype(s.typed)
		}
	})
	if s.Here != nil {
		form.At(s.Here).Here = true
	}
	return form
}

// Take makes the edits that a submitted form asks for, and reports whether all could be made.
func (s *Session) Take(typed url.Values) bool {
	s.typed, s.faults = typed, map[string]string{}
	// Names change last, and the innermost first, so that the paths of the other fields still hold.
	var values, names []*Field
	Build(s.Draft, s.Focus).walk(func(f *Field) {
		if strings.HasPrefix(f.Name, "name ") {
			names = append(names, f)
		} else if f.read != nil {
			values = append(values, f)
		}
	})
	slices.SortStableFunc(names, func(a, b *Field) int { return len(b.path) - len(a.path) })
	for _, f := range append(values, names...) {
		if len(s.faults) > 0 && strings.HasPrefix(f.Name, "name ") && len(f.read(typed)) > 0 {
			s.faults[f.Name] = "this name is taken up once the other problems are put right"
			continue
		}
		for _, edit := range f.read(typed) {
			if err := s.make(edit); err != nil {
				s.faults[f.Name] = err.Error()
				break
			}
		}
	}
	return len(s.faults) == 0
}

// make adds an edit whose path is as a form sees it, with every shorthand written out.
func (s *Session) make(edit edits.Edit) error {
	if edit.Op == repeated {
		return fmt.Errorf("%q is listed twice", edit.Name)
	}
	setting, written := projectSetting(), yamledit.Path{}
	for i, step := range edit.Path {
		v, last := s.Tree().Get(written...), i == len(edit.Path)-1
		var lifted *yamledit.Value
		switch {
		case setting == nil:
		case v.Is(yamledit.Text) && setting.Short == step && edit.Op == edits.Set:
			edit.Path = written
			return s.Make(edit)
		case v.Is(yamledit.Text) && setting.Short != "":
			lifted = yamledit.NewMapping(setting.Short, v)
		case setting.Form == decode.ListForm && (v.Is(yamledit.Mapping) || v.Is(yamledit.Text)) && !last:
			setting = setting.Entry
			continue
		case setting.Form == decode.ListForm && (v.Is(yamledit.Mapping) || v.Is(yamledit.Text)):
			lifted = yamledit.NewList(v)
		}
		if lifted != nil {
			if err := s.Make(edits.Setting(written, lifted)); err != nil {
				return err
			}
		}
		setting, written = setting.Inner(step), written.To(step)
	}
	edit.Path = written
	if edit.Op == edits.Delete && len(written) > 2 {
		// A list or mapping goes with its last entry, where none and empty mean the same.
		outer := written[:len(written)-1]
		if holder := settingAt(outer); holder != nil && holder.Entry != nil && len(s.Tree().Get(outer...).Steps()) == 1 {
			edit.Path = outer
		}
	}
	return s.Make(edit)
}

// Press does what a button of the form asks, to what is at Here. Call it after Take.
func (s *Session) Press(verb string) error {
	path, setting := s.Here, settingAt(s.Here)
	if len(path) == 0 || setting == nil {
		return nil
	}
	form := Build(s.Draft, s.Focus)
	field, outer := form.At(path), path[:len(path)-1]
	switch verb {
	case "open":
		s.Focus, s.Here = Around(path), nil
	case "create":
		return s.make(edits.Setting(path, blank(setting)))
	case "add":
		return s.add(field, setting)
	case "remove":
		s.Here = outer
		return s.make(edits.Edit{Op: edits.Delete, Path: path})
	case "unkind":
		return s.make(edits.Edit{Op: edits.Delete, Path: path.To(field.Kind)})
	case "up", "down":
		place := slices.IndexFunc(form.At(outer).Fields, func(entry *Field) bool { return entry.Name == field.Name })
		place++
		if verb == "up" {
			place -= 2
		}
		if settingAt(outer).Form == decode.ListForm {
			s.Here = outer.To(strconv.Itoa(place))
		}
		return s.make(edits.Edit{Op: edits.Move, Path: path, Place: place})
	}
	return nil
}

// add appends to a list. An entry of a mapping has been added already, by its name.
func (s *Session) add(list *Field, setting *decode.Setting) error {
	if setting.Entry == nil || list.Named {
		return nil
	}
	entry, place := blank(setting.Entry), strconv.Itoa(len(list.Fields))
	if kind := s.typed.Get("add " + list.Name); slices.Contains(setting.Entry.OneOf, kind) {
		entry = yamledit.NewMapping(kind, blank(setting.Entry.Inner(kind)))
		if list.Control == Steps {
			name := yamledit.NewText(kind + "_" + ordinal(place, false))
			entry.Keys, entry.Items = []string{"name", kind}, []*yamledit.Value{name, entry.Items[0]}
		}
	}
	path := s.Here
	if err := s.make(edits.Setting(path, yamledit.NewList(append(slices.Clone(listItems(s.Tree().Get(path...))), entry)...))); err != nil {
		return err
	}
	s.Here = path.To(place)
	if list.Control == Steps {
		s.Focus, s.Here = s.Here, nil
	}
	return nil
}

// listItems reads a list, for which one entry of any kind may stand.
func listItems(v *yamledit.Value) []*yamledit.Value {
	if v.Is(yamledit.Mapping) {
		return []*yamledit.Value{v}
	}
	return items(v)
}

// Create adds a definition to a section of the project, under a name that is free, and makes it the focus.
func (s *Session) Create(section string) error {
	setting := settingAt(yamledit.Path{section, ""})
	if !Editable(yamledit.Path{section, ""}) {
		return fmt.Errorf("a project has no %s", section)
	}
	name := "new_" + noun(projectSetting().Inner(section))
	for n := 2; len(Places(s.Tree(), yamledit.Path{section, name})) > 0; n++ {
		name = fmt.Sprintf("new_%s_%d", noun(projectSetting().Inner(section)), n)
	}
	s.Focus = yamledit.Path{section, name}
	return s.Make(edits.Setting(s.Focus, blank(setting)))
}
