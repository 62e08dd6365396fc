package spec

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/formats/catalog"
)

// shape is how a struct is written in YAML. Decoding and the JSON Schema both follow it.
type shape struct {
	fields []field
	keys   []string
}

type field struct {
	key string
	// required is set unless the JSON form omits the field when it is empty.
	required bool
	reflect.StructField
}

// shorthands names the key for which a plain value stands, where it may replace a mapping.
var shorthands = map[reflect.Type]string{
	reflect.TypeFor[Shell]():    "run",
	reflect.TypeFor[Notify]():   "message",
	reflect.TypeFor[Param]():    "type",
	reflect.TypeFor[Column]():   "type",
	reflect.TypeFor[Schedule](): "cron",
	reflect.TypeFor[Control]():  "file",
	reflect.TypeFor[Watch]():    "file",
	reflect.TypeFor[Pair]():     "from",

	reflect.TypeFor[ExportColumn]():  "type",
	reflect.TypeFor[Destination]():   "folder",
	reflect.TypeFor[Watermark]():     "column",
	reflect.TypeFor[Partition]():     "list",
	reflect.TypeFor[Keep]():          "for",
	reflect.TypeFor[SummaryTarget](): "table",
}

var (
	durationType = reflect.TypeFor[Duration]()
	columnsType  = reflect.TypeFor[Columns]()
	argsType     = reflect.TypeFor[[]*Scalar]()
	cellMapType  = reflect.TypeFor[map[string]*Scalar]()
	channelsType = reflect.TypeFor[[]Channel]()
	changesType  = reflect.TypeFor[[]Change]()
	formulasType = reflect.TypeFor[Formulas]()
	pairsType    = reflect.TypeFor[[]Pair]()
	monitorType  = reflect.TypeFor[Monitor]()
	shapes       sync.Map

	exportColumnsType = reflect.TypeFor[ExportColumns]()
)

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{}
	for _, visible := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(visible.Tag.Get("json"), ",")
		// A column's name is the key above it.
		if key == "" || visible.Tag.Get("yaml") == "-" || t == columnsType.Elem() && key == "name" {
			continue
		}
		s.fields = append(s.fields, field{key: key, required: options == "", StructField: visible})
		s.keys = append(s.keys, key)
	}
	shapes.Store(t, s)
	return s
}

func (s *shape) field(key string) (field, bool) {
	if i := slices.Index(s.keys, key); i >= 0 {
		return s.fields[i], true
	}
	return field{}, false
}

// alternatives lists the keys of which a mapping has exactly one.
var alternatives = map[reflect.Type][]string{
	reflect.TypeFor[Task]():        shapeOf(reflect.TypeFor[Action]()).keys,
	reflect.TypeFor[Step]():        append(slices.Clip(shapeOf(reflect.TypeFor[Action]()).keys), "task", "group"),
	reflect.TypeFor[Check]():       append(slices.Clip(shapeOf(reflect.TypeFor[Test]()).keys), "check"),
	reflect.TypeFor[SharedCheck](): shapeOf(reflect.TypeFor[Test]()).keys,
	reflect.TypeFor[Metric]():      {"value", "sql"},
	reflect.TypeFor[Match]():       {"against", "merge"},
	reflect.TypeFor[MatchSide]():   {"table", "query"},
	reflect.TypeFor[SQL]():         {"run", "file"},
	reflect.TypeFor[Shell]():       {"run", "file"},
	reflect.TypeFor[Schedule]():    {"cron", "every", "at", "watch"},
	reflect.TypeFor[Call]():        {"procedure", "function"},
	reflect.TypeFor[Channel]():     {"webhook", "smtp", "sns"},

	reflect.TypeFor[ExportSource](): {"table", "query"},
}

// choices lists, by type and key, the values that a setting may have.
var choices = map[string][]string{
	"Load.mode":            {string(Append), string(Replace), string(Upsert), string(Sync)},
	"Source.format":        catalog.Names(),
	"Source.pick":          {PickLatest, PickOne},
	"Source.merged":        {"once", "repeat"},
	"Source.unit":          {"characters", "bytes"},
	"Source.decimal":       {".", ","},
	"Audit.review":         {ReviewAlways},
	"Check.severity":       {string(SeverityReview), string(SeverityError), string(SeverityWarn)},
	"Group.overlap":        {string(OverlapWait), string(OverlapSkip), string(OverlapAllow)},
	"SharedCheck.severity": {string(SeverityReview), string(SeverityError), string(SeverityWarn)},
	"Change.vs":            {string(Previous), string(LastYear)},
	"Param.type":           calendar.ValueTypes,

	"ExportTarget.format":   catalog.ExportNames(),
	"ExportTarget.newline":  {"lf", "crlf"},
	"ExportTarget.formulas": {"refuse", "escape", "keep"},
	"ExportTarget.unit":     {"characters", "bytes"},
	"Destination.existing":  {"keep", "replace", "fail"},
}
