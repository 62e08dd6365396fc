package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// reader looks at the tables throughout, as a report would. Each must be wholly in one of the states that are allowed
// at the time, and the gate's tables all in the same one. Held rows are allowed only once the decision is sent.
type reader struct {
	trial *Trial
	stop  func()
	// mutex is held during a look, so that what is allowed does not change under it.
	mutex sync.Mutex
	views []view
}

// view is some tables that are read in one snapshot, and the digests that they may have together.
type view struct {
	names   []string
	allowed []table
}

func (t *Trial) startReader() *reader {
	ctx, cancel := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	r := &reader{trial: t, stop: func() {
		cancel()
		reading.Wait()
	}}
	reading.Go(func() {
		for turn := 0; Sleep(ctx, 10*time.Millisecond) && !t.Failed(); turn++ {
			r.look(turn)
		}
	})
	return r
}

func (r *reader) allow(states ...contents) { r.watch(r.trial.held, states) }

// allowApart lets each of the gate's tables be in another of the states.
func (r *reader) allowApart(states ...contents) { r.watch(nil, states) }

func (r *reader) watch(together []string, states []contents) {
	names := map[string]bool{"published": true}
	for _, s := range states {
		for name, rows := range s {
			// Of the tables that each cycle makes, only the one that is changing is worth a look.
			dated := strings.Contains(name, "_")
			if !strings.HasSuffix(name, ".csv") && (!dated || slices.ContainsFunc(states, func(other contents) bool {
				return len(other[name]) != len(rows)
			})) {
				names[name] = true
			}
		}
	}
	var views []view
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if !slices.Contains(together, name) {
			views = append(views, newView([]string{name}, states))
		}
		if together != nil {
			views = append(views, newView(together, states))
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.views = views
}

func newView(names []string, states []contents) view {
	v := view{names: names}
	for _, s := range states {
		v.allowed = append(v.allowed, s.digests(names))
	}
	return v
}

// digest gives the count of rows as id, and a sum over them as n.
func digest(rows table) row {
	total := row{id: int64(len(rows))}
	for _, r := range rows {
		total.n += (r.id + 1) * (r.n + 1)
	}
	return total
}

func (s contents) digests(names []string) (all table) {
	for _, name := range names {
		all = append(all, digest(s[name]))
	}
	return all
}

// digestQuery gives the digests of tables, in order. As one statement, it has one snapshot. Those that are not among
// the existing tables count as empty.
func digestQuery(names, existing []string) string {
	var parts []string
	for i, name := range names {
		from := source(name)
		if !slices.Contains(existing, name) {
			from = "(select 0 as id, 0 as n) missing where id = 1"
		}
		parts = append(parts, fmt.Sprintf(
			"select %d as place, count(*) as id, coalesce(sum((id + 1) * (n + 1)), 0) as n from %s", i, from))
	}
	return "select id, n from (" + strings.Join(parts, " union all ") + ") digests order by place"
}

func (r *reader) look(turn int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.views) == 0 {
		return
	}
	v := r.views[turn%len(r.views)]
	seen, err := r.trial.dw.snapshot(v.names)
	switch {
	case err != nil:
		r.trial.Errorf("a reader could not read %v: %v", v.names, err)
	case seen == nil:
	case !slices.ContainsFunc(v.allowed, func(allowed table) bool { return slices.Equal(allowed, seen) }):
		r.trial.Errorf("a reader saw %v with the counts and sums %v, where they could be only %v",
			v.names, seen, v.allowed)
	case len(v.names) > 1:
		r.trial.note("(looks by the reader at all the gate's tables)", 1)
	default:
		r.trial.note("(looks by the reader at one table)", 1)
	}
}

// snapshot gives the digests of tables at one moment, or nil if one of them was created or dropped meanwhile.
func (d *Database) snapshot(names []string) (table, error) {
	before, err := d.texts(d.listTables)
	if err != nil {
		return nil, err
	}
	query := digestQuery(names, before)
	seen, err := d.rows(query)
	if err != nil {
		return nil, err
	}
	after, err := d.texts(d.listTables)
	if err != nil || digestQuery(names, after) != query {
		return nil, err
	}
	return seen, nil
}

func source(name string) string {
	switch name {
	case "hits":
		return "(select source_id as id, list_id as n from hits) pairs"
	case "counts":
		return "(select n as id, sales as n from counts) pairs"
	}
	return name
}
