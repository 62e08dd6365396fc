package form

import (
	"cmp"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/yamledit"
)

type builder struct {
	tree  *yamledit.Value
	files spec.Files
}

// Build returns the form of what is at a path: a connection, task, check, group or step, or with no path the project.
func Build(draft *edits.Draft, path yamledit.Path) *Field {
	b := builder{draft.Tree(), draft.Files()}
	if len(path) == 2 && path[0] == "connections" {
		return b.connection(path[1])
	}
	f := b.section(settingAt(path), path, b.tree.Get(path...))
	if len(path) == 2 {
		f.Fields = slices.Insert(f.Fields, 0, nameField(path))
	}
	return f
}

// hasKinds tells the objects that are one of many things, from those that have two or three ways to say one thing.
func hasKinds(s *decode.Setting) bool { return len(s.OneOf) > 4 }

func kindsOf(s *decode.Setting) (kinds []Option) {
	if hasKinds(s) {
		for _, key := range s.OneOf {
			kinds = append(kinds, Option{Value: key, Label: label(key) + ": " + gist(description(s.Inner(key)))})
		}
	}
	return kinds
}

func gist(help string) string {
	first, _, _ := strings.Cut(help, ". ")
	return strings.ToLower(first[:min(1, len(first))]) + strings.TrimSuffix(first[min(1, len(first)):], ".")
}

func kindOf(s *decode.Setting, v *yamledit.Value) string {
	if i := slices.IndexFunc(s.OneOf, func(key string) bool { return v.Get(key) != nil }); i >= 0 && hasKinds(s) {
		return s.OneOf[i]
	}
	return ""
}

func (b builder) section(s *decode.Setting, path yamledit.Path, v *yamledit.Value) *Field {
	if v.Is(yamledit.Text) && s.Short != "" {
		v = yamledit.NewMapping(s.Short, v)
	}
	f := &Field{Control: Section, Name: Name(path), path: path, Kind: kindOf(s, v)}
	if f.Kind == "" && hasKinds(s) {
		f.Kinds = kindsOf(s)
		f.read = func(typed url.Values) []edits.Edit {
			if kind := typed.Get("kind " + f.Name); slices.Contains(s.OneOf, kind) {
				return []edits.Edit{edits.Setting(path.To(kind), blank(s.Inner(kind)))}
			}
			return nil
		}
	}
	var kind []*Field
	for _, inner := range s.Fields {
		value, alternative := v.Get(inner.Key), slices.Contains(s.OneOf, inner.Key)
		switch {
		case hasHint(inner, "page"), alternative && hasKinds(s) && value == nil:
		case inner.Key == f.Kind:
			kind = slices.Insert(kind, 0, b.field(inner, path.To(inner.Key), value, true))
		case is[spec.Step](inner, "checks"):
			if value != nil || b.fillsTable(v) {
				kind = append(kind, b.field(inner, path.To(inner.Key), value, false))
			}
		case inner.Key == "with":
			if with := b.arguments(s, path, v); len(with.Fields) > 0 {
				kind = append(kind, with)
			}
		case value != nil || inner.Required || alternative || isCommon(inner):
			f.Fields = append(f.Fields, b.field(inner, path.To(inner.Key), value, inner.Required))
			if name := value.String(); name != "" && hasHint(inner, "script") {
				f.Fields = append(f.Fields, b.script(name))
			}
		default:
			f.More = append(f.More, b.field(inner, path.To(inner.Key), value, false))
		}
	}
	// What a check tests is the first thing about it, while a step starts with its name.
	if s.Type == reflect.TypeFor[spec.Check]() {
		f.Fields = append(kind, f.Fields...)
	} else {
		f.Fields = append(f.Fields, kind...)
	}
	slices.SortStableFunc(f.Fields, func(a, b *Field) int { return bulk(a, s) - bulk(b, s) })
	slices.SortStableFunc(f.More, func(a, b *Field) int { return bulk(a, s) - bulk(b, s) })
	return f
}

// fillsTable tells whether a step does so, by itself or by its task. Only such a step has checks of its own.
func (b builder) fillsTable(step *yamledit.Value) bool {
	if task := step.Get("task"); task != nil {
		step = b.tree.Get("tasks", task.String())
	}
	return slices.ContainsFunc(step.Steps(), isFillingKind)
}

func isFillingKind(key string) bool { return spec.Kind(key).Traits().Fills != nil }

// bulk puts the small fields together, before those that take a whole row. What starts with a section, such as a
// load with its source, keeps its own order.
func bulk(f *Field, owner *decode.Setting) int {
	switch {
	case hasHint(owner.Fields[0], "inorder") || owner.Fields[0].Form == decode.ObjectForm:
		return 0
	case len(f.path) > 0 && f.path[len(f.path)-1] == "connection":
		return -1
	case f.Control == Entries && owner.Type == reflect.TypeFor[spec.Group]():
		return 3
	case f.Holds() || f.Control == Absent:
		return 2
	case f.Code || f.Control == Area || f.Control == Ticks || f.Control == Pairs:
		return 1
	}
	return 0
}

