package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

var _ warehouse.Analyzer = (*session)(nil)

// Analyze reads at most 3,000 pages. Since it names columns, autovacuum still analyzes the whole table when it is due.
func (s *session) Analyze(ctx context.Context, table, columns string) error {
	_, err := s.script(ctx, "savepoint weir_analyze; set local default_statistics_target = 10; set local statement_timeout = '2s'")
	if err != nil {
		return err
	}
	end := "reset default_statistics_target; reset statement_timeout; release weir_analyze"
	_, failure := s.script(ctx, fmt.Sprintf("analyze (skip_locked) %s (%s)", table, columns))
	if failure != nil {
		end = "rollback to weir_analyze"
	}
	_, err = s.script(ctx, end)
	return cmp.Or(failure, err)
}
