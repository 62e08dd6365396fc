package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/warehouse"
)

// join visits each key of two queries, in order, with the rows of numbers that each side has for it, of which it
// gives at most two. Databases do not sort alike and the keys may not fit in memory, so they meet in a temporary one.
func join(ctx context.Context, sides [2]keyedQuery, visit func(key []string, rows [2][][]*string) error) error {
	// With no name, SQLite keeps what outgrows its cache in a file that it has already deleted.
	scratch, err := sqlite3.Open("")
	if err != nil {
		return err
	}
	defer scratch.Close()
	scratch.SetInterrupt(ctx)
	width := len(sides[0].keys)
	var keys, order []string
	for i := range width {
		keys = append(keys, fmt.Sprintf("k%d", i))
		order = append(order, fmt.Sprintf("cast(k%[1]d as real), k%[1]d", i))
	}
	columns := strings.Join(append(keys, "side", "numbers"), ", ")
	if err := scratch.Exec("pragma temp_store = file; pragma journal_mode = off; begin; create table sides (" +
		columns + ")"); err != nil {
		return err
	}
	insert, _, err := scratch.Prepare("insert into sides values (?, ?" + strings.Repeat(", ?", width) + ")")
	if err != nil {
		return err
	}
	defer insert.Close()
	for i, side := range sides {
		err := side.each(ctx, func(key, numbers []*string) error { return spill(insert, side, i, key, numbers) })
		if err != nil {
			return fmt.Errorf("%s: %w", sideNames[i], err)
		}
	}
	sorted, _, err := scratch.Prepare("select * from sides order by " + strings.Join(append(order, "side"), ", "))
	if err != nil {
		return err
	}
	defer sorted.Close()
	return merge(sorted, width, visit)
}

func spill(insert *sqlite3.Stmt, from keyedQuery, side int, key, numbers []*string) (err error) {
	for i, column := range from.keys {
		err = errors.Join(err, insert.BindText(i+1, label(key[i], column.Type.Kind.Numeric())))
	}
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = warehouse.Text(number)
	}
	return errors.Join(err, insert.BindInt(len(key)+1, side), insert.BindText(len(key)+2, strings.Join(texts, ",")),
		insert.Exec())
}

func merge(sorted *sqlite3.Stmt, width int, visit func(key []string, rows [2][][]*string) error) error {
	var current []string
	var rows [2][][]*string
	for sorted.Step() {
		key := make([]string, width)
		for i := range key {
			key[i] = sorted.ColumnText(i)
		}
		if current != nil && !slices.Equal(key, current) {
			if err := visit(current, rows); err != nil {
				return err
			}
			rows = [2][][]*string{}
		}
		current = key
		numbers := pointers(strings.Split(sorted.ColumnText(width+1), ","))
		for i, number := range numbers {
			if *number == "" {
				numbers[i] = nil
			}
		}
		if side := sorted.ColumnInt(width); len(rows[side]) < 2 {
			rows[side] = append(rows[side], numbers)
		}
	}
	if err := sorted.Err(); err != nil || current == nil {
		return err
	}
	return visit(current, rows)
}
