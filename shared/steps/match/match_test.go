package match_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/match"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func jobOf(t *testing.T, action string, day int) jobs.Job {
	t.Helper()
	job := stepstest.Job(t, action, nil, nil)
	job.ID.Cycle = fmt.Sprintf("2026-11-%02d", day)
	return job
}

func succeed(t *testing.T, site *stepstest.Site, job jobs.Job, summary string) jobs.Result {
	t.Helper()
	result, err := match.Run(t.Context(), site, job)
	if err != nil || summary != "" && result.Summary != summary {
		t.Fatalf("got %q, %v; want %q", result.Summary, err, summary)
	}
	return result
}

func again(job jobs.Job, attempt int) jobs.Job {
	job.Attempt, job.FirstAttempt = attempt, attempt
	return job
}

const screening = `match:
  from: {connection: dw, table: payments, id: id, fields: [payee]}
  against: {connection: src, table: entries, id: [book, seq], fields: [reason]}
  on:
    - {from: account, against: iban, normalise: "upper(replace(value, ' ', ''))", rule: account}
    - {from: payee, against: name, rule: name}
    - {from: country, rule: name}
  to: {connection: dw, table: hits}`

func TestEachHitIsWrittenOnce(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		list := site.Connect(t, "src", "postgres")
		site.Exec(t, "create table payments (id int, payee varchar(20), country int, account varchar(20))",
			"insert into payments values (1, 'mill', 7, 'xa 1'), (2, 'mill', 8, null), (3, 'MILL', 7, ' '), (4, null, 7, null), (1, 'mill', 7, 'XA1'), (5, 'mill', 7, 'b')")
		list.Exec(t, "create table entries (book text, seq int, name char(9), country numeric(5,2), iban text, reason text)",
			"insert into entries values ('a', 1, 'mill', 7, 'XA1', 'it''s, \"bad\"'), ('a', 2, null, 7, '', null)")
		const hits = "select source_id, list_book, list_seq, list_reason, matched_on, etl_cycle from hits order by 1, 3"
		const first = `1,a,1,it's, "bad",account,2026-11-01|5,a,1,it's, "bad",name,2026-11-01`

		result := succeed(t, site, jobOf(t, screening, 1), "compared 6 records with 2: 3 matched, 2 new hits")
		if result.Match.Blank != 2 || len(result.Warnings) != 1 {
			t.Errorf("got %+v, %q", result.Match, result.Warnings)
		}
		succeed(t, site, jobOf(t, screening, 2), "compared 6 records with 2: 3 matched, 0 new hits")
		site.Expect(t, hits, first)

		list.Exec(t, "insert into entries values ('a', 3, 'mill', 8, null, 'new')")
		third := jobOf(t, screening, 3)
		succeed(t, site, third, "compared 6 records with 3: 4 matched, 1 new hit")
		succeed(t, site, again(third, 2), "compared 6 records with 3: 4 matched, 1 new hit")
		site.Expect(t, "select count(*), max(etl_cycle) from hits", "3,2026-11-03")
		third = again(third, 3)
		third.Rollback = true
		succeed(t, site, third, "removed 1 row from hits")
		site.Expect(t, hits, first)
	})
}

func TestAHitIsKnownInAnotherEnginesTypes(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Connect(t, "src", "postgres").Exec(t, "create table ids as select true as b, 0.1::real as r, 1.50 as n, '9999-01-01 08:00+08'::timestamptz as at")
		const action = `match:
  from: {connection: src, table: ids, id: [b, r, n, at]}
  against: {connection: src, table: ids, id: b}
  on: b
  to: {connection: dw, table: hits}`
		succeed(t, site, jobOf(t, action, 1), "compared 1 record with 1: 1 matched, 1 new hit")
		succeed(t, site, jobOf(t, action, 2), "compared 1 record with 1: 1 matched, 0 new hits")
	})
}

