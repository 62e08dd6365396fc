package load_test

import (
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func keeping(length, column string, l *loadspec.Load) *loadspec.Load {
	l.Keep = &loadspec.Keep{For: length, Column: column}
	return l
}

func (s *site) warns(l *loadspec.Load, cycle, words string) {
	s.Helper()
	if warnings := s.run(s.job(l, cycle)).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], words) {
		s.Errorf("the warnings are %q, want %q", warnings, words)
	}
}

func TestKeepDropsExpiredCycles(t *testing.T) {
	onBoth(t, func(s *site) {
		for _, partition := range []*loadspec.Partition{nil, {List: "etl_cycle"}} {
			l := keeping("2 days", "", step("id int"))
			l.To.Partition = partition
			const cycles = "select etl_cycle from t order by 1"
			for _, cycle := range []string{"2025-03-01", "2025-03-02", "2025-03-03"} {
				s.loadFor(l, cycle, "id\n1\n")
			}
			s.expect(cycles, "2025-03-02; 2025-03-03")
			if partition != nil {
				s.expectPartitions(2)
			}
			s.loadFor(l, "2020-01-01", "id\n1\n")
			s.warns(l, "2205-03-04", "has not begun")
			s.expect(cycles, "2020-01-01; 2025-03-02; 2025-03-03; 2205-03-04")

			s.exec("insert into t (id, etl_cycle) values (7, '2025-03-02')")
			if result := s.run(s.job(l, "2025-03-04")); !strings.HasSuffix(result.Summary, "keep dropped 2 rows of t") {
				s.Error(result.Summary)
			}
			s.expect("select id, etl_cycle from t order by 2", "7|2025-03-02; 1|2025-03-03; 1|2025-03-04; 1|2205-03-04")
			s.exec("drop table t")
		}
	})
}

func TestKeepNeedsAColumnInOtherTables(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id integer, billed date, period integer, etl_cycle text, etl_load bigint)",
			"insert into t values (1, '2025-02-03', 202503, '2020-01-01', 1), (2, '2025-02-04', 202501, '2020-01-01', 1), (3, null, 202502, null, null)")
		s.write("in.csv", "id\n4\n")
		s.warns(keeping("1 month", "", step()), "2025-03-03", "no load created t")
		s.warns(keeping("1 month", "id", step()), "2025-03-03", "not a cycle")
		s.expect("select id from t order by id", "1; 2; 3; 4")
		s.run(s.job(keeping("1 month", "billed", step()), "2025-03-03"))
		s.expect("select id from t order by id", "2; 3; 4")
		s.run(s.job(keeping("1 month", "period", step()), "2025-03-03"))
		s.expect("select id from t order by id", "3; 4")
	})
}

func TestKeepDropsOnlyItsOwnPeriodTables(t *testing.T) {
	onBoth(t, func(s *site) {
		l := keeping("1 month", "", step("id int"))
		l.To.Table = "c_{{month}}"
		s.exec("create table c_202401 (id integer)")
		plain := *l
		plain.Keep = nil
		for _, cycle := range []string{"2024-10-05", "2024-11-05", "2024-12-05", "2025-01-05", "2025-01-31"} {
			s.loadFor(&plain, cycle, "id\n1\n")
		}
		s.exec("create view report as select * from c_202410", "insert into c_202411 (id) values (7)")
		s.run(s.job(l, "2025-02-27"))
		s.expectTables("c_202401; c_202410; c_202411; c_202501; c_202502")
		s.expect("select id from report union all select id from c_202411", "7")
		s.expect("select count(*) from c_202501", "2")
		s.run(s.job(l, "2025-02-28"))
		s.expectTables("c_202401; c_202410; c_202411; c_202502")
		if result := s.rollBack(l, "2025-01-05"); result.Summary != "had no rows to take back" {
			s.Error(result.Summary)
		}
	})
}
