package warehouse

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/sqltext"
)

// BuiltOn maps the name of each view and routine that uses one of some tables, directly or through others, to that
// table. It goes by the words of their SQL, so it errs towards too many. All names are bare, and as sqltext.Folded
// gives them.
func BuiltOn(ctx context.Context, reader Reader, tables []string) (map[string]string, error) {
	d := reader.Dialect()
	stored, err := All(ctx, reader, d.StoredSQL)
	if err != nil {
		return nil, fmt.Errorf("cannot list the views and routines: %w", err)
	}
	users := map[string][]string{}
	for _, row := range stored {
		for _, name := range sqltext.Names(Text(row[1]), d.Engine) {
			users[name] = append(users[name], sqltext.Folded(Text(row[0])))
		}
	}
	built := map[string]string{}
	for _, table := range tables {
		for queue := []string{table}; len(queue) > 0; queue = queue[1:] {
			if built[queue[0]] == "" {
				built[queue[0]] = table
				queue = append(queue, users[queue[0]]...)
			}
		}
	}
	return built, nil
}

// WrittenThrough lists the tables that change when some views are written to, or when any routine among some names is
// called. It reads their SQL, and does not follow triggers, or SQL that is built in text.
func WrittenThrough(ctx context.Context, reader Reader, written, names []string) (tables []string, err error) {
	d := reader.Dialect()
	found, err := All(ctx, reader, d.StoredSQL)
	if err != nil {
		return nil, fmt.Errorf("cannot list the views and routines: %w", err)
	}
	stored := map[string]string{}
	for _, row := range found {
		stored[sqltext.Folded(Text(row[0]))] += Text(row[1]) + "\n;"
	}
	type use struct {
		name    string
		written bool
	}
	seen := map[use]bool{}
	var follow func(name string, written bool)
	follow = func(name string, written bool) {
		name = sqltext.FoldedBare(name)
		if stored[name] == "" || seen[use{name, written}] {
			return
		}
		seen[use{name, written}] = true
		for _, mention := range sqltext.Mentions(stored[name], d.Engine) {
			if written || mention.Verb != "" && mention.Verb != sqltext.Creates {
				tables = append(tables, mention.Table)
				follow(mention.Table, true)
			}
		}
		for _, inner := range sqltext.Names(stored[name], d.Engine) {
			follow(inner, false)
		}
	}
	for _, name := range written {
		follow(name, true)
	}
	for _, name := range names {
		follow(name, false)
	}
	return tables, nil
}
