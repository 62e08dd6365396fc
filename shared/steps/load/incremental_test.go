package load_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/tests/services"
)

func incrementalBy(column, overlap string, columns ...string) *loadspec.Load {
	l := extracting(columns...)
	l.Mode, l.Key, l.Incremental = spec.Upsert, []string{"id"}, &marks.Watermark{Column: column, Overlap: overlap}
	return l
}

func december(day int) string { return fmt.Sprintf("2026-12-%02d", day) }

// increment runs a day of December, and checks how many rows it read, inserted and updated.
func (s *site) increment(l *loadspec.Load, day int, read, inserted, updated int64) jobs.Result {
	s.Helper()
	result := s.run(s.job(l, december(day)))
	if r := result.Rows; r.Read != read || r.Inserted != inserted || r.Updated != updated {
		s.Errorf("day %d: read %d, and %+v; want %d read, %d inserted and %d updated", day, r.Read, *r.Merged, read, inserted, updated)
	}
	return result
}

func TestIncrementalByTime(t *testing.T) {
	test := func(s *site, native string) {
		s.crm.exec("create table orders (id bigint primary key, name varchar(9), at " + native + " null)")
		l := incrementalBy("at", "")
		s.increment(l, 1, 0, 0, 0)
		s.crm.exec("insert into orders values (1, 'a', '2026-11-30 07:00:00'), (2, 'b', '2026-11-30 10:00:00')")
		s.increment(l, 2, 2, 2, 0)

		// A late commit, a tie, and a row with no time.
		s.crm.exec("insert into orders values (3, 'c', '2026-11-30 09:59:59'), (4, 'd', '2026-11-30 10:00:00'), (5, 'e', null)")
		s.expectWarnings(s.increment(l, 3, 4, 3, 0), "orders has 1 row with no at, which every run reads again")

		// A row dated far ahead does not hide those after it.
		s.crm.exec("delete from orders where id = 5", "insert into orders values (6, 'f', '2037-01-01 00:00:00')", "update orders set name = 'A', at = '2026-11-30 15:00:00' where id = 1")
		high := s.increment(l, 4, 5, 1, 1).Watermark
		s.crm.exec("insert into orders values (7, 'g', '2026-11-30 14:30:00')")

		// A rerun reads its own range, and leaves the watermark.
		s.increment(l, 3, 3, 0, 0)
		if got := s.increment(l, 5, 3, 1, 0).Watermark; got != high {
			s.Errorf("the watermark went from %s to %s", high, got)
		}
		s.expect("select id, name from t order by id", "1|A; 2|b; 3|c; 4|d; 5|e; 6|f; 7|g")

		s.exec("delete from t")
		s.increment(l, 6, 6, 6, 0)
	}
	fromEach(t, func(s *site) { test(s, "timestamp") })
	t.Run("east", func(t *testing.T) {
		test(onSQLite(t).beside(newSite(t, services.Postgres(t)+"?timezone=Asia/Shanghai")), "timestamptz")
	})
	t.Run("text", func(t *testing.T) { test(onSQLite(t).beside(onSQLite(t)), "text") })
}

func TestRollbackTakesTheWatermarkBack(t *testing.T) {
	fromEach(t, func(s *site) {
		s.crm.exec("create table orders (id bigint primary key)", "insert into orders values (1), (5000)")
		l := incrementalBy("id", "")
		s.increment(l, 1, 2, 2, 0)
		s.crm.exec("insert into orders values (4000), (7000), (9000)")
		s.increment(l, 2, 4, 3, 0)
		s.rollBack(l, december(2))
		s.expect("select id from t order by id", "1; 5000")
		s.increment(l, 3, 4, 3, 0)

		// So it does from under a later run that has none of its rows.
		s.crm.exec("delete from orders where id = 9000", "insert into orders values (9500)")
		s.increment(l, 4, 1, 1, 0)
		s.rollBack(l, december(3))
		s.increment(l, 5, 4, 2, 0)
		s.increment(l, 6, 1, 0, 0)

		l.From.Where = "id > 0"
		s.increment(l, 7, 5, 0, 0)
	})
}

func TestRejectedRowsAreTriedAgain(t *testing.T) {
	fromEach(t, func(s *site) {
		s.crm.exec("create table orders (id bigint primary key, n varchar(9))", "insert into orders values (1, 'x'), (2, '2'), (3, '3')")
		l := incrementalBy("id", "0", "id int", "n int")
		l.MaxRejects = "1"
		s.increment(l, 1, 3, 2, 0)

		// The old reject does not count against the limit again.
		s.crm.exec("insert into orders values (4, 'y'), (5, '5')")
		s.increment(l, 2, 4, 1, 0)
		s.crm.exec("update orders set n = '1' where id = 1", "insert into orders values (6, 'z'), (7, 'z')")
		s.fails(s.job(l, december(3)), "max_rejects is 1")
		s.crm.exec("update orders set n = '0' where id > 3")
		s.increment(l, 3, 5, 4, 1)
		s.increment(l, 4, 1, 0, 0)
	})
}

