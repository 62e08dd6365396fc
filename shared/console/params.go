package console

import (
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/spec"
)

// paramPrefix starts the name of a parameter's field.
const paramPrefix = "param."

// paramField is a parameter of a group, for the template "params".
type paramField struct {
	Name, Type, Value string
	// Required ones have no value unless one is typed.
	Required bool
}

// readParams returns the fields to show, and the values that differ from what the run would have anyway.
func (in input) readParams(
	declared map[string]spec.Param, kept map[string]string,
) (fields []paramField, given map[string]string) {
	given = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		value, has := kept[name]
		if fallback := declared[name].Default; !has && fallback != nil {
			value = string(*fallback)
			has = true
		}
		if typed, entered := in.entered(paramPrefix + name); entered && (typed != value || !has && typed != "") {
			value = typed
			given[name] = typed
		}
		fields = append(fields, paramField{Name: name, Type: declared[name].Type, Value: value, Required: !has})
	}
	return fields, given
}
