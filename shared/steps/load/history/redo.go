package history

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// CheckLift picks, of some loads given last first, those that stand in a table. It says why they cannot be lifted off,
// and changes nothing.
func (h *History) CheckLift(
	ctx context.Context, tx warehouse.Tx, target string, loads []int64,
) (standing []int64, err error) {
	l, err := h.layersOf(ctx, tx, target)
	if err != nil {
		return nil, err
	}
	stands := map[int64]bool{}
	// The oldest copy is the first to expire, and that is quick to find.
	for _, e := range l.stack {
		if e.Void || !slices.Contains(loads, e.Load) {
			continue
		}
		if err := l.checkKept(ctx, e); err != nil {
			return nil, err
		}
		stands[e.Load] = true
	}
	standing = slices.DeleteFunc(slices.Clone(loads), func(load int64) bool { return !stands[load] })
	if len(standing) == 0 {
		return nil, nil
	}
	if children, err := warehouse.All(ctx, tx, h.dialect.Children(target)); err != nil {
		return nil, err
	} else if len(children) > 0 {
		return nil, fmt.Errorf("%s refers to its rows", warehouse.Text(children[0][0]))
	}
	for _, load := range standing {
		if err := l.takeBack(ctx, load); err != nil {
			return nil, err
		}
	}
	return standing, nil
}

// Lift takes a load off a table, which is SQL, as its rollback would. The table stays, and created is set if it now has
// no entry left to say that a load created it.
func (h *History) Lift(ctx context.Context, tx warehouse.Tx, target string, load int64) (created bool, err error) {
	l, err := h.layersOf(ctx, tx, target)
	if err != nil {
		return false, err
	}
	if err := l.takeBack(ctx, load); err != nil {
		return false, err
	}
	return len(l.stack) == 0 && len(l.lifted) > 0 && l.lifted[0].Created,
		l.liftAll(ctx, tx, &Restored{Table: h.show(target)})
}

// Supersede takes back what an upsert's earlier attempts did to the keys that its batch, a table, no longer has. A key
// that another load has brought since stays until that one is taken back. It comes after KeepKeys.
func (c *Change) Supersede(ctx context.Context, batch string) (done Restored, err error) {
	done.Table = c.show(c.table.SQL)
	l, err := c.layersOf(ctx, c.tx, c.table.SQL)
	if err != nil {
		return done, err
	}
	var earlier []int
	dropped := false
	for i, e := range l.stack {
		if e.Load != c.load || e.Void || !e.upserts() || !slices.Equal(e.Merge.Key, c.entry.Merge.Key) {
			continue
		}
		lacks, err := c.lacksKeysOf(ctx, l, e, batch)
		if err != nil {
			return done, err
		}
		earlier = append(earlier, i)
		dropped = dropped || lacks
	}
	if !dropped {
		return done, nil
	}
	for _, i := range earlier {
		l.stack[i].Void, l.stack[i].Superseded = true, true
		l.voided = append(l.voided, l.stack[i])
	}
	l.stack = append(l.stack, c.entry)
	if err := l.takeBack(ctx, noLoad); err != nil {
		return done, err
	}
	return done, l.liftAll(ctx, c.tx, &done)
}

// noLoad has takeBack lift only what is void.
const noLoad = -1

// lacksKeysOf tells whether a batch lacks keys that an entry has. It fails if their rows cannot be taken back.
func (c *Change) lacksKeysOf(ctx context.Context, l *layers, e entry, batch string) (bool, error) {
	key := named(c.table, e.Merge.Key)
	lacking := func(source string) (int64, error) {
		return warehouse.Count(ctx, c.tx, c.dialect.Pair(batch, source, key).Outer(),
			"t."+c.dialect.Quote(key[0].Name)+" is null")
	}
	kept, err := findKept(ctx, c.tx, e.keys())
	if err != nil {
		return false, err
	}
	if kept != nil {
		if count, err := lacking(e.keys()); count == 0 || err != nil {
			return false, err
		}
	}
	cause := l.checkKept(ctx, e)
	if cause == nil || e.Own == "" {
		return cause == nil && kept != nil, nil
	}
	count, err := lacking("(select * from " + c.table.SQL + " where " + e.Own + ")")
	if count == 0 || err != nil {
		return false, err
	}
	return false, fmt.Errorf("the source no longer has %s that this step wrote to %s before, "+
		"and Weir cannot take them back, so nothing was loaded: %w. "+
		"Delete them, or give them their old values and another etl_load; they have %s", steps.Count(count, "row"),
		c.show(c.table.SQL), cause, e.Own)
}
