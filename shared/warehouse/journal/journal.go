// Package journal makes CREATE TABLE and DROP TABLE part of a transaction, on engines where they would commit it.
//
// The table weir_pending lists the tables that exist, but should not. To create a table, a second connection lists it
// and then makes it, and the transaction takes it off the list. To drop one, the transaction lists it. However the
// transaction then ends, even in a crash, Sweep drops just what it should.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// TableName names the table that holds the list.
	TableName = "weir_pending"
	format    = 1
	// notYetCreated is the shape of a table that is about to be created.
	notYetCreated = "-"
)

// shape tells a listed table from another that someone has since given its name.
var definition = warehouse.OwnTable{
	Name: TableName,
	Key:  []warehouse.OwnColumn{warehouse.ShortText("name", 600)},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.ShortText("shape", 64)},
}

// Conn is an engine's plain connection, which unlike Describe also sees the tables that are listed as pending. Tables
// are named in full, as SQL, and always in the same way.
type Conn interface {
	warehouse.Writer
	// Journal gives the full name of weir_pending, as SQL.
	Journal() string
	// Shape gives a signature of up to 64 characters, which changes if a table is made again in another way. It is
	// empty if the table is missing.
	Shape(ctx context.Context, table string) (string, error)
	// TryLock takes a lock that lasts as long as the connection, unless another connection holds it.
	TryLock(ctx context.Context, name string) (bool, error)
	// DropNow drops a table, or fails rather than wait long for its readers.
	DropNow(ctx context.Context, table string) error
}

// Changes are the tables that one transaction creates and drops. Once it has ended and given up its locks, call Sweep
// if Made is set.
type Changes struct {
	// Tx is the transaction's connection, and Lock its warehouse.Tx.Lock, whose names are those of Conn.TryLock.
	Tx   Conn
	Lock func(ctx context.Context, name string) error
	// Side lends another connection, on which each statement commits.
	Side func(ctx context.Context, work func(Conn) error) error
	Made bool

	dropped []string
}

func lockName(table string) string { return "pending " + table }

func ofTable(conn Conn, table string) string { return " where name = " + conn.Dialect().Text(table) }

func list(ctx context.Context, conn Conn, table, shape string) error {
	text := conn.Dialect().Text
	return warehouse.ExecAll(ctx, conn,
		fmt.Sprintf("insert into %s (name, format, shape) values (%s, %d, %s)",
			conn.Journal(), text(table), format, text(shape)))
}

func unlist(ctx context.Context, conn Conn, table string) error {
	return warehouse.ExecAll(ctx, conn, "delete from "+conn.Journal()+ofTable(conn, table))
}

// begin makes sure of the list, and keeps other connections from sweeping table.
func (c *Changes) begin(ctx context.Context, table string) error {
	c.Made = true
	if err := c.Lock(ctx, lockName(table)); err != nil {
		return err
	}
	if shape, err := c.Tx.Shape(ctx, c.Tx.Journal()); shape != "" || err != nil {
		return err
	}
	return c.Side(ctx, func(side Conn) error {
		err := warehouse.ExecAll(ctx, side, definition.Statements(side.Dialect())...)
		// Another connection may have been first.
		if shape, _ := side.Shape(ctx, side.Journal()); err != nil && shape == "" {
			return fmt.Errorf("cannot create the table %s: %w", TableName, err)
		}
		return nil
	})
}

// Create implements warehouse.Definer.
func (c *Changes) Create(ctx context.Context, table string, statements []string) error {
	if slices.Contains(c.dropped, table) {
		return errors.New("this database cannot drop a table and make it anew in one transaction; " +
			"roll the run back first")
	}
	if err := c.begin(ctx, table); err != nil {
		return err
	}
	if err := c.Side(ctx, func(side Conn) error { return create(ctx, side, table, statements) }); err != nil {
		return err
	}
	return unlist(ctx, c.Tx, table)
}

func create(ctx context.Context, side Conn, table string, statements []string) error {
	if err := dropIfUnused(ctx, side, table); err != nil {
		return err
	}
	if shape, err := side.Shape(ctx, table); err != nil {
		return err
	} else if shape != "" {
		return errors.New("it exists already")
	}
	if err := list(ctx, side, table, notYetCreated); err != nil {
		return err
	}
	// The statements run to their end, since a table whose shape went unrecorded would not be swept.
	ctx = context.WithoutCancel(ctx)
	failure := warehouse.ExecAll(ctx, side, statements...)
	shape, err := side.Shape(ctx, table)
	if err == nil && shape != "" {
		err = warehouse.ExecAll(ctx, side,
			"update "+side.Journal()+" set shape = "+side.Dialect().Text(shape)+ofTable(side, table))
	}
	return cmp.Or(failure, err)
}

// Drop implements warehouse.Definer.
func (c *Changes) Drop(ctx context.Context, table string) error {
	if err := c.begin(ctx, table); err != nil {
		return err
	}
	shape, err := c.Tx.Shape(ctx, table)
	if shape == "" || err != nil {
		return err
	}
	c.dropped = append(c.dropped, table)
	if err := unlist(ctx, c.Tx, table); err != nil {
		return err
	}
	return list(ctx, c.Tx, table, shape)
}

// Hides tells whether Describe should take a table for missing. It fails if there is no list.
func Hides(ctx context.Context, conn Conn, table string) (bool, error) {
	listed, err := listedShape(ctx, conn, table)
	if listed == "" || listed == notYetCreated {
		return listed == notYetCreated, err
	}
	shape, err := conn.Shape(ctx, table)
	return shape == listed, err
}

func listedShape(ctx context.Context, conn Conn, table string) (string, error) {
	found, err := warehouse.All(ctx, conn, "select format, shape from "+conn.Journal()+ofTable(conn, table))
	if len(found) == 0 || err != nil {
		return "", err
	}
	if stored := warehouse.Text(found[0][0]); stored != fmt.Sprint(format) {
		return "", fmt.Errorf("%s holds an entry in format %s, and this Weir reads only up to %d; upgrade Weir",
			TableName, stored, format)
	}
	return warehouse.Text(found[0][1]), nil
}

// Sweep drops the listed tables that no transaction is working on. conn is outside any transaction, and is left
// holding locks. It fails if there is no list.
func Sweep(ctx context.Context, conn Conn) error {
	listed, err := warehouse.All(ctx, conn, "select name from "+conn.Journal())
	for _, row := range listed {
		free, failure := conn.TryLock(ctx, lockName(*row[0]))
		if free {
			failure = dropIfUnused(ctx, conn, *row[0])
		}
		err = errors.Join(err, failure)
	}
	return err
}

// dropIfUnused takes a table off the list. It drops it, unless someone has altered it or put rows in it.
func dropIfUnused(ctx context.Context, conn Conn, table string) error {
	listed, err := listedShape(ctx, conn, table)
	if listed == "" {
		return err
	}
	shape, err := conn.Shape(ctx, table)
	if err != nil {
		return err
	}
	unwanted := shape != "" && strings.HasPrefix(strings.ToLower(conn.Dialect().Bare(table)), "weir_")
	if shape == listed && !unwanted {
		used, err := warehouse.Any(ctx, conn, table, "1 = 1")
		if err != nil {
			return err
		}
		unwanted = !used
	}
	if unwanted {
		if err := conn.DropNow(ctx, table); err != nil {
			return fmt.Errorf("cannot drop %s, which an earlier step left: %w", table, err)
		}
	}
	return unlist(ctx, conn, table)
}
