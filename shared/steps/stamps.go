package steps

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// The stamps. LoadStamp tells one load's rows from another's.
const (
	CycleStamp = "etl_cycle"
	TimeStamp  = "etl_time"
	LoadStamp  = "etl_load"
)

// Stamps are the columns that a load adds, to say where a row came from.
var Stamps = []warehouse.Column{
	{Name: CycleStamp, Type: rows.Type{Kind: rows.Text}},
	{Name: TimeStamp, Type: rows.Type{Kind: rows.TimestampTZ}},
	{Name: LoadStamp, Type: rows.Type{Kind: rows.Int}},
}

// IsStamp ignores letter case, since Oracle stores the names in capitals.
func IsStamp(name string) bool {
	return slices.ContainsFunc(Stamps, func(c warehouse.Column) bool { return strings.EqualFold(c.Name, name) })
}

// The columns that mode scd2 adds.
const (
	ValidFrom = "valid_from"
	ValidTo   = "valid_to"
)

// IsOwnColumn tells whether Weir itself fills a column in a mode.
func IsOwnColumn(mode spec.Mode, name string) bool {
	return IsStamp(name) || mode == spec.SCD2 && (strings.EqualFold(name, ValidFrom) || strings.EqualFold(name, ValidTo))
}
