package decode

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

// Form is how a setting is written.
type Form uint8

// The forms. The keys of a Mapping are the user's own, and those of an Object are the fields of a struct.
const (
	TextForm Form = iota
	SwitchForm
	NumberForm
	LengthForm
	ListForm
	MappingForm
	ObjectForm
)

// Setting describes how a Go type, or one field of a struct, is written in YAML. Decoding, the JSON Schema and the
// console's forms all follow it. It comes from the field's type and tags:
//
//	json:"key"            the key, which is required unless the tag has an option such as omitempty
//	choices:"a|b"         the only values allowed
//	entry:"a step"        what messages call an entry of a list
//	yaml:"-"              not written by users
//	yaml:"oneof"          of the struct's fields with this option, exactly one is given
//	yaml:"short"          a plain value in place of the struct's mapping stands for this field
//	yaml:"single"         one entry may stand for the list, as it always may in a list of text
//	yaml:"named"          the slice is written as a mapping, whose order is kept
//	yaml:"name"           in an entry of a named slice, the field that takes the entry's key
//	yaml:"bare"           entries of a named slice need no value, so that it may also be a list of names
//	yaml:"notnull"        a list that may not be left without a value
//	yaml:"nulltext"       in a list of text, the word null is text too
//	yaml:"zero"           a length of time that may be 0
type Setting struct {
	// Key is empty for an entry of a list or mapping.
	Key string
	// Owner is the struct that declares the field, and Name the field's name there. For a member of a Union, Owner is
	// nil.
	Owner reflect.Type
	Name  string
	Tag   reflect.StructTag
	// Type is not a pointer.
	Type reflect.Type
	Form Form
	// Required is set for a key that must be given. Nullable is set for a pointer, which in a list or mapping may be
	// given as null if it points to text.
	Required, Nullable bool
	Choices            []string

	// Entry describes the items of a list, or the values of a mapping.
	Entry *Setting
	// Single and Bare are the options of those names.
	Single, Bare bool

	// Fields are those of an object. It has exactly one of the keys in OneOf, and a plain value stands for Short.
	Fields []*Setting
	OneOf  []string
	Short  string

	// index leads to the field from its struct.
	index []int
}

// Length is a type that holds a time.Duration, and is written like 90s or 7 days.
type Length interface{ Length() time.Duration }

// Chooser is a struct whose choices for some of its keys come from a list that is kept elsewhere.
type Chooser interface{ Choices() map[string][]string }

// Union is an embedded struct that stands for a set of keys which is known only at run time. The mapping has exactly
// one of them, unless it has a field with the option oneof.
type Union interface {
	Members() []Member
	// Set is given a pointer to a value of one member's type.
	Set(value any)
}

// Member is one of the keys of a Union.
type Member struct {
	Key  string
	Type reflect.Type
	Tag  reflect.StructTag
}

// Inner describes what a key of an object, or any entry of a list or mapping, leads to. It is nil for an unknown key.
func (s *Setting) Inner(key string) *Setting {
	if s == nil {
		return nil
	}
	if i := slices.IndexFunc(s.Fields, func(field *Setting) bool { return field.Key == key }); i >= 0 {
		return s.Fields[i]
	}
	return s.Entry
}

// Keys lists the keys of an object.
func (s *Setting) Keys() []string {
	keys := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		keys[i] = field.Key
	}
	return keys
}

func hasOption(tag reflect.StructTag, option string) bool {
	return slices.Contains(strings.Split(tag.Get("yaml"), ","), option)
}

var described sync.Map

// Describe says how a type is written. The caller must not change the result.
func Describe(t reflect.Type) *Setting {
	known, ok := described.Load(t)
	if !ok {
		known, _ = described.LoadOrStore(t, describe(t))
	}
	return known.(*Setting)
}

func describe(t reflect.Type) *Setting {
	s := &Setting{Type: t}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		*s = *Describe(t.Elem())
		s.Nullable = true
	case t.Implements(reflect.TypeFor[Length]()):
		s.Form = LengthForm
	case kind == reflect.String:
		s.Form = TextForm
	case kind == reflect.Bool:
		s.Form = SwitchForm
	case kind == reflect.Int:
		s.Form = NumberForm
	case kind == reflect.Slice:
		s.Form, s.Entry = ListForm, Describe(t.Elem())
	case kind == reflect.Map:
		s.Form, s.Entry = MappingForm, Describe(t.Elem())
	case kind == reflect.Struct:
		s.describeFields()
	default:
		panic(fmt.Sprintf("a setting cannot be of the type %s; use string, bool, int or spec.Duration", t))
	}
	return s
}

func (s *Setting) describeFields() {
	s.Form = ObjectForm
	var members []string
	for _, field := range reflect.VisibleFields(s.Type) {
		if union, ok := reflect.New(field.Type).Interface().(Union); ok && field.Anonymous {
			for _, member := range union.Members() {
				s.Fields = append(s.Fields, describeKey(member.Key, member.Type, member.Tag))
				members = append(members, member.Key)
			}
			continue
		}
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" || hasOption(field.Tag, "-") || hasOption(field.Tag, "name") {
			continue
		}
		inner := describeKey(key, field.Type, field.Tag)
		inner.Owner, inner.Name, inner.index = s.Type, field.Name, field.Index
		if depth := len(field.Index) - 1; depth > 0 {
			inner.Owner = s.Type.FieldByIndex(field.Index[:depth]).Type
		}
		inner.Required = options == ""
		if chooser, ok := reflect.New(s.Type).Interface().(Chooser); ok && inner.Choices == nil {
			inner.Choices = chooser.Choices()[key]
		}
		if hasOption(field.Tag, "oneof") {
			s.OneOf = append(s.OneOf, key)
		}
		if hasOption(field.Tag, "short") {
			s.Short = key
		}
		s.Fields = append(s.Fields, inner)
	}
	s.OneOf = append(members, s.OneOf...)
	if keys := s.Keys(); len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys) {
		panic(fmt.Sprintf("%s has one of these keys twice: %s", s.Type, keys))
	}
}

func describeKey(key string, t reflect.Type, tag reflect.StructTag) *Setting {
	s := *Describe(t)
	s.Key, s.Tag = key, tag
	s.Single, s.Bare = hasOption(tag, "single"), hasOption(tag, "bare")
	if choices := tag.Get("choices"); choices != "" {
		s.Choices = strings.Split(choices, "|")
	}
	if hasOption(tag, "named") {
		s.Form = MappingForm
		// An entry that has only one setting beside its name is written as just that value.
		if fields := s.Entry.Fields; len(fields) == 1 {
			entry := *Describe(fields[0].Type)
			entry.index = fields[0].index
			s.Entry = &entry
		}
	}
	return &s
}
