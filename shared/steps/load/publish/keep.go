package publish

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// maxExpired caps the cycles that one load drops from a table, and so the length of its statements.
const maxExpired = 1000

// expiry drops what keep no longer covers, after a load has committed. What it leaves, the next load drops.
type expiry struct {
	destination
	history *history.History
	keep    loadspec.Keep
	// template is to.table before its macros are expanded, which may name another table in each cycle.
	template string
	// partitioned is set if the step has to.partition, and merges if it is an upsert or a sync.
	partitioned, merges bool

	calendar calendar.Calendar
	// first is the oldest cycle that stays.
	first calendar.Cycle
	// periodic is set if each period has a table of its own.
	periodic bool
	// done says what has been dropped, for the result.
	done []string
	// spared has a warning for each table whose expired rows are sealed.
	spared []string
}

// expiry applies the step's keep, which must be set.
func (t *Target) expiry() *expiry {
	return &expiry{
		destination: t.destination, history: t.history, keep: *t.step.Keep, template: t.step.To.Table,
		partitioned: t.step.To.Partition != nil, merges: t.step.Mode.Merges(), calendar: t.job.Macros.Calendar,
	}
}

// beforeAudit deletes the expired rows in the transaction that publishes held ones, so that the checks and the evidence
// show the table as it will be. It counts them, and lists the partitions that held no others. It leaves a fault for run
// to report.
func (e *expiry) beforeAudit(
	ctx context.Context, tx warehouse.Tx, table warehouse.Table,
) (deleted int64, emptied []warehouse.Partition) {
	if e.setHorizon() != nil || e.periodic {
		return 0, nil
	}
	work := func() error {
		column, expired, err := e.findExpired(ctx, tx, table)
		if expired == "" || err != nil {
			return err
		}
		// To drop the partitions now would shut readers out for as long as the checks take.
		if emptied, _, err = e.expiredPartitions(ctx, tx, table, column, expired); err != nil {
			return err
		}
		deleted, err = e.history.DeleteRows(ctx, tx, table, expired)
		return err
	}
	var err error
	if recoverer, ok := tx.(warehouse.Recoverer); ok {
		err = recoverer.Try(ctx, work)
	} else {
		err = work()
	}
	if err != nil {
		e.logf("The expired rows of %s stay for now: %v", e.table, err)
	}
	return deleted, emptied
}

// setHorizon finds the oldest cycle to keep. It counts back from the end of the job's cycle, so that a backfill drops
// nothing newer than itself, or from now if that end is still to come.
func (e *expiry) setHorizon() error {
	span, err := calendar.ParseSpan(e.keep.For)
	if err != nil {
		return err
	}
	cycle := e.job.Macros.Cycle
	from := time.Now().In(e.calendar.Location())
	if cycle.Begin.After(from) {
		return fmt.Errorf("the cycle %s has not begun", cycle.Name)
	}
	if cycle.End.Before(from) {
		from = cycle.End
	}
	e.first = e.calendar.At(span.Before(from))
	e.periodic = e.tableIn(e.calendar.At(cycle.Begin.AddDate(-1, -1, -1))) != e.tableIn(cycle)
	return nil
}

func (e *expiry) run(ctx context.Context, table warehouse.Table) error {
	if err := e.setHorizon(); err != nil {
		return err
	}
	if !e.periodic {
		return e.expireTable(ctx, table.SQL)
	}
	past, err := e.pastTables(ctx)
	for _, name := range past {
		if err == nil {
			err = e.expireTable(ctx, name)
		}
	}
	return err
}

// tableIn gives the stored name of the step's table in a cycle.
func (e *expiry) tableIn(cycle calendar.Cycle) string {
	macros := e.job.Macros
	macros.Cycle = cycle
	name, _ := macros.Name(e.template)
	return e.dialect.Table(name)
}

