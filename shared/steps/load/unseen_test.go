package load_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func TestWatermarkWaitsForOpenTransactions(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"postgres", "mysql"} {
		for _, column := range []string{"id", "at"} {
			t.Run(engine+" by "+column, func(t *testing.T) {
				t.Parallel()
				source := stepstest.Open(t, engine)
				source.Exec(t, "create table orders (id bigint primary key, at timestamp)")
				// Each row lies far beyond the overlap of the one before.
				order := func(n int) string { return fmt.Sprintf("insert into orders values (%d, '2020-01-%02d')", n*5000, n) }
				s, l := onSQLite(t).beside(newSite(t, source.OrdinaryUser(t))), incrementalBy(column, "")
				source.Exec(t, order(1))
				s.increment(l, 1, 1, 1, 0)

				commitFirst := stepstest.Begin(t, source.DB, order(2))
				source.Exec(t, order(3))
				held := s.increment(l, 2, 2, 1, 0).Watermark
				commitSecond := stepstest.Begin(t, source.DB, order(4))
				source.Exec(t, order(5))
				if still := s.run(s.job(l, december(3))).Watermark; still != held {
					t.Errorf("the watermark went from %s to %s", held, still)
				}

				// It moves on although some transaction is open at every run.
				commitFirst()
				if moved := s.run(s.job(l, december(4))).Watermark; moved == held {
					t.Errorf("the watermark is still %s", held)
				}
				commitSecond()
				s.run(s.job(l, december(5)))
				s.expect("select id / 5000 from t order by id", "1; 2; 3; 4; 5")
				s.increment(l, 6, 1, 0, 0)
			})
		}
	}
}

func TestATransactionThatHasWrittenNoRowYet(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		column, statement string
		readAgain         int64
	}{
		{"id", "select nextval('orders_id_seq')", 2},
		{"id", "select * from orders", 1},
		{"at", "select now()", 2},
	} {
		s, l := onSQLite(t).beside(onPostgres(t)), incrementalBy(c.column, "")
		s.crm.exec("create table orders (id bigserial, at timestamp)", "insert into orders values (1, '2020-01-01'), (5000, '2020-01-02')")
		commit := stepstest.Begin(t, s.crm.db, c.statement)
		s.increment(l, 1, 2, 2, 0)
		commit()
		s.increment(l, 2, c.readAgain, 0, 0)
	}
}

func TestAPausedLoadRemembersOpenTransactions(t *testing.T) {
	t.Parallel()
	s, l := onPostgres(t), incrementalBy("id", "")
	s.crm = s
	s.exec("create table orders (id bigint primary key)", "insert into orders select generate_series(5001, 25000)")
	commit := stepstest.Begin(t, s.db, "insert into orders select generate_series(1, 5000)")
	job := s.job(l, december(1))
	job.PauseAt = time.Now()
	if job.Checkpoint = s.run(job).Checkpoint; job.Checkpoint == nil {
		t.Fatal("the load did not pause")
	}
	commit()
	job.PauseAt = time.Time{}
	s.run(job)
	s.increment(l, 2, 25000, 5000, 0)
	s.increment(l, 3, 1001, 0, 0)
}

func TestATimeKeptAsANumber(t *testing.T) {
	t.Parallel()
	for _, mark := range []func(time.Time) int64{time.Time.UnixMilli, time.Time.UnixMicro} {
		s, l := onSQLite(t).beside(onSQLite(t)), incrementalBy("at", "")
		s.crm.exec("create table orders (id bigint primary key, at bigint)")
		add := func(id int, fromNow time.Duration) {
			s.crm.exec(fmt.Sprintf("insert into orders values (%d, %d)", id, mark(time.Now().Add(fromNow))))
		}
		add(1, -5*time.Hour)
		add(2, -time.Hour)
		add(3, 1000*time.Hour)
		s.increment(l, 1, 3, 3, 0)
		add(4, -110*time.Minute)
		s.increment(l, 2, 3, 1, 0)
	}
}

func TestRowSecurityDeletesNothing(t *testing.T) {
	t.Parallel()
	source := stepstest.Open(t, "postgres")
	source.Exec(t, "create table orders (id bigint primary key)", "insert into orders values (1), (2), (3)")
	reader := newSite(t, source.OrdinaryUser(t))
	reader.exec("create view seen as select * from orders",
		"create function listed() returns setof orders language plpgsql as 'begin return query select * from orders; end'")
	apart := onPostgres(t).beside(reader)
	for connection, s := range map[string]*site{"crm": apart, "dw": reader} {
		for _, from := range []loadspec.Source{{Table: "orders"}, {Table: "seen"}, {Query: "select * from listed()"}} {
			for _, mode := range []spec.Mode{spec.Sync, spec.Replace} {
				l := step()
				l.From, l.Mode = from, mode
				l.From.Connection = connection
				if mode == spec.Sync {
					l.Key = []string{"id"}
				}
				s.run(s.job(l, monday))
				source.Exec(t, "alter table orders enable row level security", "create policy some_rows on orders using (id < 3)")
				s.fails(s.job(l, tuesday), "row-level security", `"orders"`, "row_security: true")
				s.expect("select count(*) from t", "3")

				l.From.RowSecurity = true
				s.run(s.job(l, tuesday))
				s.expect("select count(*) from t", "2")
				s.rollBack(l, tuesday)
				source.Exec(t, "alter table orders disable row level security", "drop policy some_rows on orders")
			}
		}
	}

	// A policy on the target is another matter.
	reader.exec("alter table t enable row level security, force row level security", "create policy all_rows on t using (true)")
	l := step()
	l.From, l.Mode, l.Key = loadspec.Source{Connection: "dw", Table: "orders"}, spec.Sync, []string{"id"}
	if _, err := load.Run(t.Context(), reader, reader.job(l, december(2))); err != nil {
		t.Error(err)
	}
}
