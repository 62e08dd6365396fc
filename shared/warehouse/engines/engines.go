// Package engines opens a database by its URL.
package engines

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/mysql"
	"github.com/weir-etl/weir/shared/warehouse/oracle"
	"github.com/weir-etl/weir/shared/warehouse/postgres"
	"github.com/weir-etl/weir/shared/warehouse/sqlite"
	"github.com/weir-etl/weir/shared/warehouse/sqlserver"
)

// byEngine has a line for each engine that sqltext describes.
var byEngine = map[string]func(ctx context.Context, url, dir string) (warehouse.Database, error){
	sqltext.Postgres:  postgres.Open,
	sqltext.MySQL:     mysql.Open,
	sqltext.SQLServer: sqlserver.Open,
	sqltext.Oracle:    oracle.Open,
	sqltext.SQLite:    sqlite.Open,
}

// Open returns the database at url. It connects on first use. Relative paths start at projectDir.
func Open(ctx context.Context, url, projectDir string) (warehouse.Database, error) {
	open, ok := byEngine[sqltext.EngineOf(url)]
	if !ok {
		// No part of the URL is shown, since any part of a malformed one may be a password.
		return nil, errors.New("the connection is not a database: its URL must start with " +
			"postgres://, mysql://, sqlserver://, oracle:// or sqlite: (as in sqlite:warehouse.db)")
	}
	return open(ctx, url, projectDir)
}
