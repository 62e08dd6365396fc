// Package stages keeps the notes of staging tables in a table, for the engines that cannot keep them as comments.
package stages

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

const format = 1

// definition has a row for each staging table.
var definition = warehouse.OwnTable{
	Name: "weir_stages",
	Key:  []warehouse.OwnColumn{warehouse.ShortText("stage", 600)},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.LongText("note")},
}

// Notes is embedded by a database to make it a warehouse.Stager. DB is that database.
type Notes struct{ DB warehouse.Database }

var _ warehouse.Stager = Notes{}

// Sweep implements warehouse.Stager.
func (n Notes) Sweep(ctx context.Context, prefix, keep string) error {
	return n.DB.Transact(ctx, nil, func(tx warehouse.Tx) error {
		table, err := definition.Find(ctx, tx)
		if table == nil || err != nil {
			return err
		}
		found, err := warehouse.All(ctx, tx, "select stage from "+table.SQL)
		if err != nil {
			return err
		}
		for _, row := range found {
			if name := strings.ToLower(tx.Dialect().Bare(*row[0])); !strings.HasPrefix(name, prefix) || name == keep {
				continue
			}
			if err := warehouse.Drop(ctx, tx, *row[0]); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "delete from "+table.SQL+" where stage = "+tx.Dialect().Text(*row[0]))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// SaveNote implements warehouse.Stager.
func (Notes) SaveNote(ctx context.Context, tx warehouse.Tx, stage, note string) error {
	table, err := definition.Ensure(ctx, tx)
	if err != nil {
		return err
	}
	return warehouse.Put(ctx, tx, table.SQL, []warehouse.Field{{Name: "stage", SQL: tx.Dialect().Text(stage)}},
		[]warehouse.Field{{Name: "format", SQL: fmt.Sprint(format)}, {Name: "note", SQL: tx.Dialect().Text(note)}})
}

// Note implements warehouse.Stager.
func (Notes) Note(ctx context.Context, tx warehouse.Tx, stage string) (string, error) {
	found, err := warehouse.All(ctx, tx,
		"select format, note from "+definition.Name+" where stage = "+tx.Dialect().Text(stage))
	if len(found) == 0 || err != nil {
		return "", err
	}
	if stored := warehouse.Text(found[0][0]); stored != fmt.Sprint(format) {
		return "", fmt.Errorf("%s holds a row in format %s, and this Weir reads only up to %d; upgrade Weir",
			definition.Name, stored, format)
	}
	return warehouse.Text(found[0][1]), nil
}
