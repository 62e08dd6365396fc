package postgres

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

func (s *session) Keep(ctx context.Context, table, query string) (int64, error) {
	kept, err := s.Exec(ctx, "create table "+table+" as "+query)
	if err != nil {
		return 0, err
	}
	return kept, s.Hide(ctx, table)
}

// Hide takes back whatever the schema's default privileges grant on a new table.
func (s *session) Hide(ctx context.Context, table string) error {
	grantees, err := warehouse.All(ctx, s,
		fmt.Sprintf(`select distinct case grantee when 0 then 'public' else grantee::regrole::text end
		from pg_class, aclexplode(relacl) where oid = to_regclass(%s) and grantee <> relowner`, literal(table)))
	if err != nil {
		return err
	}
	for _, grantee := range grantees {
		if _, err := s.Exec(ctx, "revoke all on "+table+" from "+*grantee[0]); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Materialize(ctx context.Context, query string) ([]warehouse.Column, int64, error) {
	count, err := s.Exec(ctx, fmt.Sprintf("create temporary table %s on commit drop as select row_number() over () "+
		"as %s, * from (%s) as source",
		warehouse.MaterializedTable, warehouse.RowNumber, query))
	if err != nil {
		return nil, 0, err
	}
	table, err := s.Describe(ctx, "pg_temp."+warehouse.MaterializedTable)
	if err != nil {
		return nil, 0, err
	}
	return table.Columns[1:], count, nil
}
