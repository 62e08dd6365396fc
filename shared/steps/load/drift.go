package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// checkDrift compares a source's columns with those that it had at the last load. It fails the load where going on
// would lose values, and otherwise warns.
func (l *load) checkDrift(ctx context.Context, offered []warehouse.Column, target *warehouse.Table) error {
	now := extracts.Shape{Source: digestOf(l.From.Connection, l.From.Table, l.From.Query)}
	for _, column := range offered {
		if !steps.IsStamp(column.Name) {
			now.Columns = append(now.Columns, extracts.Column{Name: column.Name, Type: typeText(column)})
		}
	}
	var before extracts.Shape
	book, err := extracts.Open(ctx, l.db, l.job)
	if err != nil {
		return err
	}
	err = l.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		before, err = book.Shape(ctx, reader)
		return err
	})
	if err != nil || before.Source == now.Source && slices.Equal(before.Columns, now.Columns) {
		return err
	}
	if l.shape = &now; before.Source != now.Source {
		return nil
	}
	return l.reportDrift(before.Columns, now.Columns, target)
}

// checkInsideDrift is checkDrift for a table in the target's database. One that is missing fails later.
func (l *load) checkInsideDrift(ctx context.Context, target *warehouse.Table) error {
	if l.From.Table == "" {
		return nil
	}
	var source *warehouse.Table
	err := l.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		source, err = warehouse.Find(ctx, reader, l.from)
		return err
	})
	if source == nil || err != nil {
		return err
	}
	return l.checkDrift(ctx, source.Columns, target)
}

func (l *load) reportDrift(before, now []extracts.Column, target *warehouse.Table) error {
	find := func(columns []extracts.Column, name string) int {
		return slices.IndexFunc(columns, func(c extracts.Column) bool { return c.Name == name })
	}
	// Without columns, the load copies the source's columns to those of the same name.
	copying := len(l.Columns) == 0 && target != nil
	inTarget := func(name string) bool {
		_, found := target.Column(name)
		return found
	}
	var faults []string
	for _, column := range before {
		switch {
		case find(now, column.Name) >= 0:
		case copying && inTarget(column.Name):
			faults = append(faults, fmt.Sprintf("has lost the column %s, which %s has", column.Name, l.table))
		default:
			l.source.warn("%s has lost the column %s", l.from, column.Name)
		}
	}
	for _, column := range now {
		switch at := find(before, column.Name); {
		case at < 0 && copying && !inTarget(column.Name) && !l.isChangeKind(wanted{Name: column.Name}):
			faults = append(faults, fmt.Sprintf("has gained the column %s (%s), which %s in %s lacks", column.Name, column.Type, l.table, l.To.Connection))
		case at < 0:
			l.source.warn("%s has gained the column %s (%s)", l.from, column.Name, column.Type)
		case before[at].Type != column.Type:
			l.source.warn("%s has changed the column %s from %s to %s", l.from, column.Name, before[at].Type, column.Type)
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("%s %s, so nothing was loaded. Alter the table to match, or list the columns to load under columns", l.from, strings.Join(faults, ", and "))
	}
	return nil
}

func typeText(column warehouse.Column) string {
	text := column.Type.String()
	if column.Type.Length > 0 {
		text += fmt.Sprintf("(%d)", column.Type.Length)
	}
	return cmp.Or(column.Native, text)
}

func digestOf(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// findSource finds a column of a table or query by the name that a step has for it.
func (l *load) findSource(offered []warehouse.Column, name string) (warehouse.Column, error) {
	names := steps.ColumnNames(offered)
	if at := slices.Index(names, name); at >= 0 {
		return offered[at], nil
	}
	at := findHeading(names, name)
	if at == nil {
		at = findHeading(names, l.dialect.Stored(name))
	}
	if len(at) != 1 {
		return warehouse.Column{}, fmt.Errorf("%s has no column %q%s", l.from, name, suggest.Hint(name, names))
	}
	return offered[at[0]], nil
}
