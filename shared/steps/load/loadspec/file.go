package loadspec

import (
	"cmp"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/formats/fixed"
	"github.com/weir-etl/weir/shared/spec/decode"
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
	File string `json:"file,omitempty" yaml:"short"`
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

func checkFormat(n *decode.Node, from Source) {
	name := from.Format
	if n.Has("fields") {
		name = cmp.Or(name, fixed.Format.Name)
	}
	// Where the name tells nothing, the content may.
	format, known := catalog.ForLoad(name, cmp.Or(from.Member, from.File))
	for _, key := range catalog.LoadKeys() {
		if known && n.Has(key) && !format.Load.Takes(key) {
			n.Key(key).Fault("%s does not apply to the format %s", key, format.Name)
		}
	}
	if _, err := fixed.ParsePlaces(from.Places()); err != nil && format.Load.Takes("fields") {
		n.Get("fields").Fault("%v", err)
	}
	if from.Control != nil {
		checkControl(n.Get("control"), *from.Control, format)
	}
}

func checkControl(n *decode.Node, given Control, format formats.Format) {
	_, isBool := decode.ParseSwitch(given.File)
	switch {
	case !given.Trailer && (given.File == "" || given.File == "trailer" || isBool):
		n.Fault("control needs trailer: true, or the side file that holds the totals")
	case given.Trailer && format.Load.WhyNoTrailer != "":
		n.Key("trailer").Fault("%s", format.Load.WhyNoTrailer)
	case given.Layout == "":
	case given.Trailer && given.File != "":
		n.Key("layout").Fault("a layout describes either a trailer or a side file; keep one")
	default:
		layout, err := control.ParseLayout(given.Layout)
		if err != nil {
			n.Get("layout").Fault("%v", err)
		} else if given.Trailer && slices.ContainsFunc([]string{"sha256", "md5", "bytes"}, layout.Has) {
			n.Get("layout").Fault("a size or checksum is that of the whole file, so it belongs in a side file; " +
				"pass over one in a trailer with {*}")
		}
	}
}
