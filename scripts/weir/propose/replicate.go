package propose

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/warehouse"
)

var secretColumn = regexp.MustCompile(`(?i)passw|secret|token|api_?key|(^|_)(pwd|salt|ssn|cvv)($|_)`)

// ReplicateStep writes the step that copies all of some tables. It points out the columns that look secret.
func ReplicateStep(source, target string, tables []api.Table) string {
	var patterns, secrets []string
	for _, table := range tables {
		parts := warehouse.SplitName(table.Name)
		parts[len(parts)-1] = "*"
		patterns = lists.AppendNew(patterns, strings.Join(parts, "."))
		for _, column := range table.Columns {
			if secretColumn.MatchString(column.Name) {
				secrets = append(secrets, table.Name+"."+column.Name)
			}
		}
	}
	to := "connection: " + yamlScalar(target)
	if source == target {
		to += ", prefix: copy_"
	}
	lines := []string{
		"- name: copy", "  layer: interface", "  replicate:",
		fmt.Sprintf("    from: {connection: %s, tables: %s}", yamlScalar(source), yamlList(patterns)),
		"    to: {" + to + "}",
	}
	if len(secrets) > 0 {
		lines = append(lines, "    # Some columns look secret. To leave them out, add this to from:",
			"    # exclude: "+yamlList(secrets))
	}
	return strings.Join(lines, "\n") + "\n"
}
