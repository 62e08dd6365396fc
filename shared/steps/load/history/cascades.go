package history

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// link is a foreign key by which a delete changes the rows of child. All is SQL.
type link struct {
	child    string
	from, to []string
}

// checkCascades fails if deleting some rows of a table would change any other row, which no rollback could restore.
// doomed has those rows. It is a table or a query in brackets, and names no scratch table.
func (h *History) checkCascades(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, doomed string,
) error {
	children, err := warehouse.All(ctx, reader, h.dialect.Cascades(table))
	if err != nil || len(children) == 0 {
		return err
	}
	harmed := *children[0][0]
	if h.dialect.Links != nil {
		if harmed, err = h.firstHarmed(ctx, reader, table, doomed); err != nil {
			return fmt.Errorf("cannot tell whether deleting rows of %s would change others through a foreign key: %w",
				h.show(table.SQL), err)
		}
	}
	if harmed == "" {
		return nil
	}
	return fmt.Errorf("deleting rows of %s would also delete or change other rows in %s, through a foreign key, "+
		"so nothing was changed. "+
		"Delete or change those first, or make the key NO ACTION", h.show(table.SQL), harmed)
}

func (h *History) firstHarmed(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, doomed string,
) (string, error) {
	found, err := warehouse.All(ctx, reader, h.dialect.Links(table))
	if err != nil {
		return "", err
	}
	var links []link
	for i, row := range found {
		if row[2] == nil {
			return h.show(*row[0]), nil
		}
		if i == 0 || *row[0] != *found[i-1][0] || *row[1] != *found[i-1][1] {
			links = append(links, link{child: *row[0]})
		}
		last := &links[len(links)-1]
		last.from = append(last.from, *row[2])
		last.to = append(last.to, h.dialect.Quote(warehouse.Text(row[3])))
	}
	for _, l := range links {
		if harms, err := l.harms(ctx, reader, table, doomed); harms || err != nil {
			return h.show(l.child), err
		}
	}
	return "", nil
}

func (l link) harms(ctx context.Context, reader warehouse.Reader, table warehouse.Table, doomed string) (bool, error) {
	child, err := reader.Describe(ctx, l.child)
	if err != nil {
		return false, err
	}
	refers := fmt.Sprintf("(%s) in (select %s from %s parent)",
		strings.Join(l.from, ", "), strings.Join(l.to, ", "), doomed)
	if child.SQL != table.SQL {
		return warehouse.Any(ctx, reader, child.SQL+" child", refers)
	}
	all, err := warehouse.Count(ctx, reader, child.SQL+" child", refers)
	if all == 0 || err != nil {
		return false, err
	}
	goAnyway, err := warehouse.Count(ctx, reader, doomed+" child", refers)
	return all > goAnyway, err
}

// brought is a query, in brackets, of the rows that taking back an entry would delete.
func (h *History) brought(table warehouse.Table, e entry) string {
	if e.Merge == nil {
		return fmt.Sprintf("(select * from %s where %s)", table.SQL, region(e))
	}
	pairs := h.dialect.Pair(table.SQL, e.keys(), named(table, e.Merge.Key))
	return fmt.Sprintf("(select t.* from %s where s.weir_action = %d)", pairs.From(), Inserted)
}
