package warehouse

import (
	"context"
	"fmt"
	"slices"
)

// Sequencer is a Tx that can move the sequences from which columns take their numbers.
type Sequencer interface {
	// AdvanceSequences stands behind the function of that name.
	AdvanceSequences(ctx context.Context, table Table, filled []string) (warnings []string, err error)
}

// AdvanceSequences is called once a load has put its own values in some columns of a table. It sees to it that the
// numbers which the database gives those columns, after tx has committed, are past them. It warns where it cannot.
func AdvanceSequences(ctx context.Context, tx Tx, table Table, filled []Column) (warnings []string, err error) {
	var names []string
	for _, column := range filled {
		if own, _ := table.Column(column.Name); own.HasDefault && own.Type.Kind.Numeric() {
			names = append(names, own.Name)
		}
	}
	if sequencer, ok := tx.(Sequencer); ok && len(names) > 0 {
		return sequencer.AdvanceSequences(ctx, table, names)
	}
	d := tx.Dialect()
	if len(names) == 0 || d.Sequenced == nil {
		return nil, nil
	}
	found, err := All(ctx, tx, d.Sequenced(table))
	for _, row := range found {
		if slices.Contains(names, Text(row[0])) {
			warnings = append(warnings, Unmoved(d.Bare(table.SQL), Text(row[0]), "Weir cannot move it on this database"))
		}
	}
	return warnings, err
}

// Unmoved is the warning that a column's sequence may be behind its values.
func Unmoved(table, column, why string) string {
	return fmt.Sprintf("the sequence of %s.%s was not moved past the loaded values, so a later insert may repeat one: %s",
		table, column, why)
}
