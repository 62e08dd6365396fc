// Package digests lets anyone tell, long afterwards, whether rows are as they were published.
//
// A step that publishes or audits a slice of a table takes a Sum of its rows, which goes into the run's certificate.
// The table weir_slices has an entry for the slice too. Whenever a later step changes any of its rows, the same
// transaction moves the entry's sum by the rows that it removed and added, and names the run. So the rows are
// unchanged if they still have the certificate's sum, and changed by those runs if they differ from it by exactly what
// the entry has moved. Anything else was done outside Weir. That shows even after a later run has replaced the row,
// since the row that it removed was not the one that had been published.
package digests

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	tableName = "weir_slices"
	format    = 1
	// maxStampBytes is the room for a stamp. No load has a longer one.
	maxStampBytes = 32
	// noStamp is in the column stamp of a slice that is picked by a condition. Oracle would store empty text as NULL.
	noStamp = "-"
)

var definition = warehouse.OwnTable{
	Name: tableName,
	Key: []warehouse.OwnColumn{
		warehouse.ShortText("target", 600), warehouse.ShortText("stamp", maxStampBytes),
		warehouse.ShortText("slice", 32),
	},
	Rest: []warehouse.OwnColumn{warehouse.Integer("format"), warehouse.Integer("sealed"), warehouse.LongText("entry")},
}

// Pick says which rows of a table are meant, as in a jobs.Slice. Its zero value picks them all.
type Pick struct {
	Stamp string `json:"stamp,omitempty"`
	Where string `json:"where,omitempty"`
}

// entry is what the warehouse knows of one slice. It is a stored format.
type entry struct {
	Pick
	Columns []string `json:"columns"`
	// Sum starts as that of the rows, and moves with each change that a step makes to them.
	Sum Sum `json:"sum,omitzero"`
	// Drift is how far the rows were from Sum when a step last took them as they were. Something else made that change.
	Drift Sum `json:"drift,omitzero"`

	// Changes counts the changes that steps have made, and Latest names the runs of the last few.
	Changes int64    `json:"changes,omitempty"`
	Latest  []change `json:"latest,omitempty"`
	// Unmeasured is the first change, since the rows were last taken as they were, that Sum does not show.
	Unmeasured change `json:"unmeasured,omitzero"`
	// Blind is set from that change until the rows are taken as they are again.
	Blind bool `json:"blind,omitempty"`

	// Run and Step are the last to have published or audited the slice. Begins and Ends span the cycles of all that did.
	Run    string    `json:"run"`
	Step   string    `json:"step"`
	Begins time.Time `json:"begins"`
	Ends   time.Time `json:"ends"`
	// Final is as in that step's Claim, and the rest as in its jobs.Slice.
	Final   bool `json:"final,omitempty"`
	View    bool `json:"view,omitempty"`
	Audited bool `json:"audited,omitempty"`
	Shared  bool `json:"shared,omitempty"`
	Foreign bool `json:"foreign,omitempty"`

	Seals []jobs.Seal `json:"seals,omitempty"`
}

// change is the last of the changes that one run made in a row.
type change struct {
	Number int64  `json:"number"`
	Run    string `json:"run"`
}

// maxLatest keeps an entry small, however many cycles change its rows.
const maxLatest = 12

// id tells apart the slices of one table. The same rows are another slice once the table has gained a column.
func (e *entry) id() string {
	return proof.SHA256(fmt.Appendf(nil, "%q %q %q", e.Stamp, e.Where, e.Columns))[:32]
}

// expected is the sum that the rows have, unless something else has changed them since they were last taken.
func (e *entry) expected() Sum { return e.Sum.plus(e.Drift) }

// noteChange counts a change by a run.
func (e *entry) noteChange(run string) {
	e.Changes++
	e.Latest = slices.DeleteFunc(e.Latest, func(c change) bool { return c.Run == run })
	e.Latest = append(e.Latest[max(0, len(e.Latest)+1-maxLatest):], change{Number: e.Changes, Run: run})
}

// register is the part of weir_slices that is about one table.
type register struct {
	dialect warehouse.Dialect
	// sql is the full name of weir_slices. It is empty if the database has no such table.
	sql string
	// target is the table's name in the entries.
	target string
}

// Ensure creates the table weir_slices, unless it exists.
func Ensure(ctx context.Context, tx warehouse.Tx) error {
	_, err := definition.Ensure(ctx, tx)
	return err
}

