package load_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

const summed = `max_rejects: 9, columns: {region: text, charge: "decimal(12,2)", n: int},
	summary: {by: [region], values: {calls: count(*), revenue: sum(charge), most: max(charge), ns: count(n)}, to: s}`

// expectSummary compares the summary with one worked out from the detail.
func (s *site) expectSummary() {
	s.Helper()
	const cents, order = "cast(round(%s * 100) as bigint)", " order by coalesce(region, '')"
	want := s.text(fmt.Sprintf("select region, count(*), "+cents+", "+cents+", count(n) from t group by region"+order, "sum(charge)", "max(charge)"))
	s.expect(fmt.Sprintf("select region, calls, "+cents+", "+cents+", ns from s"+order, "revenue", "most"), want)
}

func (s *site) takeBack(l *loadspec.Load, cycle string) error {
	job := s.job(l, cycle)
	job.Rollback = true
	_, err := load.Run(s.Context(), s, job)
	return err
}

func TestSummaryFollowsTheDetail(t *testing.T) {
	onBoth(t, func(s *site) {
		random := rand.New(rand.NewPCG(3, 4))
		for _, mode := range []string{"", "mode: replace,", `mode: replace, to: {connection: dw, table: t, where: "etl_cycle = '{{cycle}}'"},`} {
			l := defined(s.T, mode+summed)
			var stack []string
			for i := range 7 {
				cycle := fmt.Sprintf("2026-11-0%d", 1+i/2)
				file := "region,charge,n\na,bad,1\n"
				for range 4 {
					file += fmt.Sprintf("%s,%d.1,%s\n", []string{"a", "b", "c", ""}[random.IntN(4)], random.IntN(9), []string{"1", ""}[random.IntN(2)])
				}
				s.write("in.csv", file)
				s.run(s.job(l, cycle))
				s.expectSummary()
				if i%2 == 0 {
					stack = append([]string{cycle}, stack...)
				}
			}
			for i, cycle := range stack {
				if err := s.takeBack(l, cycle); err != nil {
					s.Fatal(err)
				}
				if i < len(stack)-1 {
					s.expectSummary()
				}
			}
			s.expectTables("")
		}
	})
}

func TestSummaryOfMoreGroupsThanMemoryHolds(t *testing.T) {
	onBoth(t, func(s *site) {
		var file strings.Builder
		file.WriteString("region,charge,n\n")
		for i := range 11_000 {
			fmt.Fprintf(&file, "%d,0.1,1\n", i%10_900)
		}
		s.load(defined(s.T, summed), file.String())
		s.expectSummary()
	})
}

func TestSummaryOfATableIsExact(t *testing.T) {
	onBoth(t, func(s *site) {
		s.load(defined(s.T, `to: {connection: dw, table: source}, columns: {v: "decimal(30,2)"}`), "v\n9.10\n1234567890123456789012.01\n")
		s.run(s.job(defined(s.T, `from: {connection: dw, table: source}, columns: {v: "decimal(30,2)"},
			summary: {by: etl_cycle, values: {total: sum(v), top: max(v)}, to: s}`), tuesday))
		s.expect("select etl_cycle, total, top from s", tuesday+"|1234567890123456789021.11|1234567890123456789012.01")
	})
}

func TestSummaryGuards(t *testing.T) {
	onBoth(t, func(s *site) {
		const file = "region,charge,n\na,1.25,1\n"
		s.exec("create table s (region text, calls int, revenue int, most decimal(12,2), ns int)", "insert into s (region) values ('mine')")
		s.refuses(defined(s.T, summed), file, "would be lost")
		s.exec("delete from s")
		if s.postgres() {
			s.refuses(defined(s.T, summed), file, "revenue should come to 1.25, and comes to 1")
		}
		s.expectTables("s")
		s.exec("drop table s")

		// A redo may change the summary, unless other loads stand in it.
		changed := defined(s.T, strings.Replace(summed, "max(", "min(", 1))
		s.load(changed, file)
		if s.mysql() {
			s.refuses(defined(s.T, summed), file, "roll the run back first")
			s.rollBack(changed, monday)
		}
		s.load(defined(s.T, summed), file)
		s.fails(s.job(changed, tuesday), "other loads have filled it")
		s.expectSummary()
		s.load(defined(s.T, "columns: {region: text}"), file)
		s.expectTables("t")
	})
}

func TestPausedLoadKeepsItsSummaryAndCounts(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.exec("create table dim (k text, v text)", "insert into dim values ('a', 'A')")
	s.write("in.csv", "region,charge,n\n"+strings.Repeat("a,0.10,1\nb,0.20,\nc,9,0\n", 12_000))
	l := defined(t, strings.Replace(summed, "region: text", "region: {type: text, lookup: {table: dim, key: k, value: v}}", 1))
	l.Filter = "coalesce(n, 1) > 0"
	job := s.job(l, monday)
	job.PauseAt = time.Now()
	result, _ := s.runToEnd(job)
	s.expect("select region, calls, revenue from s order by revenue", "A|12000|1200.00; -1|12000|2400.00")
	if result.Rows.Filtered != 12_000 || result.Lookups["region"].Unmatched != 12_000 {
		t.Errorf("got %+v and %+v", result.Rows, result.Lookups)
	}

	job = s.job(l, tuesday)
	job.PauseAt = time.Now()
	job.Checkpoint = s.run(job).Checkpoint
	s.exec("update dim set v = 'B'")
	s.fails(job, "a table that a lookup reads changed")
	s.expectSummary()
}
