package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// paging reads an increment in the order of its key, so that it can stop and go on from another snapshot. What changes
// meanwhile lies above the watermark, and the next run reads it.
type paging struct {
	relation  *relation
	increment *increment
	progress  *Progress
	// key has the places of its columns among those that are read.
	key []int
	// isPrimary is set if the source's own index puts the rows in an order with no ties.
	isPrimary bool
}

// newPaging returns nil if the load need not pause, or cannot.
func (s *Source) newPaging() *paging {
	p := &paging{relation: s.relation, increment: s.increment, progress: &s.progress, key: s.keyPlaces()}
	if s.job.PauseAt.IsZero() && s.job.Checkpoint == nil || p.key == nil || s.relation.dialect.NoLimits {
		return nil
	}
	var names []string
	for _, at := range p.key {
		if s.relation.selected[at].Type.Kind == rows.Float {
			return nil
		}
		names = append(names, s.relation.selected[at].Name)
	}
	p.isPrimary = slices.Equal(names, s.relation.primary)
	if p.isPrimary {
		// An enum may sort by its list, and yet compare as text.
		p.isPrimary = !slices.ContainsFunc(s.relation.described.Columns, func(c warehouse.Column) bool {
			return slices.Contains(names, c.Name) && strings.Contains(c.Native, "('")
		})
	}
	return p
}

func (p *paging) read(ctx context.Context, pauseAt time.Time, pass func(*rows.Batch) error) (paused bool, err error) {
	var order, present []string
	for i, at := range p.key {
		name := p.relation.dialect.Quote(p.relation.selected[at].Name)
		order = append(order, p.ordered(name, i))
		present = append(present, name+" is not null")
	}
	within, keyed := p.increment.condition(), strings.Join(present, " and ")
	if p.progress.After == nil && !p.isPrimary {
		if err := p.relation.scan(ctx, p.relation.selectWhere(within, "not ("+keyed+")"), pass); err != nil {
			return false, err
		}
	}
	query := p.relation.selectWhere(within, keyed, p.beyond(order)) + " order by " + strings.Join(order, ", ")
	err = p.relation.scan(ctx, query, func(batch *rows.Batch) error {
		if pauseAt.IsZero() || time.Now().Before(pauseAt) || !batch.Full() || !p.cut(batch) {
			return pass(batch)
		}
		return cmp.Or(pass(batch), errEnough)
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

func (p *paging) ordered(expression string, i int) string {
	if p.isPrimary {
		return expression
	}
	return p.relation.dialect.Exactly(expression, p.relation.selected[p.key[i]])
}

// beyond is the condition for the keys after the last one read.
func (p *paging) beyond(order []string) (condition string) {
	for i, value := range slices.Backward(p.progress.After) {
		value = p.ordered(value, i)
		if condition == "" {
			condition = order[i] + " > " + value
		} else {
			condition = fmt.Sprintf("%s >= %s and (%[1]s > %[2]s or %s)", order[i], value, condition)
		}
	}
	return condition
}

// cut ends a batch after the last key that has all its rows in it, if there is one, and notes that key.
func (p *paging) cut(batch *rows.Batch) bool {
	keyOf := func(row []rows.Value) (key []string) {
		for _, at := range p.key {
			t := p.relation.selected[at].Type
			if row[at].Odd {
				return nil
			}
			key = append(key, p.relation.dialect.Value(string(row[at].AppendText(nil, t)), t))
		}
		return key
	}
	last := keyOf(batch.Row(batch.Len() - 1))
	for n := batch.Len(); n > 0; n-- {
		if key := keyOf(batch.Row(n - 1)); key != nil && (p.isPrimary || !slices.Equal(key, last)) {
			p.progress.After, batch.Values = key, batch.Values[:n*batch.Width]
			return true
		}
	}
	return false
}
