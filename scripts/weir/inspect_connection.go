package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// maxDescribed is how many of a connection's tables inspect gives the columns of.
const maxDescribed = 50

type browsed struct {
	Connection string         `json:"connection"`
	Tables     []browsedTable `json:"tables"`
	// Step is the YAML that loads the first of them.
	Step string `json:"step,omitempty"`
}

type browsedTable struct {
	warehouse.Listed
	Key     []string          `json:"key,omitempty"`
	Columns []api.TableColumn `json:"columns,omitempty"`
	// Error says why the columns cannot be read, as for a broken view.
	Error string `json:"error,omitempty"`
}

// namesConnection tells whether inspect's argument means a connection rather than a file.
func (a *app) namesConnection(name string) bool {
	if info, err := os.Stat(a.find(name)); err == nil && !info.IsDir() {
		return false
	}
	if _, listed := a.connections()[name]; listed {
		return true
	}
	_, err := a.remoteURL()
	return err == nil && filepath.Ext(name) == "" && !strings.ContainsAny(name, `/\`)
}

// connections is empty where there is no project that can be read.
func (a *app) connections() map[string]string {
	project, _, err := spec.ParseFolder(a.dir, a.env)
	if err != nil {
		return nil
	}
	return project.Connections
}

func (a *app) inspectConnection(ctx context.Context, s *session, args []string) error {
	result, err := lookAt(ctx, s, args[0], args[1:])
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(result.Tables, func(t browsedTable) bool { return t.Columns != nil }); at >= 0 {
		result.Step = extractStep(args[0], a.targetFor(args[0]), result.Tables[at])
	}
	return a.show(result, func() {
		comment := func(format string, args ...any) {
			fmt.Fprintln(a.out, screen.Escape("# "+fmt.Sprintf(format, args...), ""))
		}
		if len(args) == 1 {
			comment("%s answers, and has %s.", args[0], steps.Count(int64(len(result.Tables)), "table"))
		}
		for _, table := range result.Tables {
			describeBrowsed(table, comment)
		}
		if len(result.Tables) > 1 {
			comment("For another table's step: %s", a.commandLine("inspect", args[0], "TABLE"))
		}
		fmt.Fprint(a.out, result.Step)
	})
}

// lookAt describes the named table, or else lists them all.
func lookAt(ctx context.Context, s *session, connection string, named []string) (browsed, error) {
	result := browsed{Connection: connection, Tables: []browsedTable{}}
	if len(named) > 0 {
		table, err := api.GetTable.Call(ctx, s, api.TableQuery{Connection: connection, Name: named[0]})
		result.Tables = append(result.Tables, browsedTable{Listed: warehouse.Listed{Name: table.Name}, Key: table.Key, Columns: table.Columns})
		return result, err
	}
	listed, err := api.ListTables.Call(ctx, s, api.ConnectionPath{Connection: connection})
	for i, one := range listed {
		entry := browsedTable{Listed: one}
		if i < maxDescribed {
			table, err := api.GetTable.Call(ctx, s, api.TableQuery{Connection: connection, Name: one.Name})
			entry.Key, entry.Columns = table.Key, table.Columns
			if err != nil {
				entry.Error = err.Error()
			}
		}
		result.Tables = append(result.Tables, entry)
	}
	return result, err
}

func describeBrowsed(table browsedTable, comment func(string, ...any)) {
	switch {
	case table.Error != "":
		comment("%s: %s", table.Name, table.Error)
	case table.View:
		comment("%s (a view)", table.Name)
	default:
		comment("%s", table.Name)
	}
	for _, column := range table.Columns {
		native := column.Native
		if slices.Contains(table.Key, column.Name) {
			native += ", key"
		} else if column.Required {
			native += ", not null"
		}
		comment("%s", strings.TrimRight(fmt.Sprintf("  %-24s %s", column.Name, native), " "))
	}
}

// targetFor picks the connection that a proposed step loads into.
func (a *app) targetFor(source string) string {
	connections := a.connections()
	if _, has := connections["dw"]; has || connections == nil {
		return "dw"
	}
	for _, name := range slices.Sorted(maps.Keys(connections)) {
		if engine, known := spec.Engine(connections[name]); name != source && (engine != "" || !known) {
			return name
		}
	}
	return source
}

var changeTime = regexp.MustCompile(`(?i)updat|modif|chang`)

// extractStep lists no columns, so that the new table keeps the source's own types.
func extractStep(source, target string, table browsedTable) string {
	parts := warehouse.SplitName(table.Name)
	name := plainName(parts[len(parts)-1], "data")
	if source == target {
		name += "_copy"
	}
	literal := strings.NewReplacer("{{", "{{{{").Replace
	lines := []string{
		"- name: " + yamlScalar(stepNameFor(name)), "  layer: interface", "  load:",
		fmt.Sprintf("    from: {connection: %s, table: %s}", yamlScalar(source), yamlScalar(literal(table.Name))),
		fmt.Sprintf("    to: {connection: %s, table: %s}", yamlScalar(target), yamlScalar(name)),
	}
	if len(table.Key) == 0 {
		lines = append(lines, "    mode: replace")
	} else {
		lines = append(lines, "    key: "+yamlList(table.Key), "    mode: sync")
		if at := slices.IndexFunc(table.Columns, func(c api.TableColumn) bool {
			return strings.HasPrefix(c.Type, "timestamp") && changeTime.MatchString(c.Name)
		}); at >= 0 {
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
