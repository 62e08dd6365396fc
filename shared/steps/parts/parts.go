// Package parts helps a step that stands for several, such as models or replicate, to write each of them as a user
// could have, from settings that go by name or by pattern.
package parts

import (
	"reflect"
	"slices"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// AsStep are the settings that belong to a part's step, and not to what it does.
type AsStep struct {
	// Checks audit the table's rows, which are held until they pass or are approved.
	Checks []spec.Check `json:"checks,omitempty" entry:"a check" form:"common"`
	// Needs names models, tables or steps to wait for, besides those that write what this one reads.
	Needs []string `json:"needs,omitempty"`
	// Layer labels the step. Default: that of the step which stands for it.
	Layer string `json:"layer,omitempty" suggest:"interface|model|fact|mart|cube"`
	// Tags label the step.
	Tags map[string]spec.Scalar `json:"tags,omitempty"`
	// Timeout limits each attempt.
	Timeout spec.Duration `json:"timeout,omitempty"`
	// Retries is how many more attempts follow a failure.
	Retries int `json:"retries,omitempty"`
	// RetryDelay is the wait before the first retry.
	RetryDelay spec.Duration `json:"retry_delay,omitempty"`
	// Enabled, when false, skips the step.
	Enabled *bool `json:"enabled,omitempty"`
	// Optional lets the run go on when the step fails.
	Optional bool `json:"optional,omitempty"`
	// Host names the workers that run the step.
	Host string `json:"host,omitempty"`
	// StallAfter raises an alert if the step shows no progress for this long.
	StallAfter spec.Duration `json:"stall_after,omitempty"`
	// Monitor raises an alert on an attempt's duration, row counts or log.
	Monitor *spec.Monitor `json:"monitor,omitempty"`
}

// Gather gives the settings of one part, as a mapping placed at a node. It takes each from an entry of all that is the
// part's own, or else from the last pattern that has it.
func Gather(at, all *decode.Node, matches, isOwn func(key string) bool) *decode.Node {
	var own, patterns []*decode.Node
	for i, key := range slices.Backward(all.Keys) {
		if isOwn(key.Text) {
			own = append(own, all.Items[i])
		} else if matches(key.Text) {
			patterns = append(patterns, all.Items[i])
		}
	}
	settings := decode.Mapping(at, nil)
	for _, entry := range slices.Concat(own, patterns) {
		CopyKeys(settings, entry, func(key string) bool { return !settings.Has(key) && !entry.Key(key).Faulty() })
	}
	return settings
}

// CopyKeys adds some of one mapping's keys to another.
func CopyKeys(to, from *decode.Node, wanted func(key string) bool) {
	for i, key := range from.Keys {
		if wanted(key.Text) {
			to.Put(key, from.Items[i])
		}
	}
}

// Every wants all keys.
func Every(string) bool { return true }

// IsKeyOf tells whether a struct has a setting with a key.
func IsKeyOf[Struct any](key string) bool {
	return decode.Describe(reflect.TypeFor[Struct]()).Inner(key) != nil
}

// New makes a step of an action, with those settings of AsStep that it takes. It is placed where the settings are.
func New(name string, action map[string]*decode.Node, settings *decode.Node, takes func(key string) bool) spec.Part {
	part := spec.Part{Step: &spec.Step{}, Written: decode.Mapping(settings, action)}
	part.Written.Put(decode.Text(settings, "name"), decode.Text(settings, name))
	CopyKeys(part.Written, settings, func(key string) bool { return IsKeyOf[AsStep](key) && key != "needs" && takes(key) })
	part.Written.Decode(part.Step, "a step")
	if settings.Has("needs") {
		part.Needs = settings.Get("needs")
	}
	return part
}

// Target gives the keys of a load's to: those under to in the settings, which may be just a table's name, and a
// connection. table is the default name.
func Target(settings, connection *decode.Node, table string) *decode.Node {
	to := decode.Mapping(settings, map[string]*decode.Node{"connection": connection})
	if given := settings.Get("to"); settings.Has("to") && given.IsScalar() {
		to = decode.Mapping(given, map[string]*decode.Node{"connection": connection, "table": given})
	} else if settings.Has("to") {
		CopyKeys(to, given, Every)
	}
	if !to.Has("table") {
		to.Put(decode.Text(settings, "table"), decode.Text(settings, table))
	}
	return to
}