func TestChangeLogIsReadInOrder(t *testing.T) {
	fromEach(t, func(s *site) {
		s.crm.exec("create table orders (seq bigint primary key, op char(1), id bigint, name varchar(9))",
			"insert into orders values (1, 'I', 1, 'a'), (2, 'I', 2, 'b'), (3, 'U', 1, 'c')")
		l := incrementalBy("seq", "1")
		l.Changes = &loadspec.ChangeLog{Column: "op", Order: "seq"}
		s.increment(l, 1, 3, 2, 0)
		s.crm.exec("insert into orders values (4, 'D', 2, null), (5, 'U', 1, 'd'), (6, 'I', 3, 'e')")
		s.increment(l, 2, 5, 1, 1)
		// Replaying the first range alone would bring old values back.
		s.increment(l, 1, 6, 0, 0)
		s.expect("select id, name from t order by id", "1|d; 3|e")
	})
}

func TestIncrementContinuesByKey(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]func(testing.TB) string{"postgres": services.Postgres, "mysql": services.MySQL} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, url(t)).beside(newSite(t, url(t)))
			s.crm.exec("create table digits (d int)", "insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
				"create table orders (region varchar(9), id bigint, n bigint, primary key (region, id))",
				`insert into orders select case when a.d < 5 then 'a''' else 'B' end, a.d * 1000 + b.d * 100 + c.d * 10 + e.d, a.d * 1000 + b.d * 100 + c.d * 10 + e.d
				from digits a, digits b, digits c, digits e`)
			for _, from := range []loadspec.Source{{Connection: "crm", Table: "orders"}, {Connection: "crm", Query: "select * from orders"}} {
				l := incrementalBy("n", "0")
				l.From, l.Key = from, []string{"region", "id"}
				job := s.job(l, december(1))
				job.PauseAt = time.Now()
				pauses := 0
				for ; ; pauses++ {
					result, err := load.Run(t.Context(), s, job)
					if err != nil {
						t.Fatal(err)
					}
					if result.Checkpoint == nil {
						break
					}
					// The source goes on changing at both ends.
					job.Checkpoint = result.Checkpoint
					s.crm.exec("update orders set n = n + 20000 where id in (0, 4999, 5000, 9999)")
				}
				if pauses < 2 {
					t.Errorf("paused %d times", pauses)
				}
				s.expect("select count(*) from t", "10000")
				s.run(s.job(l, december(2)))
				s.expect("select sum(n) from t", s.crm.text("select sum(n) from orders"))
				s.exec("drop table t")
			}
			s.expect("select count(*) from information_schema.tables where table_name like 'weir_stage__%' and table_schema = "+
				map[string]string{"postgres": "'public'", "mysql": "database()"}[name], "0")
		})
	}
}

// Rows commit late within the overlap, some are bad for a while, and cycles run out of order, again, and backwards.
func TestIncrementsLoseNoChange(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		s, random := onSQLite(t).beside(onSQLite(t)), rand.New(rand.NewPCG(seed, 7))
		s.crm.exec("create table orders (id integer primary key, n text, version integer)")
		l := incrementalBy("version", "3", "id int", "n int")
		l.MaxRejects = "100%"
		var done []int
		clock := 0
		for _, day := range random.Perm(12) {
			for range random.IntN(5) {
				clock += random.IntN(4)
				n := []string{"'bad'", fmt.Sprint(random.Int32())}[min(random.IntN(4), 1)]
				s.crm.exec(fmt.Sprintf("replace into orders values (%d, %s, %d)", random.IntN(15), n, clock-random.IntN(4)))
			}
			s.run(s.job(l, december(day+1)))
			done = append(done, day+1)
			switch random.IntN(4) {
			case 0:
				s.run(s.job(l, december(done[random.IntN(len(done))])))
			case 1:
				s.rollBack(l, december(day+1))
				done = done[:len(done)-1]
			}
		}
		s.crm.exec("update orders set n = 0 where n = 'bad'")
		s.run(s.job(l, december(31)))
		s.expect("select id, n from t order by id", s.crm.text("select id, n from orders order by id"))
	}
}
