package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// site has a table t with two rows that no load brought. Its methods change t through this package, as a load would.
// A load is named by its cycle, and stamps its rows with that name and with its etl_load.
type site struct {
	*testing.T
	*stepstest.Site
	// template is the job that each load's is made from.
	template jobs.Job
}

const original = "1,old|2,old"

func eachEngine(t *testing.T, test func(*site)) {
	t.Parallel()
	stepstest.EachEngine(t, func(t *testing.T, db *stepstest.Site) {
		db.Exec(t, "create table t (id int primary key, name varchar(20), etl_load bigint)",
			"insert into t values (1, 'old', 0)", "insert into t values (2, 'old', 0)",
			"create table batch (id int)")
		const step = "load: {from: {connection: dw, table: batch}, to: {connection: dw, table: t}}"
		test(&site{T: t, Site: db, template: stepstest.Job(t, step, nil, nil)})
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) fails(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Errorf("got %v, want an error with %q", err, want)
	}
}

func (s *site) holds(rows string) {
	s.Helper()
	s.Expect(s, "select id, name from t order by id", rows)
}

func (s *site) job(cycle string) jobs.Job {
	job := s.template
	job.ID.Cycle = cycle
	return job
}

func (s *site) history(cycle string) *history.History {
	s.Helper()
	h, err := history.Create(s.Context(), s.DB, s.job(cycle))
	s.must(err)
	return h
}

// loading is one load's transaction.
type loading struct {
	*history.Change
	tx    warehouse.Tx
	table warehouse.Table
}

// load has prepare make room, and then inserts the rows with the given ids.
func (s *site) load(cycle, slice string, created bool, ids []int, prepare func(loading) error) error {
	ctx, h, stamp := s.Context(), s.history(cycle), receipts.LoadOf(s.job(cycle))
	return s.DB.Transact(ctx, nil, func(tx warehouse.Tx) error {
		table, err := tx.Describe(ctx, "t")
		if err != nil {
			return err
		}
		change, err := h.Begin(ctx, tx, table, created, slice, fmt.Sprint("etl_load = ", stamp))
		if err != nil {
			return err
		}
		if err := prepare(loading{change, tx, table}); err != nil {
			return err
		}
		for _, id := range ids {
			insert := fmt.Sprintf("insert into t values (%d, '%s', %d)", id, cycle, stamp)
			if _, err := tx.Exec(ctx, insert); err != nil {
				return err
			}
		}
		return change.Record(ctx, int64(len(ids)))
	})
}

func (s *site) append(cycle string, ids ...int) {
	s.Helper()
	s.must(s.load(cycle, "", false, ids, func(l loading) error {
		_, err := l.ClearOwn(s.Context())
		return err
	}))
}

func (s *site) tryReplace(cycle, slice string, ids ...int) error {
	return s.load(cycle, slice, false, ids, func(l loading) error {
		_, err := l.ClearSlice(s.Context())
		return err
	})
}

func (s *site) replace(cycle, slice string, ids ...int) {
	s.Helper()
	s.must(s.tryReplace(cycle, slice, ids...))
}

// upsert updates the rows of the ids that t has, by deleting and inserting them, and inserts the others.
func (s *site) upsert(cycle string, ids ...int) {
	s.Helper()
	s.Exec(s, "delete from batch")
	for _, id := range ids {
		s.Exec(s, fmt.Sprintf("insert into batch values (%d)", id))
	}
	s.must(s.load(cycle, "", false, ids, func(l loading) error {
		const inBatch = "id in (select id from batch)"
		ctx := s.Context()
		l.Merges(l.table.Columns[:1], l.table.Columns[1:])
		updated, err := warehouse.Count(ctx, l.tx, "t", inBatch)
		if err != nil {
			return err
		}
		keys := fmt.Sprintf("select batch.id, case when t.id is null then %d else %d end as weir_action "+
			"from batch left join t on t.id = batch.id", history.Inserted, history.Updated)
		if err := l.KeepKeys(ctx, keys, int64(len(ids))-updated); err != nil {
			return err
		}
		if err := l.KeepRows(ctx, "select * from t where "+inBatch); err != nil {
			return err
		}
		if _, err := l.Supersede(ctx, "batch"); err != nil {
			return err
		}
		return warehouse.ExecAll(ctx, l.tx, "delete from t where "+inBatch)
	}))
}

func (s *site) tryRollBack(cycle string) (restored []history.Restored, err error) {
	h := s.history(cycle)
	err = s.DB.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
		restored, err = h.RollBack(s.Context(), tx)
		return err
	})
	return restored, err
}

func (s *site) rollBack(cycle string) []history.Restored {
	s.Helper()
	restored, err := s.tryRollBack(cycle)
	s.must(err)
	return restored
}

func (s *site) check(cycles ...string) error {
	var all []jobs.Job
	for _, cycle := range cycles {
		all = append(all, s.job(cycle))
	}
	return s.DB.Read(s.Context(), func(reader warehouse.Reader) error {
		return history.Check(s.Context(), reader, reader.Dialect(), all)
	})
}

// refuses checks that a rollback and its preview both fail, for the same cause.
func (s *site) refuses(cycle, cause string) {
	s.Helper()
	s.fails(s.check(cycle), cause)
	_, err := s.tryRollBack(cycle)
	s.fails(err, cause)
}

// copies names the tables in which the entries keep rows.
func (s *site) copies() (names []string) {
	s.must(s.DB.Read(s.Context(), func(reader warehouse.Reader) error {
		found, err := warehouse.All(s.Context(), reader, "select copy from weir_loads where "+warehouse.Filled("copy"))
		for _, row := range found {
			names = append(names, *row[0])
		}
		return err
	}))
	return names
}

func (s *site) find(name string) (table *warehouse.Table) {
	s.must(s.DB.Read(s.Context(), func(reader warehouse.Reader) (err error) {
		table, err = warehouse.Find(s.Context(), reader, name)
		return err
	}))
	return table
}
