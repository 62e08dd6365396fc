package form

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

// differs allows for what a browser does to line ends.
func differs(shown, typed string) bool {
	return edits.LineEnds.Replace(shown) != edits.LineEnds.Replace(typed)
}

func text(typed string) *yamledit.Value { return yamledit.NewText(edits.LineEnds.Replace(typed)) }

// store sets a value. An empty one is deleted, unless it is needed.
func store(path yamledit.Path, v *yamledit.Value, needed bool) edits.Edit {
	if v.Text == "" && len(v.Items) == 0 && !needed {
		return edits.Edit{Op: edits.Delete, Path: path}
	}
	return edits.Setting(path, v)
}

// onChange makes the field's read for one text.
func (f *Field) onChange(change func(typed string) []edits.Edit) *Field {
	shown := f.Value
	f.read = func(typed url.Values) []edits.Edit {
		if !typed.Has(f.Name) || !differs(shown, typed.Get(f.Name)) {
			return nil
		}
		return change(typed.Get(f.Name))
	}
	return f
}

func (b builder) single(s *decode.Setting, path yamledit.Path, v *yamledit.Value, needed bool) *Field {
	f := &Field{Control: Line, Value: v.String()}
	choices, section := s.Choices, namedSection(s)
	switch {
	case section == "connections":
		choices = Connections(b.tree)
	case section != "":
		choices = b.tree.Get(section).Steps()
	case s.Form == decode.SwitchForm:
		choices = []string{"true", "false"}
	}
	if hasLines(s) || (Row{Value: f.Value}).Tall() {
		f.Control = Area
	} else if len(choices) > 0 || section != "" {
		f.Control, f.Options = Select, []Option{{Label: unchosen(s, needed)}}
		if f.Value != "" && !slices.Contains(choices, f.Value) {
			choices = append(slices.Clip(choices), f.Value)
		}
		for _, choice := range choices {
			f.Options = append(f.Options, Option{choice, cmp.Or(switchLabels[choice], choice), choice == f.Value})
		}
	}
	return f.onChange(func(typed string) []edits.Edit {
		if s.Key == "name" || s.Key == "table" || s.Key == "file" {
			typed = strings.TrimSpace(typed)
		}
		if typed == "" && v == nil {
			return nil
		}
		return []edits.Edit{store(path, text(typed), needed)}
	})
}

var statedDefault = regexp.MustCompile(`Default: (\w+)\.`)

// unchosen is the label of the option that leaves a key out.
func unchosen(s *decode.Setting, needed bool) string {
	switch stated := statedDefault.FindStringSubmatch(description(s)); {
	case needed:
		return "Choose…"
	case stated != nil:
		return cmp.Or(switchLabels[stated[1]], stated[1]) + " (default)"
	case s.Form == decode.SwitchForm && !s.Nullable:
		return "No (default)"
	}
	return "Default"
}

var switchLabels = map[string]string{"true": "Yes", "false": "No"}

// nameField renames the last key of some paths.
func nameField(paths ...yamledit.Path) *Field {
	first := paths[0]
	f := &Field{Control: Line, Name: "name " + Name(first), path: first, Label: "Name", Required: true, Value: first[len(first)-1]}
	return f.onChange(func(typed string) (renames []edits.Edit) {
		if name := strings.TrimSpace(typed); name != "" && name != first[len(first)-1] {
			for _, path := range paths {
				renames = append(renames, edits.Edit{Op: edits.Rename, Path: path, Name: name})
			}
		}
		return renames
	})
}

// script edits a file that a step names.
func (b builder) script(written string) *Field {
	name := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	f := &Field{Control: Area, Name: "file " + url.PathEscape(name), Label: "Text of " + name, Value: b.files[name], Help: "Stored with the definitions."}
	return f.onChange(func(typed string) []edits.Edit { return []edits.Edit{{Op: edits.File, Name: name, Text: typed}} })
}

// atOnce is the tick for a step that needs nothing. No name looks like it.
const atOnce = "(nothing)"

