package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/propose"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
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
	// Step is the YAML that replicates them, or loads the one that was asked for.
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
func namesConnection(target *session.Target, name string) bool {
	if info, err := os.Stat(target.Project.Find(name)); err == nil && !info.IsDir() {
		return false
	}
	if _, listed := target.Project.Connections()[name]; listed {
		return true
	}
	_, err := target.RemoteURL()
	return err == nil && filepath.Ext(name) == "" && !strings.ContainsAny(name, `/\`)
}

func inspectConnection(
	ctx context.Context, term *terminal.Terminal, project *folder.Project, s *session.Session, args []string,
) error {
	result, err := lookAt(ctx, s, args[0], args[1:])
	if err != nil {
		return err
	}
	result.Step = proposeStep(result, targetFor(project, args[0]), len(args) > 1)
	return term.Show(result, func() {
		comment := func(format string, args ...any) {
			fmt.Fprintln(term.Out, screen.Escape("# "+fmt.Sprintf(format, args...), ""))
		}
		if len(args) == 1 {
			comment("%s answers, and has %s.", args[0], steps.Count(int64(len(result.Tables)), "table"))
		}
		for _, table := range result.Tables {
			describeBrowsed(table, comment)
		}
		if len(args) == 1 && len(result.Tables) > 0 {
			comment("For one table's step: %s", term.Command("inspect", args[0], "TABLE"))
		}
		fmt.Fprint(term.Out, result.Step)
	})
}

// proposeStep is empty if there is nothing to copy.
func proposeStep(found browsed, target string, named bool) string {
	var tables []api.Table
	for _, one := range found.Tables {
		if !one.View && !one.Virtual {
			tables = append(tables, api.Table{Name: one.Name, Key: one.Key, Columns: one.Columns})
		}
	}
	switch {
	case len(tables) == 0:
		return ""
	case named:
		return propose.TableStep(found.Connection, target, tables[0])
	}
	return propose.ReplicateStep(found.Connection, target, tables)
}

// lookAt describes the named table, or else lists them all.
func lookAt(ctx context.Context, s *session.Session, connection string, named []string) (browsed, error) {
	result := browsed{Connection: connection, Tables: []browsedTable{}}
	if len(named) > 0 {
		table, err := api.GetTable.Call(ctx, s, api.TableQuery{Connection: connection, Name: named[0]})
		result.Tables = append(result.Tables, browsedTable{
			Listed: warehouse.Listed{Name: table.Name}, Key: table.Key, Columns: table.Columns,
		})
		return result, err
	}
	listed, err := api.ListTables.Call(ctx, s, api.ConnectionPath{Connection: connection})
	for i, one := range listed {
		entry := browsedTable{Listed: one}
		if i < maxDescribed {
			table, err := api.GetTable.Call(ctx, s, api.TableQuery{Connection: connection, Name: one.Name})
			entry.Key = table.Key
			entry.Columns = table.Columns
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
	case table.Virtual:
		comment("%s (a virtual table, or a part of one)", table.Name)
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
func targetFor(project *folder.Project, source string) string {
	connections := project.Connections()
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
