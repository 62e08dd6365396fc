package loadspec

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// Alternatives are the headings or the formats that a column may come in. In YAML and in JSON, one alone is plain text.
type Alternatives []string

// OneOf leaves out the texts that are empty.
func OneOf(texts ...string) (given Alternatives) {
	for _, text := range texts {
		if text != "" {
			given = append(given, text)
		}
	}
	return given
}

func (a Alternatives) String() string { return strings.Join(a, " or ") }

// MarshalJSON implements json.Marshaler. Versions and watermarks go by a digest of what it writes.
func (a Alternatives) MarshalJSON() ([]byte, error) {
	if len(a) == 1 {
		return json.Marshal(a[0])
	}
	return json.Marshal([]string(a))
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Alternatives) UnmarshalJSON(encoded []byte) error {
	if encoded[0] != '"' {
		return json.Unmarshal(encoded, (*[]string)(a))
	}
	*a = Alternatives{""}
	return json.Unmarshal(encoded, &(*a)[0])
}

// Headings are the names that the column may have in the source.
func (c Column) Headings() Alternatives {
	if len(c.From) == 0 {
		return Alternatives{c.Name}
	}
	return c.From
}

// resolveAlternatives checks what a column says of a source that changes.
func resolveAlternatives(n *decode.Node, column *Column, from Source) {
	for key, list := range map[string]Alternatives{"from": column.From, "format": column.Format} {
		for i, text := range list {
			if text == "" && len(list) > 1 {
				n.Get(key).Item(i).Fault("an entry of %s is empty", key)
			} else if slices.Contains(list[:i], text) {
				n.Get(key).Item(i).Fault("%s has %q twice", key, text)
			}
		}
	}
	column.From, column.Format = OneOf(column.From...), OneOf(column.Format...)
	switch {
	case !column.Optional:
	case from.ByPlace():
		n.Key("optional").Fault("without a header, nothing shows which field a file lacks, so none can be optional")
	case column.Required && column.Default == nil && column.Expr == "":
		n.Key("optional").Fault("%s is required, so every row of a source that lacks it would be rejected; "+
			"give it a default, or keep one of the two", column.Name)
	}
}