func (b builder) needs(path yamledit.Path, v *yamledit.Value) *Field {
	f, shown := &Field{Control: Ticks}, Texts(v)
	offered, own := b.tree.Get("groups").Steps(), path[1]
	if len(path) > 3 {
		offered, own = []string{atOnce}, b.tree.Get(path[:4].To("name")...).String()
		for _, step := range items(b.tree.Get(path[:3]...)) {
			offered = append(offered, step.Get("name").String())
		}
		if v != nil && len(shown) == 0 {
			shown = []string{atOnce}
		}
	}
	seen := map[string]bool{"": true, own: !slices.Contains(shown, own)}
	for _, name := range slices.Concat(offered, shown) {
		if !seen[name] {
			seen[name] = true
			f.Options = append(f.Options, Option{name, strings.Replace(name, atOnce, "Nothing: start at once", 1), slices.Contains(shown, name)})
		}
	}
	f.read = func(typed url.Values) []edits.Edit {
		// A hidden, empty value tells a form with no ticks from one without the field.
		ticked, list := typed[f.Name], yamledit.NewList()
		untouched := !slices.ContainsFunc(f.Options, func(o Option) bool { return o.Chosen != slices.Contains(ticked, o.Value) })
		if len(ticked) == 0 || untouched {
			return nil
		}
		for _, name := range slices.Concat(shown, ticked) {
			if name != "" && name != atOnce && slices.Contains(ticked, name) && !slices.Contains(Texts(list), name) {
				list.Items = append(list.Items, text(name))
			}
		}
		return []edits.Edit{store(path, list, slices.Contains(ticked, atOnce))}
	}
	return f
}

func rowsOf(v *yamledit.Value) (rows []Row) {
	for i, item := range items(v) {
		rows = append(rows, Row{Value: item.Text, Null: item.Kind == yamledit.Null})
		if v.Kind == yamledit.Mapping {
			rows[i].Key = v.Keys[i]
		}
	}
	return append(rows, Row{})
}

// rows drops an item that is cleared. In a nullable list, the word null stands for that. A bare one is written as
// a single value while it has one.
func rows(path yamledit.Path, v *yamledit.Value, nullable, bare, needed bool) *Field {
	f := &Field{Control: Rows, Rows: rowsOf(v)}
	f.read = func(typed url.Values) []edits.Edit {
		old, list := items(v), yamledit.NewList()
		for i, value := range typed[f.Name] {
			switch {
			case i < len(old) && !differs(old[i].Text, value):
				list.Items = append(list.Items, old[i])
			case nullable && value == "null":
				list.Items = append(list.Items, &yamledit.Value{})
			case value != "":
				list.Items = append(list.Items, text(value))
			}
		}
		if !typed.Has(f.Name) || slices.Equal(old, list.Items) {
			return nil
		}
		if (bare || v.Is(yamledit.Text)) && len(list.Items) == 1 {
			list = list.Items[0]
		}
		return []edits.Edit{store(path, list, needed)}
	}
	return f
}

// pairs drops a row whose name is cleared. In a nullable mapping, an empty value is null.
func pairs(path yamledit.Path, v *yamledit.Value, nullable, needed bool) *Field {
	f := &Field{Control: Pairs, Rows: rowsOf(v)}
	f.read = func(typed url.Values) (changes []edits.Edit) {
		old, keys, values := v.Steps(), typed["key "+f.Name], typed[f.Name]
		mapping := &yamledit.Value{Kind: yamledit.Mapping}
		for i, key := range keys[:min(len(keys), len(values))] {
			value := text(values[i])
			switch {
			case i < len(old) && !differs(v.Items[i].Text, values[i]):
				value = v.Items[i]
			case nullable && value.Text == "":
				value = &yamledit.Value{}
			}
			if i < len(old) && key == strings.NewReplacer("\r", "", "\n", "").Replace(old[i]) {
				key = old[i]
			} else if key = strings.TrimSpace(key); key == "" && (i < len(old) || values[i] == "") {
				continue
			} else if i < len(old) && !slices.Contains(old, key) && mapping.Get(key) == nil {
				changes = append(changes, edits.Edit{Op: edits.Rename, Path: path.To(old[i]), Name: key})
			}
			if mapping.Get(key) != nil {
				// This edit cannot be made, and says why.
				return []edits.Edit{{Op: repeated, Name: key}}
			}
			mapping.Keys, mapping.Items = append(mapping.Keys, key), append(mapping.Items, value)
		}
		if len(keys) == 0 || slices.Equal(old, mapping.Keys) && slices.Equal(items(v), mapping.Items) {
			return nil
		}
		return append(changes, store(path, mapping, needed))
	}
	return f
}

// repeated stands in for the edit of a mapping in which a name was typed twice.
const repeated edits.Op = "repeated"

// retype shows what was typed in place of the field's value, which it could not become.
func (f *Field) retype(typed url.Values) {
	f.Value = typed.Get(f.Name)
	if f.Control == Rows || f.Control == Pairs {
		keys := typed["key "+f.Name]
		f.Rows = nil
		for i, value := range typed[f.Name] {
			f.Rows = append(f.Rows, Row{Value: value})
			if i < len(keys) {
				f.Rows[i].Key = keys[i]
			}
		}
	}
}