// field makes any setting's field. A needed one cannot be taken away.
func (b builder) field(s *decode.Setting, path yamledit.Path, v *yamledit.Value, needed bool) (f *Field) {
	switch {
	case s.Form == decode.ObjectForm && v == nil && !needed:
		f = &Field{Control: Absent}
	case s.Form == decode.ObjectForm:
		f = b.section(s, path, v)
		f.Removable = !needed
	case is[spec.Step](s, "needs") || is[spec.Group](s, "needs"):
		f = b.needs(path, v)
	case isSingle(s) || s.Form == decode.MappingForm && s.Single && !v.Is(yamledit.Mapping):
		f = b.single(s, path, v, needed)
	case s.Form == decode.MappingForm && v.Is(yamledit.List):
		f = rows(path, v, false, false, needed)
	case !isSingle(s.Entry) || s.Entry.Form == decode.SwitchForm:
		f = b.entries(s, path, v)
	case s.Form == decode.ListForm:
		f = rows(path, v, s.Entry.Nullable, hasHint(s, "bare"), needed)
	default:
		f = pairs(path, v, s.Entry.Nullable, needed)
	}
	f.Name, f.path = Name(path), path
	f.Label, f.Help = label(s.Key), help(s)
	f.Required = needed
	f.Code = isCode(s)
	f.Suggest = b.suggestions(s, path)
	return f
}

func (b builder) entries(s *decode.Setting, path yamledit.Path, v *yamledit.Value) *Field {
	f := &Field{Control: Entries, Noun: noun(s), Named: s.Form == decode.MappingForm, Kinds: kindsOf(s.Entry)}
	if !f.Named && v != nil && v.Kind != yamledit.List && v.Kind != yamledit.Null {
		v = yamledit.NewList(v)
	}
	if is[spec.Group](s, "steps") {
		f.Control = Steps
	}
	for i, step := range v.Steps() {
		var entry *Field
		at := path.To(step)
		switch {
		case f.Control == Steps:
			entry = stepSummary(s.Entry, v.Items[i], i)
		case s.Entry.Form == decode.ObjectForm:
			entry = b.section(s.Entry, at, v.Items[i])
		default:
			entry = &Field{Control: Section, Fields: []*Field{b.field(s.Entry, at, v.Items[i], true)}}
			entry.Fields[0].Label = "Values"
		}
		entry.path, entry.Name, entry.Removable = path.To(step), Name(path.To(step)), true
		entry.Noun = f.Noun + " " + cmp.Or(entry.Label, ordinal(step, f.Named))
		if f.Named {
			entry.Fields = slices.Insert(entry.Fields, 0, nameField(entry.path))
			entry.Fields[0].Suggest = b.suggestions(s, path)
		}
		entry.Up, entry.Down = i > 0, i < len(v.Items)-1
		f.Fields = append(f.Fields, entry)
	}
	if f.Named {
		f.read = func(typed url.Values) []edits.Edit {
			name := strings.TrimSpace(typed.Get("new " + Name(path)))
			if name == "" || v.Get(name) != nil {
				return nil
			}
			return []edits.Edit{edits.Setting(path.To(name), blank(s.Entry))}
		}
	}
	return f
}

// ordinal names an entry for people, who count from 1.
func ordinal(step string, named bool) string {
	if place, err := strconv.Atoi(step); err == nil && !named {
		return strconv.Itoa(place + 1)
	}
	return step
}

func stepSummary(s *decode.Setting, step *yamledit.Value, place int) *Field {
	f := &Field{
		Label: cmp.Or(step.Get("name").String(), "(no name)"), Kind: kindOf(s, step), Value: step.Get("layer").String(),
	}
	switch needs := step.Get("needs"); {
	case needs == nil && place > 0:
		f.Help = "after the step above"
	case len(Texts(needs)) > 0:
		f.Help = "after " + strings.Join(Texts(needs), ", ")
	default:
		f.Help = "starts at once"
	}
	if checks := len(items(step.Get("checks"))); checks > 0 {
		f.Help += " · " + steps.Count(int64(checks), "check") + ", in " + f.Label + ".checks"
	}
	return f
}

// arguments has a field for each parameter of the task, group or check that is used.
func (b builder) arguments(s *decode.Setting, path yamledit.Path, v *yamledit.Value) *Field {
	kind, with := kindOf(s, v), path.To("with")
	f := &Field{Control: Section, Name: Name(with), path: with, Label: label("with")}
	declared := b.tree.Get(kind+"s", v.Get(kind).String(), "params")
	names := slices.Clone(declared.Steps())
	for _, name := range v.Get("with").Steps() {
		if declared.Get(name) == nil {
			names = append(names, name)
		}
	}
	for _, name := range names {
		field, param := b.field(&decode.Setting{}, with.To(name), v.Get("with", name), false), declared.Get(name)
		field.Label, field.Help = name, "There is no such parameter: clear it."
		if param != nil {
			field.Help = "Its type is " + cmp.Or(param.Get("type").String(), param.Text) + "."
			field.Required = param.Get("default") == nil
		}
		if fallback := param.Get("default"); fallback != nil {
			field.Help += " Default: " + fallback.Text + "."
		}
		f.Fields = append(f.Fields, field)
	}
	return f
}

// blank is a setting's value when it has just been added.
func blank(s *decode.Setting) *yamledit.Value {
	switch {
	case s.Short == "type":
		return yamledit.NewText("text")
	case s.Type == reflect.TypeFor[spec.Group]():
		return yamledit.NewMapping("cycle", yamledit.NewText("day"))
	case s.Form == decode.ObjectForm || s.Form == decode.MappingForm:
		return &yamledit.Value{Kind: yamledit.Mapping}
	case s.Form == decode.ListForm:
		return yamledit.NewList()
	}
	return yamledit.NewText("")
}

// Texts reads a list, for which a single value may stand.
func Texts(v *yamledit.Value) (all []string) {
	for _, item := range items(v) {
		all = append(all, item.Text)
	}
	return all
}

func items(v *yamledit.Value) []*yamledit.Value {
	switch {
	case v == nil:
		return nil
	case v.Kind == yamledit.Text:
		return []*yamledit.Value{v}
	}
	return v.Items
}

// KindAt tells the kind of a task or check that is written at a path.
func KindAt(path yamledit.Path, v *yamledit.Value) string { return kindOf(settingAt(path), v) }
