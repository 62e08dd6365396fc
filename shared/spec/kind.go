package spec

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// Kind names a kind of step by its YAML key.
type Kind string

// KindAudit is the one kind that this package and the engine know by name.
const KindAudit Kind = "audit"

// Definition is what a user wrote under the key of one kind of step. It is a pointer to a struct, whose fields are the
// kind's settings: see decode.Setting for their tags. Its JSON is part of a stored version.
type Definition interface {
	Kind() Kind
	// Check reports what is wrong with the definition, which was decoded from n. A task's is checked again for each
	// step that uses it, with that step's macros, so Check must change nothing.
	Check(c Checker, n *decode.Node)
	// Traits and Uses may be asked of a definition that is empty or has problems.
	Traits() Traits
	Uses() Uses
}

// Resolver is a Definition or a TestDefinition that has defaults to fill in, or files to read.
type Resolver interface {
	// Resolve is called once, before Check. The checker has no macros.
	Resolve(c Checker, n *decode.Node)
}

// Expander is a Definition that stands for several steps, which take its place. Each waits for the steps of the group
// that write the tables which it reads.
type Expander interface {
	// Expand is called once, after Check, unless the definition has problems.
	Expand(c Checker, n *decode.Node) []Part
}

// Part is one of the steps of an Expander. Its name, and those in its Needs, lack the Expander's own.
// A part with no name keeps that name, and its definition is taken as it is.
type Part struct {
	Step *Step
	// Written is the step as a user could have written it.
	Written *decode.Node
	// Needs, if set, is where the user has named further steps for it to wait for.
	Needs *decode.Node
	// Unlisted is set if the part stands for others, which only a database can name.
	Unlisted bool
	// OnlyChecked is set for an example of those. Its problems are reported, and it makes no step.
	OnlyChecked bool
}

// Scripted is a Definition whose work is SQL, from which Weir tells whether it can be redone.
type Scripted interface {
	// Script gives the SQL, with its macros unexpanded.
	Script() (connection, run, undo string)
}

var kinds = registry[Definition]{}

// RegisterKind lets definitions have a kind of step, of which empty is an empty definition. It is for steps.Register,
// and must be called before any definitions are read.
func RegisterKind(empty Definition) { kinds.add(string(empty.Kind()), empty, "") }

// Traits gives those of an empty definition of the kind, or the zero value if there is no such kind.
func (k Kind) Traits() Traits { return NewAction(kinds.new(string(k))).Traits() }

// Action is what a step or task does. In a valid definition exactly one field is set.
type Action struct {
	Audit *Audit `json:"-"`
	// Definition is that of any other kind.
	Definition Definition `json:"-"`
	// surplus is a second kind that was written by mistake. It is kept so that its own problems are reported too.
	surplus *Action
}

// NewAction returns the action that has a definition.
func NewAction(definition Definition) Action {
	if audit, ok := definition.(*Audit); ok {
		return Action{Audit: audit}
	}
	return Action{Definition: definition}
}

// definition is nil if the action has no kind, as when it has problems or a newer release stored it.
func (a Action) definition() Definition {
	if a.Audit != nil {
		return a.Audit
	}
	return a.Definition
}

// Kind is empty if the action has none.
func (a Action) Kind() Kind {
	if definition := a.definition(); definition != nil {
		return definition.Kind()
	}
	return ""
}

// HasSetting tells whether the action's kind has a setting with a key.
func (a Action) HasSetting(key string) bool {
	definition := a.definition()
	if definition == nil {
		return false
	}
	settings := decode.Describe(reflect.TypeOf(definition).Elem()).Fields
	return slices.ContainsFunc(settings, func(setting *decode.Setting) bool { return setting.Key == key })
}

// Members implements decode.Union.
func (*Action) Members() []decode.Member { return kinds.members() }

// Set implements decode.Union.
func (a *Action) Set(definition any) {
	given := NewAction(definition.(Definition))
	if a.definition() == nil {
		*a = given
	} else {
		given.surplus, a.surplus = a.surplus, &given
	}
}

// MarshalJSON puts the definition last, under the key of its kind.
func (s Step) MarshalJSON() ([]byte, error) {
	type fields Step
	return marshalWith(fields(s), string(s.Kind()), s.definition())
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (s *Step) UnmarshalJSON(data []byte) error {
	type fields Step
	return unmarshalWith(data, (*fields)(s), &s.Action)
}

// MarshalJSON puts the definition last, under the key of its kind.
func (t Task) MarshalJSON() ([]byte, error) {
	type fields Task
	return marshalWith(fields(t), string(t.Kind()), t.definition())
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (t *Task) UnmarshalJSON(data []byte) error {
	type fields Task
	return unmarshalWith(data, (*fields)(t), &t.Action)
}

// registry lists the kinds of step or of test, in the order in which messages and forms list them.
type registry[D any] []decode.Member

func (r *registry[D]) add(key string, empty D, tag reflect.StructTag) {
	*r = append(*r, decode.Member{Key: key, Type: reflect.TypeOf(empty).Elem(), Tag: tag})
}

func (r registry[D]) members() []decode.Member {
	if len(r) == 0 {
		panic("this program reads definitions, but has no kinds of step: import shared/steps/kinds")
	}
	return r
}

// new returns an empty definition, or nil if there is no such key.
func (r registry[D]) new(key string) (empty D) {
	for _, member := range r.members() {
		if member.Key == key {
			return reflect.New(member.Type).Interface().(D)
		}
	}
	return empty
}

// marshalWith writes an object's own fields, and after them a definition under a key, unless that is empty.
func marshalWith(fields any, key string, definition any) ([]byte, error) {
	own, err := json.Marshal(fields)
	if err != nil || key == "" {
		return own, err
	}
	last, err := json.Marshal(map[string]any{key: definition})
	if err != nil || string(own) == "{}" {
		return last, err
	}
	own[len(own)-1] = ','
	return append(own, last[1:]...), nil
}

// unmarshalWith reads an object's own fields, and gives the union whichever of its members the object has.
func unmarshalWith(data []byte, fields any, union decode.Union) error {
	if err := json.Unmarshal(data, fields); err != nil {
		return err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	for _, member := range union.Members() {
		if value, ok := values[member.Key]; ok {
			definition := reflect.New(member.Type).Interface()
			union.Set(definition)
			return json.Unmarshal(value, definition)
		}
	}
	return nil
}
