package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

var (
	_ warehouse.Analyzer  = (*session)(nil)
	_ warehouse.Recoverer = (*session)(nil)
)

// Analyze reads at most 3,000 pages. Since it names columns, autovacuum still analyzes the whole table when it is due.
func (s *session) Analyze(ctx context.Context, table, columns string) error {
	return s.Try(ctx, func() error {
		_, err := s.script(ctx,
			fmt.Sprintf(`set local default_statistics_target = 10; set local statement_timeout = '2s';
			analyze (skip_locked) %s (%s); reset default_statistics_target; reset statement_timeout`, table, columns))
		return err
	})
}

// Try runs work under a savepoint.
func (s *session) Try(ctx context.Context, work func() error) error {
	if _, err := s.script(ctx, "savepoint weir_try"); err != nil {
		return err
	}
	failure, end := work(), "release weir_try"
	if failure != nil {
		end = "rollback to weir_try"
	}
	_, err := s.script(ctx, end)
	return cmp.Or(failure, err)
}
