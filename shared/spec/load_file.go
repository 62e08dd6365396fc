package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/formats/fixed"
)

// The values of Source.Pick.
const (
	PickLatest = "latest"
	PickOne    = "one"
)

// Control is where a sender states the row count, sums or checksum of a file.
type Control struct {
	// Trailer means that they are in the last record of each file.
	Trailer bool `json:"trailer,omitempty"`
	// File is the side file that holds them, as a path like from.file. A * in it stands for the name of each data file.
	File string `json:"file,omitempty"`
	// Layout is their form, such as "T|{rows}|{charge}". Default: the trailer or manifest that an export writes.
	Layout string `json:"layout,omitempty"`
}

// Places gives Fields as plain text.
func (s Source) Places() map[string]string {
	places := map[string]string{}
	for name, place := range s.Fields {
		places[name] = string(place)
	}
	return places
}

func (p *parser) checkFormat(n *node, from Source) {
	name := from.Format
	if n.has("fields") {
		name = cmp.Or(name, fixed.Format.Name)
	}
	// Where the name tells nothing, the content may.
	format, known := catalog.ForLoad(name, cmp.Or(from.Member, from.File))
	for _, key := range catalog.LoadKeys() {
		if known && n.has(key) && !format.Load.Takes(key) {
			p.fault(n.key(key), "%s does not apply to the format %s", key, format.Name)
		}
	}
	if _, err := fixed.ParsePlaces(from.Places()); err != nil && format.Load.Takes("fields") {
		p.fault(n.get("fields"), "%v", err)
	}
	if from.Control != nil {
		p.checkControl(n.get("control"), *from.Control, format)
	}
}

func (p *parser) checkControl(n *node, c Control, format formats.Format) {
	_, isBool := booleans[strings.ToLower(c.File)]
	switch {
	case !c.Trailer && (c.File == "" || c.File == "trailer" || isBool):
		p.fault(n, "control needs trailer: true, or the side file that holds the totals")
	case c.Trailer && format.Load.WhyNoTrailer != "":
		p.fault(n.key("trailer"), "%s", format.Load.WhyNoTrailer)
	case c.Layout == "":
	case c.Trailer && c.File != "":
		p.fault(n.key("layout"), "a layout describes either a trailer or a side file; keep one")
	default:
		layout, err := control.ParseLayout(c.Layout)
		if err != nil {
			p.fault(n.get("layout"), "%v", err)
		} else if c.Trailer && slices.ContainsFunc([]string{"sha256", "md5", "bytes"}, layout.Has) {
			p.fault(n.get("layout"), "a size or checksum is that of the whole file, so it belongs in a side file; pass over one in a trailer with {*}")
		}
	}
}