// Whatever is loaded, listed, skipped or rolled back, a cycle that runs leaves no pair unscreened.
func TestIncrementalScreeningMissesNothing(t *testing.T) {
	const copying = "load: {from: {connection: dw, table: shop}, to: {connection: dw, table: payments}, mode: upsert, key: id}"
	const screen = `match: {from: {connection: dw, table: payments, id: id}, against: {connection: dw, table: entries, id: id},
		on: code, incremental: true, to: {connection: dw, table: hits}}`
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		random := rand.New(rand.NewPCG(7, 1))
		site.Exec(t, "create table shop (id int, code int)", "create table entries (id int, code int)")
		spared := false
		for day := 1; day <= 20; day++ {
			site.Exec(t, fmt.Sprintf("insert into shop values (%d, %d)", day, random.IntN(8)), fmt.Sprintf("update shop set code = %d where id = %d", random.IntN(8), random.IntN(day)))
			if random.IntN(4) == 0 {
				site.Exec(t, fmt.Sprintf("insert into entries values (%d, %d)", day, random.IntN(8)))
			}
			copied := jobOf(t, copying, day)
			copied.ID.Name = "copy"
			if _, err := load.Run(t.Context(), site, copied); err != nil {
				t.Fatal(err)
			}
			if random.IntN(4) == 0 {
				continue
			}
			job := jobOf(t, strings.ReplaceAll(screen, "\t", " "), day)
			spared = succeed(t, site, job, "").Match.Compared < int64(day) || spared
			site.Expect(t, `select p.id from payments p join entries e on e.code = p.code
				where not exists (select 1 from hits where source_id = p.id and list_id = e.id)`, "")
			site.Expect(t, "select source_id from hits group by source_id, list_id having count(*) > 1", "")
			job = again(job, 2)
			if random.IntN(4) == 0 {
				job.Rollback = true
				succeed(t, site, job, "")
			}
		}
		if !spared && site.DB.Dialect().Digest != nil {
			t.Error("every cycle screened all rows")
		}
	})
}

func TestRowsThatSQLChangesAreScreenedAgain(t *testing.T) {
	const screen = "match: {from: {connection: dw, table: payments, id: id, fields: [note]}, against: {connection: dw, table: entries, id: id}, " +
		"on: code, incremental: true, to: {connection: dw, table: hits}}"
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table payments (id int, code varchar(9), note varchar(9), etl_load bigint, etl_time timestamp)",
			"insert into payments values (1, 'bad', '', 1, null), (2, 'BAD', '', 1, null), (3, null, '', 2, null)",
			"create table entries (id int, code varchar(9))", "insert into entries values (1, 'BAD')")
		for day, c := range []struct{ change, want string }{
			{"note = 'a'", "compared 3 records with 1: 1 matched, 1 new hit"},
			{"note = 'b'", "compared 0 records with 1: 0 matched, 0 new hits"},
			// Two rows swap values, which differ only in their case.
			{"code = case id when 1 then 'BAD' else 'bad' end where id < 3", "compared 2 records with 1: 1 matched, 1 new hit"},
			{"code = 'BAD' where id = 3", "compared 1 record with 1: 1 matched, 1 new hit"},
			{"id = 4 where id = 3", "compared 1 record with 1: 1 matched, 1 new hit"},
		} {
			site.Exec(t, "update payments set "+c.change)
			if site.DB.Dialect().Digest == nil {
				c.want = ""
			}
			succeed(t, site, jobOf(t, screen, day+1), c.want)
		}
		site.Expect(t, "select source_id from hits order by 1", "1|2|3|4")
	})
}

func TestAComparisonInLittleMemory(t *testing.T) {
	const comparing = `match:
  from: {connection: dw, table: billed, id: id, name: billed}
  against: {connection: src, query: "select id, id as ref, amount from booked", id: id, name: booked}
  on: {from: id, against: ref}
  compare: amount
  report: [matched, only_source, only_list, different]
  to: {connection: dw, table: gaps}`
	site := stepstest.Open(t, "sqlite")
	other := site.Connect(t, "src", "postgres")
	site.Exec(t, "create table billed (id int, amount decimal(8,2))")
	other.Exec(t, "create table booked (id int, amount numeric(9,3))")
	random, want := rand.New(rand.NewPCG(3, 4)), map[string]int{}
	var billed, booked []string
	for id := range 3000 {
		amounts := []string{"", "null", "1.5", "2"}
		ours, theirs := amounts[random.IntN(4)], amounts[random.IntN(4)]
		switch {
		case ours == "" && theirs == "":
		case theirs == "":
			want["only_source"]++
		case ours == "":
			want["only_list"]++
		case ours == theirs:
			want["matched"]++
		default:
			want["different"]++
		}
		if ours != "" {
			billed = append(billed, fmt.Sprintf("(%d, %s)", id, ours))
		}
		if theirs != "" {
			booked = append(booked, fmt.Sprintf("(%d, %s)", id, theirs))
		}
	}
	site.Exec(t, "insert into billed values (-1, 1.5), "+strings.Join(billed, ","))
	other.Exec(t, "insert into booked values (-1, 1.501), "+strings.Join(booked, ","))
	want["different"]++
	var lines []string
	for _, finding := range slices.Sorted(maps.Keys(want)) {
		lines = append(lines, fmt.Sprint(finding, ",", want[finding]))
	}
	for day, memory := range []int{match.JoinMemory, 4000} {
		job := jobOf(t, comparing, day+1)
		result, err := match.RunInMemory(t.Context(), site, job, memory)
		if err != nil || result.Match.Different != int64(want["different"]) || result.Match.OnlyList != int64(want["only_list"]) {
			t.Fatalf("got %+v, %v; want %v", result.Match, err, want)
		}
		ofCycle := " from gaps where etl_cycle = '" + job.ID.Cycle + "'"
		site.Expect(t, "select finding, count(*)"+ofCycle+" group by 1 order by 1", strings.Join(lines, "|"))
		site.Expect(t, "select booked_id, field, value_in_billed, value_in_booked"+ofCycle+" and billed_id = -1", "-1,amount,1.5,1.501")
	}
}

