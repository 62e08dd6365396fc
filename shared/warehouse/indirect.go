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
