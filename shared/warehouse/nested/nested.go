// Package nested makes one transaction stand in for a whole database. It is never committed, so nothing that is done
// in it stays, however the process ends.
package nested

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

var errTakeBack = errors.New("the trial is over")

// Within gives work a database whose changes are all taken back when it returns. Unlike others, that one may be used
// by only one goroutine at a time.
func Within(ctx context.Context, db warehouse.Database, work func(warehouse.Database) error) error {
	var failure error
	err := warehouse.OrBlank(db).Transact(ctx, nil, func(tx warehouse.Tx) error {
		nester, able := tx.(warehouse.Nester)
		if !able {
			return fmt.Errorf("steps cannot be tried on %s", sqltext.EngineNamed(db.Dialect().Engine).Title)
		}
		failure = work(database{tx, nester})
		return errTakeBack
	})
	if errors.Is(err, errTakeBack) {
		return failure
	}
	return err
}

type database struct {
	tx     warehouse.Tx
	nester warehouse.Nester
}

func (db database) Dialect() warehouse.Dialect { return db.tx.Dialect() }

func (db database) Read(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.tx.Inspect(ctx, work)
}

func (db database) Transact(ctx context.Context, _ io.Writer, work func(warehouse.Tx) error) error {
	return db.nester.Nest(ctx, func() error { return work(db.tx) })
}

func (database) Session(context.Context, io.Writer, func(warehouse.Writer) error) error {
	return warehouse.ErrCannotBeTried
}

func (database) Close() error { return nil }