// pastTables lists the tables that this step has loaded for periods that have wholly expired. A table that only has
// such a name is not among them.
func (e *expiry) pastTables(ctx context.Context) (past []string, err error) {
	err = e.db.Read(ctx, func(reader warehouse.Reader) error {
		loaded, err := e.history.Tables(ctx, reader)
		for _, table := range loaded {
			cycle, unknown := e.calendar.Parse(table.Cycle)
			name := e.tableIn(cycle)
			if unknown != nil || !cycle.Begin.Before(e.first.Begin) || name == e.tableIn(e.first) {
				continue
			}
			found, err := warehouse.Find(ctx, reader, name)
			if err != nil {
				return err
			}
			if found != nil && found.SQL == table.SQL {
				past = append(past, table.SQL)
			}
		}
		return err
	})
	return past, err
}

func (e *expiry) expireTable(ctx context.Context, name string) error {
	var did string
	err := e.db.Transact(ctx, e.job.Log, func(tx warehouse.Tx) (err error) {
		if err := tx.Lock(ctx, steps.LockName(e.dialect, name)); err != nil {
			return err
		}
		table, err := warehouse.Find(ctx, tx, name)
		if table != nil && err == nil {
			did, err = e.expireRows(ctx, tx, *table)
		}
		return err
	})
	if did != "" && err == nil {
		e.logf("To keep %s, %s.", e.keep.For, did)
		e.done = append(e.done, did)
	}
	return err
}

// expireRows drops a table's expired rows, or the whole table, and says what it did, if anything.
func (e *expiry) expireRows(ctx context.Context, tx warehouse.Tx, table warehouse.Table) (string, error) {
	shown := e.dialect.Bare(table.SQL)
	var column warehouse.Column
	var expired string
	var created bool
	err := e.peek(ctx, tx, func(reader warehouse.Reader) (err error) {
		if created, err = e.history.Created(ctx, reader, table.SQL); err != nil {
			return err
		}
		column, expired, err = e.findExpired(ctx, reader, table)
		return err
	})
	if err != nil {
		return "", err
	}
	if e.periodic && created {
		if dropped, err := e.history.DropExpired(ctx, tx, table, expired); dropped || err != nil {
			return "dropped " + shown, err
		}
	}
	if expired == "" {
		return "", nil
	}
	gone, err := e.dropExpiredPartitions(ctx, tx, table, column, expired)
	if err != nil {
		return "", err
	}
	deleted, err := e.history.DeleteRows(ctx, tx, table, expired)
	if gone+deleted == 0 {
		return "", err
	}
	return fmt.Sprintf("dropped %s of %s", steps.Count(gone+deleted, "row"), shown), err
}

// findExpired gives the column that dates a table's rows, and a condition for the expired ones, which may be empty.
func (e *expiry) findExpired(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table,
) (column warehouse.Column, expired string, err error) {
	created, err := e.history.Created(ctx, reader, table.SQL)
	if err != nil {
		return column, "", err
	}
	if column, err = e.cycleColumn(table, created); err != nil {
		return column, "", err
	}
	expired, err = e.expiredIn(ctx, reader, table, column)
	if e.keep.Column == "" && expired != "" {
		expired += " and " + e.history.Brought(table.SQL)
	}
	if expired == "" || err != nil {
		return column, expired, err
	}
	expired, err = e.spareSealed(ctx, reader, table, expired)
	return column, expired, err
}

// spareSealed narrows the condition for the expired rows to those that no seal covers, and warns of the others.
func (e *expiry) spareSealed(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, expired string,
) (string, error) {
	sealed, err := digests.Sealed(ctx, reader, table)
	if sealed == "" || err != nil {
		return expired, err
	}
	count, err := warehouse.Count(ctx, reader, table.SQL, expired+" and "+sealed)
	if count > 0 {
		e.spared = append(e.spared, fmt.Sprintf("keep left %s of %s in place, expired but under a seal",
			steps.Count(count, "row"), e.dialect.Bare(table.SQL)))
	}
	return expired + " and " + warehouse.Unless(sealed), err
}

