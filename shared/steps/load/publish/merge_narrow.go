package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// narrowFrom is how many unchanged rows for each changing one make it pay to set the changing ones apart.
const narrowFrom = 3

// narrow gives a merge that pairs only the rows that change something, if those are few. That spares each statement its
// own comparison of the whole batch with the table. allKeys is a query of each key of the whole batch, with its action.
func (m *merge) narrow(ctx context.Context) (part *merge, allKeys string, err error) {
	switch changing := m.tally.Loaded - m.counts.Superseded - m.counts.Unchanged; {
	case changing == 0:
		return m, m.keysOf(fmt.Sprint(int(history.Unchanged)), m.pairs.Source+" s"), nil
	case m.counts.Unchanged < narrowFrom*changing:
		return m, m.keysOf(m.action(), m.outer), nil
	}
	part, action := new(*m), RowColumn(m.dialect)
	action.Name = m.dialect.Stored("weir_action")
	from := fmt.Sprintf("(select s.*, %s as weir_action from %s) s where weir_action <> %d", m.action(), m.outer, history.Unchanged)
	if part.pairs.Source, err = warehouse.CopyJoinable(ctx, m.tx, append(m.shape.Sent(m.dialect), action), m.key, "s", from); err != nil {
		return nil, "", err
	}
	part.outer, err = part.findOuter(ctx)
	return part, m.keysOf(fmt.Sprintf("coalesce(t.weir_action, %d)", history.Unchanged), m.dialect.Pair(part.pairs.Source, m.pairs.Source, m.key).Outer()), err
}

func (m *merge) keysOf(action, from string) string {
	return fmt.Sprintf("select %s, %s as weir_action from %s", m.dialect.NamesOf("s", m.key), action, from)
}
