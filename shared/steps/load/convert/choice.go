package convert

import (
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// Choice says what the converter needs from a file that has typed columns.
func (c *FileConverter) Choice() formats.Choice {
	r := c.records
	// Cleansing, from.nulls and control totals all go by a field's text.
	controlled := r.mapping.step.From.Control != nil
	choice := formats.Choice{Into: map[int]rows.Type{}, Values: r.cleansing == nil && len(r.nulls) == 0 && !controlled}
	for i, at := range r.fields {
		if _, shared := choice.Into[at]; shared {
			choice.Values = false
		} else if at != Absent {
			choice.Into[at] = r.parsers[i].Written.Type
		}
	}
	// A sender may state the sum of a field that is not loaded.
	for at, t := range r.types {
		if _, wanted := choice.Into[at]; controlled && !wanted && t.Kind.Numeric() {
			choice.Into[at] = t
		}
	}
	return choice
}