func TestAMergeKeepsTheFirstOfEach(t *testing.T) {
	const merging = `match:
  from: {connection: dw, table: suppliers, id: id, name: ours}
  merge: [{connection: src, table: vendors}]
  on: {from: tax, normalise: upper(value)}
  to: {connection: dw, table: merged}`
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		other := site.Connect(t, "src", "postgres")
		site.Exec(t, "create table suppliers (id int, tax varchar(2), owed decimal(4,1))", "insert into suppliers values (2, 'a', 1.5), (1, 'A', 2.5), (3, null, 0)")
		other.Exec(t, "create table vendors (owed numeric(6,3), tax text, id bigint)", "insert into vendors values (9, 'a', 4), (1.125, 'longer', 5000000000), (0, null, 6)")
		const merged = "select id, tax, merged_from from merged order by id"
		const want = "1,A,ours|3,,ours|6,,src:vendors|5000000000,longer,src:vendors"
		succeed(t, site, jobOf(t, merging, 1), "merged 6 records into 4, leaving out 2 duplicates")
		site.Expect(t, merged, want)
		site.Expect(t, "select tax from merged where owed = 1.125", "longer")

		other.Exec(t, "delete from vendors")
		second := jobOf(t, merging, 2)
		succeed(t, site, second, "merged 3 records into 2, leaving out 1 duplicate")
		second = again(second, 2)
		second.Rollback = true
		succeed(t, site, second, "removed 2 rows from merged, and put back 4 rows")
		site.Expect(t, merged, want)
	})
}

func TestAMergeOfBooleansAndNumbers(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	succeed(t, site, jobOf(t, `match:
  from: {connection: dw, query: "select 1 as id, 0 as active", id: id}
  merge: [{connection: dw, query: "select 2 as id, true as active"}]
  on: id
  to: {connection: dw, table: merged}`, 1), "")
	site.Expect(t, "select id from merged where active", "2")
}

func TestMistakesAreNamed(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table a (id int, code text, n int)", "insert into a values (1, '007', 7), (null, 'x', 7)")
	for action, want := range map[string]string{
		"on: {from: code, against: n}, to: {connection: dw, table: hits}":             "code of a is text, and n of a is int; say how to compare them, as in normalise: int(value)",
		"on: cdoe, to: {connection: dw, table: hits}":                                 `a in dw has no column "cdoe"; did you mean "code"?`,
		"on: n, to: {connection: dw, table: hits}":                                    "a has a row in which the id id is NULL",
		"on: {from: code, normalise: date(value)}, to: {connection: dw, table: hits}": `cannot normalise code of a in the record 1: "007"`,
		"on: id, incremental: true, to: {connection: dw, table: hits}":                "incremental needs the columns etl_load and etl_time in a",
	} {
		job := jobOf(t, "match: {from: {connection: dw, table: a, id: id}, against: {connection: dw, table: a, id: id, where: id = 1}, "+action+"}", 1)
		if _, err := match.Run(t.Context(), site, job); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", action, err, want)
		}
	}
	site.Expect(t, "select count(*) from sqlite_schema where name = 'hits'", "0")
}

func TestAMergeLeavesOutOnlyTheStamps(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table a (id int, etl_batch text, etl_cycle text)", "insert into a values (1, 'mine', 'old')")
	succeed(t, site, jobOf(t, "match: {from: {connection: dw, table: a}, merge: [{connection: dw, table: a}], on: id, to: {connection: dw, table: merged}}", 1), "")
	site.Expect(t, "select id, etl_batch, etl_cycle from merged", "1,mine,2026-11-01")
}
