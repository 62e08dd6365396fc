package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func queryCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:   "query CONNECTION|STEP SQL",
		Short: "Run a read-only query on a connection, or on the tables as a gate would leave them",
		Example: `  weir query dw "select count(*) from calls"
  weir query daily/2026-11-30/review "select * from calls where region is null"`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeConnections(target.Project),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			result, err := query(ctx, s, args[0], args[1])
			if err != nil {
				return err
			}
			if term.JSON {
				list := terminal.JSONList{To: term.Out}
				keys := distinct(result.Columns)
				for _, row := range result.Rows {
					list.Add(orderedRow{keys, row})
				}
				return list.Close()
			}
			table := screen.NewTable(result.Columns...)
			for _, row := range result.Rows {
				table.AddValues(row)
			}
			term.Out.Table(table)
			return nil
		}),
	}
}

// query reads from a connection or at a gate. It tells a step by its slashes, which no connection's name has.
func query(ctx context.Context, s *session.Session, where, sql string) (api.QueryResult, error) {
	if !strings.Contains(where, "/") {
		return api.RunQuery.Call(ctx, s, api.With(api.Query{Connection: where, SQL: sql}))
	}
	id, err := parseStep(where)
	if err != nil {
		return api.QueryResult{}, err
	}
	return api.QueryGate.Call(ctx, s, api.StepWith(id, api.GateQuery{SQL: sql}))
}

// distinct numbers repeated names, since a JSON reader would keep only one of their values.
func distinct(names []string) []string {
	keys := make([]string, 0, len(names))
	for _, name := range names {
		key := name
		for n := 2; slices.Contains(keys, key); n++ {
			key = fmt.Sprint(name, "_", n)
		}
		keys = append(keys, key)
	}
	return keys
}

// orderedRow is a JSON object whose keys keep the order of the columns.
type orderedRow struct {
	keys   []string
	values []*string
}

func (r orderedRow) MarshalJSON() ([]byte, error) {
	object := []byte("{")
	for i, key := range r.keys {
		pair, err := json.Marshal(map[string]*string{key: r.values[i]})
		if err != nil {
			return nil, err
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = append(object, pair[1:len(pair)-1]...)
	}
	return append(object, '}'), nil
}
