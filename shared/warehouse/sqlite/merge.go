package sqlite

import (
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

var merging = warehouse.Merging{Update: updatePaired, Delete: deletePaired, Analyze: analyzeScratch}

func analyzeScratch(table, _ string) string { return "analyze " + table }

// updatePaired says "or abort" for the same reason as insertFrom.
func updatePaired(p warehouse.Pairing, set []warehouse.Field) string {
	return fmt.Sprintf("update or abort %s as t set %s from %s s where %s",
		p.Target, warehouse.Assignments("", set), p.Source, p.On)
}

// deletePaired avoids EXISTS, which would read the whole target. Its first list can use an index; its second is exact.
func deletePaired(p warehouse.Pairing) string {
	var loose, exact []string
	for _, column := range p.Key {
		name := "t." + names.Quote(column.Name)
		loose = append(loose, name)
		exact = append(exact, comparison{}.Exactly(name, column))
	}
	among := func(key []string) string {
		return fmt.Sprintf("(%s) in (select %s from %s)", strings.Join(key, ", "), strings.Join(loose, ", "), p.From())
	}
	return fmt.Sprintf("delete from %s as t where %s and %s", p.Target, among(loose), among(exact))
}
