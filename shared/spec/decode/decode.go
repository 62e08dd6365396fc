package decode

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/suggest"
)

// Adviser is a struct that has better words than this package's for some mistakes.
type Adviser interface {
	// Advise is shown the value of each key before it is decoded, and may refuse it.
	Advise(key string, value *Node)
}

// Decode fills the value that into points to, and reports whatever does not fit. what names the node in messages.
// Lists keep their length and mappings their keys, so that values and nodes can be walked together afterwards.
func (n *Node) Decode(into any, what string) {
	value := reflect.ValueOf(into).Elem()
	n.decode(value, Describe(value.Type()), what)
}

func (n *Node) decode(into reflect.Value, s *Setting, what string) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch {
	case n.faulty:
	case n.kind == nullNode && s.Entry != nil && !hasOption(s.Tag, "notnull"):
	case n.kind == nullNode && n.Text == "":
		n.Refuse("%s has no value", what)
	case n.kind == nullNode:
		n.Refuse("%s has no value; if you mean the text %s, quote it", what, n.Text)
	case s.Form == ObjectForm:
		n.decodeObject(into, s, what)
	case s.Form == MappingForm && into.Kind() == reflect.Slice:
		n.decodeNamed(into, s, what)
	case s.Form == MappingForm:
		n.decodeMapping(into, s, what)
	case s.Form == ListForm:
		n.decodeList(into, s, what)
	case n.kind == mapNode && !n.braces:
		n.Refuse(`%s needs a single value, not a mapping; quote text that holds ": "`, what)
	case n.kind == listNode || n.kind == mapNode:
		n.Refuse("%s needs a single value; quote text that starts with [ or {", what)
	default:
		n.decodeScalar(into, s, what)
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// ParseSwitch reads any of the words that stand for true or false.
func ParseSwitch(text string) (value, ok bool) {
	value, ok = booleans[strings.ToLower(text)]
	return value, ok
}

func (n *Node) decodeScalar(into reflect.Value, s *Setting, what string) {
	switch {
	case s.Form == LengthForm:
		length, err := calendar.ParseLength(n.Text)
		if err != nil || length == 0 && !hasOption(s.Tag, "zero") {
			n.Refuse("%s needs a length of time with its unit, such as 90s, 1h30m or 7 days, not %q", what, n.Text)
		}
		into.SetInt(int64(length))
	case s.Form == SwitchForm:
		value, ok := ParseSwitch(n.Text)
		if !ok {
			n.Refuse("%s needs true or false, not %q", what, n.Text)
		}
		into.SetBool(value)
	case s.Form == NumberForm:
		number, err := strconv.ParseUint(n.Text, 10, 31)
		if err != nil {
			n.Refuse("%s needs a whole number, 0 or more, not %q", what, n.Text)
		}
		into.SetInt(int64(number))
	case strings.Contains(n.Text, "\x00"):
		n.Refuse("%s cannot hold a NUL character", what)
	default:
		into.SetString(n.Text)
	}
}

// isAllowedNull is true of a null entry, where the entries are pointers to text.
func (n *Node) isAllowedNull(entry *Setting) bool {
	return n.kind == nullNode && entry.Nullable && entry.Form == TextForm
}

func (n *Node) decodeList(into reflect.Value, s *Setting, what string) {
	items := n.Items
	switch {
	case n.kind == scalarNode && (s.Entry.Form == TextForm || s.Single && s.Entry.Short != ""),
		n.kind == mapNode && s.Single:
		items = []*Node{n}
	case n.kind != listNode:
		n.Refuse(`%s needs a list: start each entry with "- ", or write [a, b]`, what)
		return
	}
	if len(items) > 0 {
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	}
	what = cmp.Or(s.Tag.Get("entry"), "an entry of "+what)
	for i, item := range items {
		switch {
		case item.isAllowedNull(s.Entry):
		case item.kind == nullNode && item.Text != "" && hasOption(s.Tag, "nulltext"):
			into.Index(i).SetString(item.Text)
		default:
			item.decode(into.Index(i), s.Entry, what)
		}
	}
}

func (n *Node) decodeMapping(into reflect.Value, s *Setting, what string) {
	if n.kind != mapNode {
		n.Refuse(`%s needs a mapping, with "name: value" for each entry`, what)
		return
	}
	for i, name := range n.Keys {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if !n.Items[i].isAllowedNull(s.Entry) {
			n.Items[i].decode(value, s.Entry, name.Text)
		}
		into.SetMapIndex(reflect.ValueOf(name.Text), value)
	}
}

// decodeNamed fills a slice from a mapping. Each entry is a struct, one of whose fields takes the entry's key.
func (n *Node) decodeNamed(into reflect.Value, s *Setting, what string) {
	fields := reflect.VisibleFields(into.Type().Elem())
	nameField := fields[slices.IndexFunc(fields, func(f reflect.StructField) bool { return hasOption(f.Tag, "name") })]
	add := func() (name, value reflect.Value) {
		into.Set(reflect.Append(into, reflect.Zero(into.Type().Elem())))
		entry := into.Index(into.Len() - 1)
		return entry.FieldByIndex(nameField.Index), entry.FieldByIndex(s.Entry.index)
	}
	noun := strings.TrimSuffix(what, "s")
	switch {
	case n.kind == mapNode && len(n.Keys) == 0 && s.Single:
		n.Refuse("%s is empty", what)
	case n.kind == mapNode:
		for i, key := range n.Keys {
			name, value := add()
			name.SetString(key.Text)
			if n.Items[i].kind != nullNode || !s.Bare {
				n.Items[i].decode(value, s.Entry, key.Text)
			}
		}
	case s.Single:
		_, value := add()
		n.decode(value, s.Entry, what)
	case s.Bare && n.kind == listNode:
		for _, item := range n.Items {
			name, _ := add()
			item.decode(name, Describe(name.Type()), "an entry of "+what)
		}
	case s.Bare:
		n.Refuse(`%s needs a list of names, or a mapping with "name: %s" for each %s`, what, s.Entry.Short, noun)
	default:
		n.Refuse(`%s needs a mapping, with "name: %s" for each %s`, what, s.Entry.Short, noun)
	}
}

func (n *Node) decodeObject(into reflect.Value, s *Setting, what string) {
	if n.kind != mapNode && s.Short != "" {
		n.decodeField(into, s.Inner(s.Short), what)
		return
	}
	if n.kind != mapNode {
		n.Refuse("%s needs a mapping, whose keys are %s", what, strings.Join(s.Keys(), ", "))
		return
	}
	for i, key := range n.Keys {
		if field := s.Inner(key.Text); field != nil {
			n.Items[i].decodeField(into, field, key.Text)
		} else if !isAnchorKey(key.Text) {
			n.unknownKey(i, s.Keys())
		}
	}
	if len(s.OneOf) > 0 {
		n.exactlyOne(what, s.OneOf)
	}
	for _, field := range s.Fields {
		if field.Required && !n.Has(field.Key) {
			n.Fault("%s lacks %q", what, field.Key)
			n.excuseKey(field.Key)
		}
	}
}

func (n *Node) decodeField(object reflect.Value, field *Setting, what string) {
	owner := object.Addr().Interface()
	if adviser, ok := owner.(Adviser); ok {
		adviser.Advise(field.Key, n)
	}
	if field.Owner == nil {
		member := reflect.New(field.Type)
		n.decode(member.Elem(), field, what)
		owner.(Union).Set(member.Interface())
		return
	}
	n.decode(object.FieldByIndex(field.index), field, what)
	if field.Choices != nil && !slices.Contains(field.Choices, n.Text) {
		n.Refuse(`%s cannot be %q; choose from "%s"`, field.Key, n.Text, strings.Join(field.Choices, `", "`))
	}
}

// exactlyOne checks that a mapping has one of some keys.
func (n *Node) exactlyOne(what string, keys []string) {
	var first *Node
	for _, key := range n.Keys {
		switch {
		case !slices.Contains(keys, key.Text):
		case first == nil || first.faulty:
			first = key
		default:
			key.Fault("%s has either %s or %s, not both", what, first.Text, key.Text)
		}
	}
	// An unknown key, which has been reported, was probably meant as the one.
	if first == nil && !slices.ContainsFunc(n.Keys, (*Node).Faulty) {
		n.Fault("%s needs one of %s", what, strings.Join(keys, ", "))
	}
}

// isAnchorKey tells the keys that Weir ignores, which give YAML anchors a place to stand.
func isAnchorKey(key string) bool { return strings.HasPrefix(key, "x-") }

// otherToolsKeys maps keys that users know from elsewhere to Weir's.
var otherToolsKeys = map[string]string{
	"depends": "needs", "depends_on": "needs", "after": "needs", "command": "run", "query": "run", "script": "run",
	"tests": "checks", "data_tests": "checks", "source": "from", "target": "to", "path": "file", "sep": "delimiter",
	"separator": "delimiter", "parameters": "params", "id": "name", "retry": "retries", "tz": "timezone",
	"key": "by",
}

// unknownKey refuses a mapping's key, and guesses what was meant.
func (n *Node) unknownKey(i int, known []string) {
	key := n.Keys[i]
	meant, found := otherToolsKeys[key.Text], true
	if !slices.Contains(known, meant) {
		meant, found = suggest.Nearest(key.Text, known)
	}
	before, _, joined := strings.Cut(strings.ReplaceAll(key.Text, "：", ":"), ":")
	switch {
	case strings.TrimSpace(key.Text) != key.Text:
		key.Refuse("the key %q has non-breaking or wide spaces around it; retype them as plain ones", key.Text)
	case joined && slices.Contains(known, before):
		key.Refuse(`write a plain ":" and a space after %s`, before)
		n.excuseKey(before)
	case n.braces && n.Items[i].kind == nullNode && i > 0:
		key.Refuse("unknown key %q; inside {...} YAML splits at a comma, so quote the value before it", key.Text)
		n.Items[i-1].Excuse()
	case found:
		key.Refuse("unknown key %q; did you mean %q?", key.Text, meant)
		n.excuseKey(meant)
	default:
		key.Refuse("unknown key %q; the keys here are %s", key.Text, strings.Join(known, ", "))
	}
}
