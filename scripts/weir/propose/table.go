package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/warehouse"
)

var changeTime = regexp.MustCompile(`(?i)updat|modif|chang`)

// TableStep writes the step that loads a table. It lists no columns, so that the new table keeps the source's own
// types.
func TableStep(source, target string, table api.Table) string {
	parts := warehouse.SplitName(table.Name)
	name := plainName(parts[len(parts)-1], "data")
	if source == target {
		name += "_copy"
	}
	lines := []string{
		"- name: " + yamlScalar(stepNameFor(name)), "  layer: interface", "  load:",
		fmt.Sprintf("    from: {connection: %s, table: %s}", yamlScalar(source), yamlScalar(calendar.Escape(table.Name))),
		fmt.Sprintf("    to: {connection: %s, table: %s}", yamlScalar(target), yamlScalar(name)),
	}
	if len(table.Key) == 0 {
		lines = append(lines, "    mode: replace")
	} else {
		lines = append(lines, "    key: "+yamlList(table.Key), "    mode: sync")
		at := slices.IndexFunc(table.Columns, func(c api.TableColumn) bool {
			return strings.HasPrefix(c.Type, "timestamp") && changeTime.MatchString(c.Name)
		})
		if at >= 0 {
			lines = append(lines, "    # To read only what has changed, and miss deletes, write in place of mode:",
				"    # incremental: {column: "+yamlScalar(table.Columns[at].Name)+"}")
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

var asciiName = regexp.MustCompile(`^\w+$`)

func stepNameFor(table string) string {
	if asciiName.MatchString(table) {
		return table
	}
	return "land"
}