func (e *expiry) cycleColumn(table warehouse.Table, created bool) (warehouse.Column, error) {
	const advice = "name the column that dates its rows, as in keep: {for: %s, column: billed_on}"
	shown := e.dialect.Bare(table.SQL)
	name := cmp.Or(e.keep.Column, steps.CycleStamp)
	column, found := table.Column(name)
	switch {
	case e.keep.Column == "" && !created:
		return column, fmt.Errorf("no load created %s, so "+advice, shown, e.keep.For)
	case e.keep.Column == "" && e.merges && !e.periodic:
		return column, fmt.Errorf("an unchanged row of %s has an old cycle, so "+advice, shown, e.keep.For)
	case !found:
		return column, steps.NoColumn("keep", name, shown, steps.ColumnNames(table.Columns))
	}
	return column, nil
}

// expiredIn gives the condition for a table's expired rows. It may be empty if there are none.
func (e *expiry) expiredIn(
	ctx context.Context, reader warehouse.Reader, table warehouse.Table, column warehouse.Column,
) (string, error) {
	name := e.dialect.Quote(column.Name)
	if column.Type.Kind.Temporal() {
		return e.before(name, column.Type)
	}
	found, err := reader.Query(ctx, fmt.Sprintf("select distinct %s from %s where %[1]s is not null", name, table.SQL))
	if err != nil {
		return "", err
	}
	var values []string
	unread, read := "", false
	for found.Next() && len(values) < maxExpired {
		text := *found.Values()[0]
		end, ok := e.endOf(text)
		read = read || ok
		if !ok {
			unread = text
		} else if !end.After(e.first.Begin) {
			values = append(values, e.dialect.Value(text, column.Type))
		}
	}
	switch err := found.Close(); {
	case err == nil && !read && unread != "":
		return "", fmt.Errorf("%s holds values such as %q, which is not a cycle, nor a day, "+
			"month or year as in 20261130", column.Name, steps.Shorten(unread))
	case err != nil || len(values) == 0:
		return "", err
	}
	return name + " in (" + strings.Join(values, ", ") + ")", nil
}

func (e *expiry) before(name string, t rows.Type) (string, error) {
	layout := map[rows.Kind]string{
		rows.Date: time.DateOnly, rows.Timestamp: time.DateTime, rows.TimestampTZ: time.RFC3339,
	}[t.Kind]
	parser, _ := rows.NewParser(t, rows.Notation{Zone: e.calendar.Location()})
	var horizon rows.Value
	if err := parser.Parse([]byte(e.first.Begin.Format(layout)), &horizon); err != nil {
		return "", fmt.Errorf("the start of %s %w", e.first.Name, err)
	}
	condition := name + " < " + e.dialect.Value(string(horizon.AppendText(nil, t)), t)
	if e.dialect.TimesAreText {
		// Such a column may hold anything, and a number or 31/12/2030 could sort before a date.
		condition += " and " + name + " like '____-__-__%'"
	}
	return condition, nil
}

// endOf reads the name of a cycle, or of a day, month or year.
func (e *expiry) endOf(text string) (time.Time, bool) {
	if cycle, err := e.calendar.Parse(text); err == nil {
		return cycle.End, true
	}
	for layout, length := range map[string][3]int{
		"2006-01-02": {0, 0, 1}, "20060102": {0, 0, 1}, "2006-01": {0, 1, 0}, "200601": {0, 1, 0}, "2006": {1, 0, 0},
	} {
		// An earlier year is more likely a code, or a date with two digits for its year.
		if begin, err := time.ParseInLocation(layout, text, e.calendar.Location()); err == nil && begin.Year() >= 1970 {
			return begin.AddDate(length[0], length[1], length[2]), true
		}
	}
	return time.Time{}, false
}
