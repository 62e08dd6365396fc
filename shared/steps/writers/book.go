package writers

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

const format = 1

var definition = warehouse.OwnTable{
	Name: "weir_writers",
	Key: []warehouse.OwnColumn{
		warehouse.ShortText("project", 128), warehouse.ShortText("env", 64), warehouse.ShortText("group_name", 200),
		warehouse.ShortText("step", 200),
	},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.LongText("entry")},
}

// entry is a row of weir_writers. It is a stored format.
type entry struct {
	jobs.Claim
	// Cleared are the tables that the owner has been allowed to write, as its step spells them.
	Cleared []string `json:"cleared,omitempty"`
	// Former are the step's other names, as from before its project was renamed. It cannot replace their rows under
	// this one.
	Former []jobs.Writer `json:"former,omitempty"`
	// fromReceipts is set if there is no such row, since an earlier Weir did the work.
	fromReceipts bool
}

func (e entry) ownedBy(job jobs.Job) bool {
	return e.State == job.State && e.Owner.Group == job.ID.Group
}

func keyOf(d warehouse.Dialect, w jobs.Writer) []warehouse.Field {
	return []warehouse.Field{
		{Name: "project", SQL: d.Text(w.Project)}, {Name: "env", SQL: d.Text(w.Env)},
		{Name: "group_name", SQL: d.Text(w.Group)}, {Name: "step", SQL: d.Text(w.Step)},
	}
}

func ofWriter(d warehouse.Dialect, w jobs.Writer) string {
	return fmt.Sprintf("project = %s and env = %s and group_name = %s and step = %s",
		d.Text(w.Project), d.Text(w.Env), d.Text(w.Group), d.Text(w.Step))
}

var notPlain = regexp.MustCompile(`[^A-Za-z0-9.]+`)

// mentioning is a condition that every entry meets which has one of some names, and few others do. Any character that
// JSON or LIKE may spell in its own way matches anything.
func mentioning(d warehouse.Dialect, names []string) string {
	conditions := make([]string, len(names))
	for i, name := range names {
		conditions[i] = "entry like " + d.Text(`%"`+notPlain.ReplaceAllString(name, "%")+`"%`)
	}
	return strings.Join(conditions, " or ")
}

// read returns the entries that meet a condition.
func read(ctx context.Context, reader warehouse.Reader, where string) ([]entry, error) {
	table, err := definition.Find(ctx, reader)
	if table == nil || err != nil {
		return nil, err
	}
	return warehouse.Entries[entry](ctx, reader, definition.Name, format,
		"select format, entry from "+table.SQL+" where "+where)
}

// change runs work with the table in place, whose name it is given as SQL, and no other change under way.
func change(ctx context.Context, db warehouse.Database, work func(tx warehouse.Tx, table string) error) error {
	return db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, definition.Name); err != nil {
			return err
		}
		table, err := definition.Ensure(ctx, tx)
		if err != nil {
			return err
		}
		return work(tx, table.SQL)
	})
}

func put(ctx context.Context, tx warehouse.Tx, table string, e entry) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return warehouse.Put(ctx, tx, table, keyOf(tx.Dialect(), e.Writer),
		[]warehouse.Field{
			{Name: "format", SQL: strconv.Itoa(format)}, {Name: "entry", SQL: tx.Dialect().Text(string(encoded))},
		})
}
