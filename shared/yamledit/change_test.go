package yamledit

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func at(path string) Path { return strings.Split(path, ".") }

func set(path, encoded string) func(*Document) error {
	return func(d *Document) error {
		v, err := FromJSON([]byte(encoded))
		if err != nil {
			return err
		}
		return d.Set(at(path), v)
	}
}

func remove(path string) func(*Document) error {
	return func(d *Document) error { return d.Delete(at(path)) }
}

func TestOnlyTheBytesThatMustChange(t *testing.T) {
	for _, c := range []struct {
		before string
		change func(*Document) error
		after  string
	}{
		{"a:   1  # one\n\nb: 2\n", set("a", `"0551"`), "a:   0551  # one\n\nb: 2\n"},
		{"é: {ü: 'x', b: \"y\"}", set("é", `{"ü": "it's", "b": "z"}`), "é: {ü: 'it''s', b: \"z\"}"},
		{"a: x\n", set("a", `"y\nb: z"`), "a: |-\n  y\n  b: z\n"},
		{"a: x\n", set("a", `"null"`), "a: \"null\"\n"},
		{"a: {b: c}\n", set("a.b", `"decimal(12,2)"`), "a: {b: \"decimal(12,2)\"}\n"},
		{"a: | # sql\n    x\n    y\nb: 1\n", set("a", `"x\nz\n"`), "a: | # sql\n    x\n    z\nb: 1\n"},
		{"a: |\n  x", set("b", "1"), "a: |\n  x\nb: 1\n"},
		{"a: |\n  x", set("a", `"y\n"`), "a: |\n  y\n"},
		{"---\na: x\n    # note\nb: 1\n...\n", set("a", `"y\nz"`), "---\na: \"y\\nz\"\n    # note\nb: 1\n...\n"},
		{"a: int # id\n", set("a", `{"type": "int", "required": true}`), "a: {type: int, required: true} # id\n"},
		{"a: # none\nb: 1\n", set("a.c.d", `"e"`), "a: # none\n  c:\n    d: e\nb: 1\n"},
		{"a: [x, y, z]\n", set("a", `["x", "z"]`), "a: [x, z]\n"},
		{"a: [\n  x, # ex\n]\n", set("a", `["x", "y"]`), "a: [\n  x, # ex\n  y,\n]\n"},
		{"s:\n- n: a\n\n- n: b\n", set("s", `[{"n":"a"},{"n":"b"},{"n":"c"}]`), "s:\n- n: a\n\n- n: b\n\n- n: c\n"},
		{"s:\n  - n: a\n    k: b\n", remove("s.0.n"), "s:\n  - k: b\n"},
		{"s:\n  # first\n  - a\n  # second\n  - b\n", remove("s.0"), "s:\n  # second\n  - b\n"},
		{"s: # steps\n  - a\nt: 1\n", remove("s.0"), "s: [] # steps\nt: 1\n"},
		{"s:\n  # first\n  - a # 1\n\n  - b\n", func(d *Document) error { return d.Move(at("s.0"), 1) }, "s:\n  - b\n\n  # first\n  - a # 1\n"},
		{"'a': 1\n", func(d *Document) error { return d.Rename(at("a"), "b") }, "'b': 1\n"},
		{"x: &x {a: 1}\ny: *x\n", set("y.a", "2"), "x: &x {a: 1}\ny: {<<: *x, a: 2}\n"},
		{"x: &x 1\ny: *x\n", set("x", "2"), "x: &x 2\ny: *x\n"},
		{"x: &x {a: 1, b: 2}\ny:\n  <<: *x\n  c: 3\n", remove("y.a"), "x: &x {a: 1, b: 2}\ny:\n  c: 3\n  b: 2\n"},
		{"g:\n  # why\n  a:\n    k: 1\n  b: 2\n", func(d *Document) error {
			source, _ := d.Source(at("g.a"))
			return d.SetSource(at("g.a"), source+"  j: 2\n")
		}, "g:\n  # why\n  a:\n    k: 1\n    j: 2\n  b: 2\n"},
	} {
		d, err := Parse(c.before)
		if err == nil {
			err = c.change(d)
		}
		if err != nil || d.String() != c.after {
			t.Errorf("%q became %q (%v), want %q", c.before, d, err, c.after)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*Document) error{
		"&x is still used":    remove("x"),
		"<< cannot be a name": set("z", `{"<<": {"a": 1}}`),
		`"y" is taken`:        func(d *Document) error { return d.Rename(at("x"), "y") },
		"nothing at y.b":      remove("y.b"),
		"this one entry":      func(d *Document) error { return d.SetSource(at("y"), "y: 1\nz: 2") },
	} {
		d, _ := Parse("x: &x {a: 1}\ny: *x\n")
		if err := change(d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

const start = `# head
name: 'p'   # the name

x-base: &base {retries: 2, tags: [a, "b"]}
groups:
  # daily work
  daily:
    steps:
    - name: land # first
      <<: *base
      load: {from: {file: "in/{{date}}.csv"}, to: *base}

    # second
    - name: 汇总
      run: |
        select 1
          # not a comment
      empty:
      list:
        - long text
          folded over
        - - inner
          - [x, y]
  other: {
    a: 1, # one
    b: ''
  }
# tail
`

func drawValue(t *rapid.T, depth int) *Value {
	text := rapid.OneOf(rapid.String(), rapid.StringOfN(rapid.RuneFrom([]rune("ab \n\t:#-'\"{}[],&*!|>~\\?%@")), 0, 8, -1), rapid.StringMatching("[a-z]{1,3}"))
	v := &Value{Kind: Kind(rapid.IntRange(0, max(3-depth, 1)).Draw(t, "kind"))}
	if v.Kind == Text {
		v.Text = text.Draw(t, "text")
	}
	for i := range rapid.IntRange(0, 3).Draw(t, "size") {
		if v.Kind == Mapping {
			v.Keys = append(v.Keys, fmt.Sprint(text.Draw(t, "key"), i))
		}
		if v.Kind >= List {
			v.Items = append(v.Items, drawValue(t, depth+1))
		}
	}
	return v
}

// leaves lists every value that has no items, so that the order of keys does not count.
func leaves(v *Value, path Path) (all []string) {
	for i, step := range v.Steps() {
		all = append(all, leaves(v.Items[i], path.To(step))...)
	}
	if len(v.Items) == 0 {
		all = append(all, fmt.Sprintf("%q %d %q", path, v.Kind, v.Text))
	}
	slices.Sort(all)
	return all
}

// changed is the model: a copy of v in which change has been made to the value at a path.
func changed(v *Value, path Path, change func(*Value)) *Value {
	copied := &Value{Kind: v.Kind, Text: v.Text, Keys: slices.Clone(v.Keys), Items: slices.Clone(v.Items)}
	if len(path) == 0 {
		change(copied)
	} else {
		copied.Items[v.index(path[0])] = changed(v.Get(path[0]), path[1:], change)
	}
	return copied
}

func TestAnyChangesMeanWhatWasAsked(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		d, _ := Parse(start)
		for range 6 {
			path := Path{"groups"}
			for len(d.Value().Get(path...).Items) > 0 && (len(path) == 1 || rapid.IntRange(0, 5).Draw(t, "deeper") > 0) {
				path = path.To(rapid.SampledFrom(d.Value().Get(path...).Steps()).Draw(t, "step"))
			}
			before, outer, v := d.String(), path[:len(path)-1], drawValue(t, 0)
			parent, want := d.Value().Get(outer...), d.Value()
			i := parent.index(path[len(path)-1])
			var err error
			switch choice := rapid.IntRange(0, 3).Draw(t, "change"); {
			case choice == 0 || len(outer) == 0:
				want, err = changed(want, path, func(old *Value) { *old = *v }), d.Set(path, v)
			case choice == 1:
				want, err = changed(want, outer, func(p *Value) {
					p.Items = slices.Delete(p.Items, i, i+1)
					if p.Kind == Mapping {
						p.Keys = slices.Delete(p.Keys, i, i+1)
					}
				}), d.Delete(path)
			case parent.Kind == Mapping:
				name := fmt.Sprint(v.Text, "_", len(before))
				want, err = changed(want, outer, func(p *Value) { p.Keys[i] = name }), d.Rename(path, name)
				if parent.Get(name) != nil {
					return
				}
			case choice == 2:
				want, err = changed(want, outer, func(p *Value) { p.Items = slices.Insert(p.Items, i, v) }), d.Insert(outer, i, v)
			default:
				want, err = changed(want, outer, func(p *Value) { p.Items = slices.Insert(slices.Delete(p.Items, i, i+1), 0, parent.Items[i]) }), d.Move(path, 0)
			}
			if err != nil || !slices.Equal(leaves(d.Value(), nil), leaves(want, nil)) {
				t.Fatalf("at %q: %v\nbefore:\n%s\nafter:\n%s", path, err, before, d)
			}
			if head, _, _ := strings.Cut(start, "groups:"); !strings.HasPrefix(d.String(), head) || !strings.HasSuffix(d.String(), "\n# tail\n") {
				t.Fatalf("at %q, other lines changed:\n%s", path, d)
			}
		}
	})
}

func FuzzSet(f *testing.F) {
	f.Add(start, "groups.daily.steps.1.run", "a: b\n- c")
	f.Add("a: [b: c, ? d]\ne: !!str &f\n", "a.0.b", "*f")
	f.Fuzz(func(t *testing.T, text, path, value string) {
		d, err := Parse(text)
		if err != nil {
			return
		}
		if d.Set(at(path), NewText(value)) == nil && !d.Value().Get(at(path)...).Equal(NewText(value)) {
			t.Fatalf("%q does not hold the value", d)
		}
		d, _ = Parse(text)
		_, err = d.Source(at(path))
		_ = errors.Join(err, d.Delete(at(path))) // refusals are fine, and panics are not
	})
}
