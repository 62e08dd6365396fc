package spec

import (
	"cmp"
	"strconv"

	"github.com/weir-etl/weir/shared/calendar"
)

// DefaultOverlap is that of Watermark.Overlap for a time.
const DefaultOverlap = "1h"

// resolveIncremental comes before the load's mode has a default.
func (p *parser) resolveIncremental(n *node, load *Load) {
	if load.Incremental == nil {
		return
	}
	at := n.get("incremental")
	switch {
	case n.has("from") && n.get("from").has("file"):
		p.fault(n.key("incremental"), "incremental is for a table or query, but this load reads a file")
	case load.Mode == Sync:
		p.fault(n.get("mode"), "incremental reads only the rows that changed, so sync would delete the rest; use mode: upsert")
	case load.Mode != "" && load.Mode != Upsert:
		p.fault(n.get("mode"), "incremental reads some rows twice, so it needs mode: upsert, not %s", load.Mode)
	case load.Mode == "" && !n.has("key"):
		p.fault(n.key("incremental"), "incremental needs key, the columns that identify a row, as in key: [id]")
	default:
		load.Mode = Upsert
	}
	if !at.faulty && p.filled(at, "column", load.Incremental.Column) {
		p.noMacros(at.get("column"), "a column's name", Scalar(load.Incremental.Column))
	}
	p.checkOverlap(at, load.Incremental)
	if load.Changes != nil {
		load.Changes.Order = cmp.Or(load.Changes.Order, load.Incremental.Column)
	}
}

func (p *parser) checkOverlap(n *node, watermark *Watermark) {
	if watermark == nil || watermark.Overlap == "" {
		return
	}
	_, notCount := strconv.ParseUint(watermark.Overlap, 10, 62)
	if _, notLength := calendar.ParseLength(watermark.Overlap); notCount != nil && notLength != nil {
		p.fault(n.get("overlap"), "overlap needs a length of time such as 2h, or a number for an int column, not %q", watermark.Overlap)
	}
}
