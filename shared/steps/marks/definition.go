package marks

import (
	"strconv"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Watermark says how to tell new rows. In YAML it may be just the column.
type Watermark struct {
	// Column is an int, date or timestamp that grows as rows are added or changed.
	Column string `json:"column" yaml:"short" form:"columns=from"`
	// Overlap is how far behind the newest row a late one is still found. Default: 1h, or 1000 for an int that is not a
	// time.
	Overlap string `json:"overlap,omitempty"`
}

// DefaultOverlap is the overlap of a column of times that is given none.
const DefaultOverlap = "1h"

// CheckOverlap checks the overlap of a watermark, if there is one.
func CheckOverlap(n *decode.Node, watermark *Watermark) {
	if watermark == nil || watermark.Overlap == "" {
		return
	}
	_, notCount := strconv.ParseUint(watermark.Overlap, 10, 62)
	if _, notLength := calendar.ParseLength(watermark.Overlap); notCount != nil && notLength != nil {
		n.Get("overlap").Fault("overlap needs a length of time such as 2h, or a number for an int column, not %q",
			watermark.Overlap)
	}
}
