package audit

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Unique lists columns that together form a key.
type Unique []string

// formHints has a form suggest the columns of the table.
func (Unique) formHints() string { return "columns" }

// Kind implements spec.TestDefinition.
func (Unique) Kind() string { return "unique" }

// Traits implements spec.TestDefinition.
func (list Unique) Traits() spec.TestTraits {
	return spec.TestTraits{Columns: list, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (Unique) Uses() spec.Uses { return spec.Uses{} }

// Check implements spec.TestDefinition.
func (list Unique) Check(c spec.Checker, n *decode.Node, _ spec.Audited) {
	checkColumnList(c, n, list.Kind(), list)
}

// run counts the keys that several rows have. A row whose key is all NULL has no key.
func (Unique) run(ctx context.Context, c *check) (found outcome, err error) {
	columns, err := c.columns(c.Columns())
	if err != nil {
		return found, err
	}
	var names, shown, keys, present []string
	for _, column := range columns {
		names = append(names, column.Name)
		shown = append(shown, c.audit.grouped(column)+" as "+c.audit.dialect.Quote(column.Name))
		keys = append(keys, c.audit.groupKey(column))
		present = append(present, column.sql+" is not null")
	}
	repeated := fmt.Sprintf("select %s, count(*) as occurrences %s and (%s) group by %s having count(*) > 1",
		strings.Join(shown, ", "), c.subject.from, strings.Join(present, " or "), strings.Join(keys, ", "))
	count, err := c.audit.count(ctx, "from ("+repeated+") repeated")
	if err != nil {
		return found, err
	}
	key := strings.Join(names, ", ")
	found = counted(count)
	if !found.failed {
		found.message = fmt.Sprintf("no repeated keys in %s, out of %s", key, steps.Count(c.subject.Rows, "row"))
		return found, nil
	}
	found.message = fmt.Sprintf("%s in %s", steps.Count(count, "repeated key"), key)
	found.sample, err = c.sample(ctx, repeated, append([]string{"-count(*)"}, keys...))
	return found, err
}
