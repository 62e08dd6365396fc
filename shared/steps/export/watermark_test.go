package export_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/steps/stepstest"
)

const incremental = fromCalls + `to: {file: "{{date}}.csv", header: false}, columns: [id], incremental: `

func TestTiesLateRowsAndRedos(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		const definition = incremental + "stamp}"
		attempt := 0
		exports := func(day, want string) {
			t.Helper()
			attempt++
			succeeds(t, site, job(t, definition, day, attempt))
			folder(t, site).Holds("202611"+day+".csv", want)
		}
		add := func(id int, stamp string) {
			site.Exec(t, fmt.Sprintf("insert into calls (id, stamp) values (%d, '%s+08:00')", id, stamp))
		}
		future := func(far, lastOnMySQL string) string {
			return map[bool]string{false: far, true: lastOnMySQL}[site.Is("mysql")]
		}
		site.Exec(t, "create table calls (id bigint, stamp timestamptz)")
		exports("01", "")
		add(1, "2020-01-01 10:00:00")
		exports("02", "1\n")
		add(2, "2020-01-01 09:59:59")
		add(3, "2020-01-01T10:00:00")
		add(1, "2020-01-01 10:00:00")
		site.Exec(t, "alter table calls add column extra text")
		exports("03", "2\n3\n1\n")
		add(4, future("2999-01-01 00:00:00", "2038-01-02 00:00:00"))
		exports("04", "4\n")
		exports("02", "1\n")
		exports("03", "1\n2\n3\n") // either of the two equal rows is the late one
		add(5, future("2998-01-01 00:00:00", "2038-01-01 00:00:00"))

		fails(t, elsewhere{site, stuck{folder(t, site).Location}}, job(t, definition, "05", 1), "stuck")
		fails(t, site, job(t, definition, "06", 1), "daily/2026-11-05 was interrupted")
		exports("05", "5\n")

		rollback := job(t, definition, "04", 20)
		rollback.Rollback = true
		fails(t, site, rollback, "roll that back first")
		rollback = job(t, definition, "05", 20)
		rollback.Rollback = true
		succeeds(t, site, rollback)
		folder(t, site).Lists("20261105.csv")
		exports("06", "5\n")

		site.Exec(t, "insert into calls (id) values (6)")
		fails(t, site, job(t, definition, "07", 1), "a row has no stamp")
		fails(t, site, job(t, fromCalls+"to: {file: a.csv}, incremental: stamp}", "07", 1), "needs {{cycle}}")
	})
}

// Rows come with ties and up to the overlap late, while new runs, redos of any run, and failed ones interleave.
func TestEveryRowIsInOneFile(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		random, site := rand.New(rand.NewPCG(seed, 0)), stepstest.Open(t, "sqlite")
		site.Exec(t, "create table calls (id bigint, mark bigint)")
		var want, got []string
		newest, days := 0, 0
		run := func(day, attempt int) {
			j := job(t, incremental+"{column: mark, overlap: 3}}", fmt.Sprintf("%02d", day), 2*attempt)
			if random.IntN(4) == 0 {
				fails(t, elsewhere{site, stuck{folder(t, site).Location}}, j, "stuck")
			}
			j.Attempt++
			succeeds(t, site, j)
		}
		for step := 1; step < 25; step++ {
			for range random.IntN(4) {
				id, mark := random.IntN(3), newest-3+random.IntN(8)
				newest, want = max(newest, mark), append(want, strconv.Itoa(mark*10+id))
				site.Exec(t, fmt.Sprintf("insert into calls values (%d, %d)", mark*10+id, mark))
			}
			if days > 0 && step < 24 && random.IntN(2) == 0 {
				run(1+random.IntN(days), step)
			} else {
				days++
				run(days, step)
			}
		}
		for day := 1; day <= days; day++ {
			got = append(got, strings.Fields(folder(t, site).Get(fmt.Sprintf("202611%02d.csv", day)))...)
		}
		slices.Sort(want)
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}

func TestRowsOfAnOpenTransactionAreExportedOnce(t *testing.T) {
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			site := stepstest.Open(t, engine)
			exports := func(day string, attempt int, want string) int64 {
				t.Helper()
				result := succeeds(t, site, job(t, incremental+"id}", day, attempt))
				folder(t, site).Holds("202611"+day+".csv", want)
				return result.Rows.Read
			}
			site.Exec(t, "create table calls (id bigint primary key)", "insert into calls values (1)")
			exports("01", 1, "1\n")
			commit := stepstest.Begin(t, site.DB, "insert into calls values (2)")
			site.Exec(t, "insert into calls values (5000), (10000)")
			exports("02", 1, "5000\n10000\n")
			exports("03", 1, "")
			commit()
			exports("04", 1, "2\n")
			exports("02", 2, "5000\n10000\n")
			if read := exports("05", 1, ""); read != 1 {
				t.Errorf("read %d rows, so the watermark has not moved on", read)
			}
		})
	}
}

func TestMillisecondsOverlapByAnHour(t *testing.T) {
	site, now := stepstest.Open(t, "sqlite"), time.Now().UnixMilli()
	site.Exec(t, "create table calls (id bigint, at bigint)", fmt.Sprintf("insert into calls values (1, %d)", now))
	succeeds(t, site, job(t, incremental+"at}", "01", 1))
	site.Exec(t, fmt.Sprintf("insert into calls values (2, %d)", now-59*60_000))
	succeeds(t, site, job(t, incremental+"at}", "02", 1))
	folder(t, site).Holds("20261102.csv", "2\n")
}
