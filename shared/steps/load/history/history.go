// Package history records what each load did to its table, keeps copies of the rows that it replaced, and takes loads
// back.
//
// The table weir_loads has an entry for each time that a load was published. The entries of one target lie on each
// other like layers, and one can be lifted off only if no later one overlaps it.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

const (
	tableName = "weir_loads"
	format    = 1
	// EveryRow is the slice of a load that replaces a whole table.
	EveryRow = "1 = 1"
)

var definition = warehouse.OwnTable{
	Name: tableName,
	Key: []warehouse.OwnColumn{
		warehouse.ShortText("target", 600), warehouse.Integer("layer"), warehouse.Integer("etl_load"),
	},
	Rest: []warehouse.OwnColumn{
		warehouse.Integer("format"), warehouse.ShortText("copy", 600), warehouse.LongText("entry"),
	},
	Index: "etl_load",
}

var hasCopy = warehouse.Filled("copy")

// entry is one publishing of a load. It is a stored format.
type entry struct {
	// Target is the table, as SQL. Layer orders its entries; only appends can share one.
	Target string `json:"target"`
	Layer  int64  `json:"layer"`

	Load    int64     `json:"load"`
	Project string    `json:"project"`
	Env     string    `json:"env"`
	Run     string    `json:"run"`
	Step    string    `json:"step"`
	At      time.Time `json:"at"`

	// Slice is the condition that a replace deleted by. An append has none.
	Slice string `json:"slice,omitempty"`
	// Own is the condition on etl_load that the load's rows meet, if the table has that column.
	Own    string `json:"own,omitempty"`
	Loaded int64  `json:"loaded"`
	// Created is set if this load or one below it created the table.
	Created bool `json:"created,omitempty"`

	// Replaced counts the rows that were put in the table Copy, which had Columns. Copy is empty once it is dropped.
	Replaced int64    `json:"replaced,omitempty"`
	Copy     string   `json:"copy,omitempty"`
	Columns  []string `json:"columns,omitempty"`

	// Merge is set for an upsert or a sync.
	Merge *merged `json:"merge,omitempty"`

	// Versions is set for an scd2.
	Versions *Versions `json:"versions,omitempty"`

	// Follows is set if the table follows a step's columns, and so may gain some that Copy lacks. Filled then names those
	// that the load gave values to.
	Follows bool     `json:"follows,omitempty"`
	Filled  []string `json:"filled,omitempty"`

	// Rollup is set if the target holds the parts of a summary.
	Rollup *Rollup `json:"rollup,omitempty"`

	// Void is set if the load has been rolled back while a later one had replaced this entry's rows. The entry is
	// lifted with that one.
	Void bool `json:"void,omitempty"`
	// Superseded is set too if it was a redo that made the entry void, and the load's later entry stands.
	Superseded bool `json:"superseded,omitempty"`
}

func (e entry) appends() bool { return e.Slice == "" && e.Merge == nil }

func (e entry) name() string { return e.Run + "/" + e.Step }

// History is the table weir_loads, as one job uses it.
type History struct {
	dialect warehouse.Dialect
	job     jobs.Job
	load    int64
	table   string
}

// Find opens the history for a job. It returns nil if nothing has been loaded into the database yet.
func Find(ctx context.Context, reader warehouse.Reader, dialect warehouse.Dialect, job jobs.Job) (*History, error) {
	table, err := definition.Find(ctx, reader)
	if table == nil {
		return nil, err
	}
	return &History{dialect: dialect, job: job, load: receipts.LoadOf(job), table: table.SQL}, err
}

// Create makes the table, unless another load just has.
func Create(ctx context.Context, db warehouse.Database, job jobs.Job) (h *History, err error) {
	err = db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		if _, err := definition.Ensure(ctx, tx); err != nil {
			return err
		}
		if err := digests.Ensure(ctx, tx); err != nil {
			return err
		}
		h, err = Find(ctx, tx, db.Dialect(), job)
		return err
	})
	return h, err
}

// entries returns those that meet a condition, the lowest layer first.
func (h *History) entries(ctx context.Context, reader warehouse.Reader, where string) ([]entry, error) {
	return warehouse.Entries[entry](ctx, reader, tableName, format,
		fmt.Sprintf("select format, entry from %s where %s order by layer, etl_load", h.table, where))
}

// Made tells whether a load created a table.
func (h *History) Made(ctx context.Context, reader warehouse.Reader, table warehouse.Table) (bool, error) {
	top, err := h.top(ctx, reader, table.SQL)
	return top.Created, err
}

// NoteAltered lets the copies of a table's rows be put back, although Weir has since added columns, or given some these
// wider types. The table is as it was before.
func (h *History) NoteAltered(ctx context.Context, tx warehouse.Tx, table warehouse.Table, widened []warehouse.Column) error {
	copies, err := h.entries(ctx, tx, h.ofTarget(table.SQL)+" and "+hasCopy)
	if err != nil {
		return err
	}
	for _, e := range copies {
		e.Follows = true
		for _, wider := range widened {
			was, _ := table.Column(wider.Name)
			if at := slices.Index(e.Columns, nameAndType(was)); at >= 0 {
				e.Columns[at] = nameAndType(wider)
			}
		}
		if err := h.save(ctx, tx, e); err != nil {
			return err
		}
	}
	return nil
}

// FilledBy names the columns that any of some loads has filled, in a table that follows their columns.
func (h *History) FilledBy(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, loads []int64,
) (names []string, err error) {
	entries, err := h.entries(ctx, reader, h.ofTarget(table.SQL))
	for _, e := range entries {
		if slices.Contains(loads, e.Load) {
			names = append(names, e.Filled...)
		}
	}
	return names, err
}

// StampOf finds the etl_load with which the job's step published its cycle in a table, and whether it appended. found is
// false if its rows have no stamp, or have been taken back.
func (h *History) StampOf(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table,
) (stamp int64, appended, found bool, err error) {
	entries, err := h.entries(ctx, reader, h.ofTarget(table.SQL))
	for _, e := range entries {
		if e.name() == h.job.ID.String() && e.Own != "" && !e.Void {
			return e.Load, e.appends(), true, err
		}
	}
	return 0, false, false, err
}

func (h *History) ofTarget(target string) string { return "target = " + h.dialect.Text(target) }

func (h *History) ofLoad() string { return fmt.Sprintf("etl_load = %d", h.load) }

func (h *History) save(ctx context.Context, tx warehouse.Tx, e entry) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	text := h.dialect.Text
	return warehouse.Put(ctx, tx, h.table,
		[]warehouse.Field{
			{Name: "target", SQL: text(e.Target)}, {Name: "layer", SQL: fmt.Sprint(e.Layer)},
			{Name: "etl_load", SQL: fmt.Sprint(e.Load)},
		},
		[]warehouse.Field{
			{Name: "format", SQL: fmt.Sprint(format)}, {Name: "copy", SQL: text(cmp.Or(e.Copy, e.keys()))},
			{Name: "entry", SQL: text(string(encoded))},
		})
}

// forget removes an entry with its copy.
func (h *History) forget(ctx context.Context, tx warehouse.Tx, e entry) error {
	if err := dropCopy(ctx, tx, e); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, fmt.Sprintf("delete from %s where %s and layer = %d and etl_load = %d",
		h.table, h.ofTarget(e.Target), e.Layer, e.Load))
	return err
}

func (h *History) logf(format string, args ...any) {
	if h.job.Log != nil {
		fmt.Fprintf(h.job.Log, format+"\n", args...)
	}
}
