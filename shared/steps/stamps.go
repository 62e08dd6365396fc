package steps

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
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