// findRegister finds the entries of a table, whose name is SQL. A table beside weir_slices goes by its name alone, so
// that the two can be restored into a database or schema of another name.
func findRegister(ctx context.Context, reader warehouse.Reader, table string) (register, error) {
	d := reader.Dialect()
	r := register{dialect: d, target: table}
	found, err := definition.Find(ctx, reader)
	if found == nil || err != nil {
		return r, err
	}
	r.sql = found.SQL
	if len(warehouse.SplitName(table)) == 1 || d.Beside(found.SQL, "") == d.Beside(table, "") {
		r.target = d.Written(d.Bare(table))
	}
	return r, nil
}

// read returns the entries that meet a condition.
func (r register) read(ctx context.Context, reader warehouse.Reader, condition string) ([]*entry, error) {
	if r.sql == "" {
		return nil, nil
	}
	return warehouse.Entries[*entry](ctx, reader, tableName, format,
		fmt.Sprintf("select format, entry from %s where target = %s and %s order by stamp, slice",
			r.sql, r.dialect.Text(r.target), condition))
}

// hasEntries tells whether the table has any slice.
func (r register) hasEntries(ctx context.Context, reader warehouse.Reader) (bool, error) {
	if r.sql == "" {
		return false, nil
	}
	return warehouse.Any(ctx, reader, r.sql, "target = "+r.dialect.Text(r.target))
}

// stampsOfRuns lists the stamps of all the loads of the table.
func (r register) stampsOfRuns(ctx context.Context, reader warehouse.Reader) (stamps []string, err error) {
	if r.sql == "" {
		return nil, nil
	}
	found, err := warehouse.All(ctx, reader,
		"select distinct stamp from "+r.sql+" where target = "+r.dialect.Text(r.target))
	for _, row := range found {
		if isStamp(*row[0]) {
			stamps = append(stamps, *row[0])
		}
	}
	return stamps, err
}

// withStamps returns the entries of the slices that have one of some stamps.
func (r register) withStamps(ctx context.Context, reader warehouse.Reader, stamps ...string) ([]*entry, error) {
	var quoted []string
	for _, stamp := range stamps {
		quoted = append(quoted, r.dialect.Text(stamp))
	}
	return r.read(ctx, reader, among("stamp", quoted))
}

// find returns the stored entry of the same slice, or nil.
func (r register) find(ctx context.Context, reader warehouse.Reader, like *entry) (*entry, error) {
	found, err := r.read(ctx, reader, fmt.Sprintf("stamp = %s and slice = %s",
		r.dialect.Text(stampOf(like)), r.dialect.Text(like.id())))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// lock keeps other transactions from changing the entries until tx ends.
func (r register) lock(ctx context.Context, tx warehouse.Tx) error {
	return tx.Lock(ctx, "slices "+strings.ToLower(r.target))
}

func (r register) save(ctx context.Context, tx warehouse.Tx, e *entry) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	text := r.dialect.Text
	return warehouse.Put(ctx, tx, r.sql,
		[]warehouse.Field{
			{Name: "target", SQL: text(r.target)}, {Name: "stamp", SQL: text(stampOf(e))},
			{Name: "slice", SQL: text(e.id())},
		},
		[]warehouse.Field{
			{Name: "format", SQL: fmt.Sprint(format)}, {Name: "sealed", SQL: fmt.Sprint(len(e.Seals))},
			{Name: "entry", SQL: text(string(encoded))},
		})
}

func isOfNoRun(e *entry) bool { return e.Stamp == jobs.NoRun }

func stampOf(e *entry) string {
	if e.Stamp == "" {
		return noStamp
	}
	return e.Stamp
}

// maxListed is the most constants that Oracle takes in one list.
const maxListed = 1000

// among is the condition that an expression equals one of some constants.
func among(expression string, constants []string) string {
	var lists []string
	for some := range slices.Chunk(constants, maxListed) {
		lists = append(lists, expression+" in ("+strings.Join(some, ", ")+")")
	}
	return anyOf(lists)
}

const (
	everyRow = "1 = 1"
	noRow    = "1 = 0"
)

// anyOf is the condition that one of some others holds. It nests them by halves, since SQLite limits the depth of an
// expression.
func anyOf(conditions []string) string {
	switch len(conditions) {
	case 0:
		return noRow
	case 1:
		return conditions[0]
	}
	half := len(conditions) / 2
	return "(" + anyOf(conditions[:half]) + " or " + anyOf(conditions[half:]) + ")"
}
