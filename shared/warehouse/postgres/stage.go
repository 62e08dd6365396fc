package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-etl/weir/shared/warehouse"
)

var (
	_ warehouse.Stager   = (*database)(nil)
	_ warehouse.Promoter = (*database)(nil)
)

func (db *database) Sweep(ctx context.Context, prefix, keep string) error {
	const lockNotAvailable = "55P03"
	return db.connect(ctx, nil, func(s *session) error {
		found, err := warehouse.All(ctx, s, fmt.Sprintf(
			`select oid::regclass from pg_class where relname >= %s and relname < %s and relkind = 'r' and relname <> %s and pg_has_role(relowner, 'usage')`,
			literal(prefix), literal(prefix+"~"), literal(keep)))
		if err != nil {
			return err
		}
		for _, row := range found {
			// The server may need a moment to notice that the table's last user was killed.
			_, err := s.script(ctx, "set lock_timeout = '2s'; drop table if exists "+*row[0])
			if cause, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || cause.Code != lockNotAvailable) {
				return err
			}
		}
		return nil
	})
}

func (*database) SaveNote(ctx context.Context, tx warehouse.Tx, stage, note string) error {
	_, err := tx.Exec(ctx, fmt.Sprintf("comment on table %s is %s", stage, literal(note)))
	return err
}

func (*database) Note(ctx context.Context, tx warehouse.Tx, stage string) (string, error) {
	found, err := warehouse.All(ctx, tx,
		fmt.Sprintf("select obj_description(to_regclass(%s), 'pg_class')", literal(stage)))
	if err != nil {
		return "", err
	}
	return warehouse.Text(found[0][0]), nil
}

// Promote rewrites no rows: the server keeps a new column's first default for the rows that lack the column.
func (*database) Promote(
	ctx context.Context, tx warehouse.Tx, stage, name string, constants []warehouse.Constant,
) error {
	statements, err := defaultGrants(ctx, tx, stage, dialect.Beside(stage, dialect.Bare(name)))
	if err != nil {
		return err
	}
	statements = append(statements, "comment on table "+stage+" is null")
	for _, c := range constants {
		column := dialect.Quote(c.Name)
		statements = append(statements,
			fmt.Sprintf("alter table %s add column %s %s default %s", stage, column, typeName(c.Type), c.SQL(dialect)),
			fmt.Sprintf("alter table %s alter column %s drop default", stage, column))
	}
	return warehouse.ExecAll(ctx, tx, append(statements, fmt.Sprintf("alter table %s rename to %s", stage, name))...)
}

// defaultGrants gives the statements that grant on a staging table what a new table would get. It finds that out by
// making one.
func defaultGrants(ctx context.Context, tx warehouse.Tx, stage, table string) (statements []string, err error) {
	if _, err := tx.Exec(ctx, "create table "+table+" ()"); err != nil {
		return nil, err
	}
	grants, err := warehouse.All(ctx, tx,
		fmt.Sprintf(`select privilege_type, case grantee when 0 then 'public' else grantee::regrole::text end,
		case when is_grantable then ' with grant option' else '' end
		from pg_class, aclexplode(relacl) where oid = to_regclass(%s) and grantee <> relowner`, literal(table)))
	for _, grant := range grants {
		statements = append(statements, fmt.Sprintf("grant %s on %s to %s%s", *grant[0], stage, *grant[1], *grant[2]))
	}
	return append(statements, "drop table "+table), err
}
