package publish

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// takesAll tells whether a column takes every value of another as it is.
func takesAll(has, want warehouse.Column) bool {
	return has.Untyped || want.Untyped || strings.EqualFold(has.Native, want.Native) || has.Type.Holds(want.Type)
}

// widen gives a table's column a type for both its own values and those of want, if it needs one and there is one.
func (t *Target) widen(has, want warehouse.Column) (wider warehouse.Column, widens bool) {
	d := t.dialect
	switch {
	case takesAll(has, want) || !t.canRetype(has, want):
		return want, false
	case want.Type.Holds(has.Type):
		return want, true
	case t.step.Model:
		// Where the values show an expression's type, a sum may be whole on one day and not on the next.
		return want, d.NoLimits && has.Type.Kind == rows.Int && want.Type.Kind == rows.Float
	}
	want.Type, widens = has.Type.WithRoomFor(want.Type)
	want.Native = d.TypeName(want.Type)
	return want, widens
}

// canRetype tells whether the database can change a column's type, and keep all else about it.
func (t *Target) canRetype(has, want warehouse.Column) bool {
	d, partition := t.dialect, t.step.To.Partition
	switch {
	case d.Reshaping.Retype == nil,
		partition != nil && d.Layout.Lists != nil && strings.EqualFold(partition.Column(), has.Name):
		return false
	case t.isKey(has):
		// On SQLite, a key may be the rowid, and foreign keys go by how it is stored.
		return !d.NoLimits && (d.Merging.KeyType == nil || d.Merging.KeyType(want, len(t.step.Key)+1) == want.Native)
	}
	// MySQL's statement defines the column anew. On SQLite such a column may be the rowid.
	return t.step.Model || !has.NotNull && !has.HasDefault || !d.DDLCommits && !d.NoLimits
}

func (t *Target) isKey(column warehouse.Column) bool {
	return slices.ContainsFunc(t.step.Key, func(name string) bool { return strings.EqualFold(name, column.Name) })
}
