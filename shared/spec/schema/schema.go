// Package schema writes the JSON Schema of some settings, and finds the settings in it again. The schema is how the
// comments of the settings' fields reach editors and the console's forms.
package schema

import (
	"encoding/json"
	"path"
	"reflect"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// Schema is the part of JSON Schema that definitions need.
type Schema struct {
	Schema      string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// FormHelp takes the place of Description on a form. Editors ignore it.
	FormHelp    string             `json:"$comment,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	AllOf       []*Schema          `json:"allOf,omitempty"`
	OneOf       []*Schema          `json:"oneOf,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Patterns    map[string]*Schema `json:"patternProperties,omitempty"`
	Additional  any                `json:"additionalProperties,omitempty"` // false, or a schema
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// Words gives a setting's description, and its help on a form if that differs.
type Words func(*decode.Setting) (description, formHelp string)

// Write returns the schema of a project, and of the files that it includes.
func Write(project *decode.Setting, words Words) ([]byte, error) {
	b := newBuilder(words)
	root := b.object(project)
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Title = "Weir definitions"
	root.Definitions = b.definitions
	// An included file has no name.
	root.Required = nil
	encoded, err := json.MarshalIndent(root, "", "  ")
	return append(encoded, '\n'), err
}

// Match finds each setting of a project in a schema that Write has returned. One that the schema lacks is left out.
func Match(project *decode.Setting, written []byte) map[*decode.Setting]*Schema {
	var root Schema
	_ = json.Unmarshal(written, &root) // a test keeps the published schema as Write returns it
	// Building the schema again gives each object the name that it has there.
	b := newBuilder(func(*decode.Setting) (string, string) { return "", "" })
	b.object(project)
	found := map[*decode.Setting]*Schema{}
	var walk func(s *decode.Setting, object *Schema)
	walk = func(s *decode.Setting, object *Schema) {
		if object != nil && s.Short != "" && len(object.AnyOf) > 0 {
			object = object.AnyOf[len(object.AnyOf)-1]
		}
		for _, field := range s.Fields {
			if object != nil {
				found[field] = object.Properties[field.Key]
			}
			for field.Entry != nil {
				field = field.Entry
			}
			walk(field, root.Definitions[b.names[definedType(field.Type)]])
		}
	}
	walk(project, &root)
	return found
}

type builder struct {
	words       Words
	definitions map[string]*Schema
	// names gives each struct's key in definitions.
	names map[reflect.Type]string
}

func newBuilder(words Words) builder {
	return builder{words: words, definitions: map[string]*Schema{}, names: map[reflect.Type]string{}}
}

// text lists the JSON types of what Weir takes as text, after some others.
func text(others ...string) []string { return append(others, "string", "number", "boolean") }

func (b builder) of(s *decode.Setting) *Schema {
	switch s.Form {
	case decode.SwitchForm:
		return &Schema{Type: []string{"boolean"}}
	case decode.NumberForm:
		return &Schema{Type: []string{"integer"}, Minimum: new(0)}
	case decode.LengthForm:
		return &Schema{Type: []string{"string", "integer"}}
	case decode.ListForm:
		return b.list(s)
	case decode.MappingForm:
		return b.mapping(s)
	case decode.ObjectForm:
		return &Schema{AllOf: []*Schema{{Ref: "#/definitions/" + b.define(s)}}}
	}
	return &Schema{Type: text()}
}

func (b builder) list(s *decode.Setting) *Schema {
	if s.Entry.Form == decode.TextForm {
		return &Schema{Type: text("array"), Items: &Schema{Type: text("null")}}
	}
	list := &Schema{Type: []string{"array"}, Items: b.of(s.Entry)}
	if s.Single {
		return &Schema{AnyOf: []*Schema{list, list.Items}}
	}
	return list
}

func (b builder) mapping(s *decode.Setting) *Schema {
	entry := b.of(s.Entry)
	switch {
	case s.Single:
		return &Schema{Type: text("object"), Additional: entry}
	case s.Bare:
		entry = &Schema{AnyOf: []*Schema{entry, {Type: []string{"null"}}}}
		return &Schema{Type: []string{"object", "array", "null"}, Additional: entry, Items: &Schema{Type: text()}}
	case s.Entry.Nullable && s.Entry.Form == decode.TextForm:
		entry.Type = text("null")
	}
	return &Schema{Type: []string{"object", "null"}, Additional: entry}
}

// definedType takes a struct that only embeds another for that other.
func definedType(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous {
		return t.Field(0).Type
	}
	return t
}

// define adds an object to the definitions, unless it is there, and returns its name. That is the name of its struct,
// with the package's in front if another struct has the same.
func (b builder) define(s *decode.Setting) string {
	t := definedType(s.Type)
	if name, defined := b.names[t]; defined {
		return name
	}
	name := t.Name()
	if b.definitions[name] != nil {
		name = path.Base(t.PkgPath()) + "." + name
	}
	b.names[t], b.definitions[name] = name, &Schema{}
	*b.definitions[name] = *b.object(s)
	return name
}

func (b builder) object(s *decode.Setting) *Schema {
	object := &Schema{
		Type: []string{"object"}, Properties: map[string]*Schema{},
		Patterns: map[string]*Schema{"^(x-|<<$)": {}}, Additional: false,
	}
	for _, field := range s.Fields {
		property := b.of(field)
		property.Enum = field.Choices
		property.Description, property.FormHelp = b.words(field)
		object.Properties[field.Key] = property
		if field.Required {
			object.Required = append(object.Required, field.Key)
		}
	}
	for _, key := range s.OneOf {
		object.OneOf = append(object.OneOf, &Schema{Type: object.Type, Required: []string{key}})
	}
	if s.Short != "" {
		return &Schema{AnyOf: []*Schema{object.Properties[s.Short], object}}
	}
	return object
}
