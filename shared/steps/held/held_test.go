package held_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

const (
	monday, tuesday = "2026-11-30", "2026-12-01"
	typed           = `columns: {id: int, region: text, charge: "decimal(8,2)", at: timestamptz}`
	fromFile        = `from: {file: "{{date}}.csv"}, ` + typed
)

// Each kind of load must leave its table alone while it is held, show the audit what it would do, and then do just
// what the same load does when it is not held.
func TestHeldRowsEndAsUnheldOnesDo(t *testing.T) {
	for name, settings := range map[string]string{
		"append":              fromFile + ", totals: [charge], to: {@}",
		"replace":             fromFile + ", mode: replace, to: {@}",
		"slice":               fromFile + `, mode: replace, to: {@, where: "etl_cycle = '{{cycle}}'"}`,
		"upsert":              fromFile + ", mode: upsert, key: id, wins: last, totals: [charge], to: {@}",
		"sync":                fromFile + ", mode: sync, key: id, wins: max(charge), to: {@}",
		"summary":             fromFile + ", summary: {by: region, values: {n: count(*), total: sum(charge)}, to: sums_$}, to: {@}",
		"partitioned":         fromFile + ", to: {@, partition: region}",
		"indexed":             fromFile + ", to: {@, rebuild_indexes: true}",
		"expiring":            fromFile + ", keep: 1 day, to: {@}",
		"expiring partitions": fromFile + ", keep: 1 day, to: {@, partition: etl_cycle}",
		"inside":              "from: {connection: dw, table: source}, mode: replace, to: {@}",
		"query":               `from: {connection: dw, query: "select * from source where id > 1"}, mode: sync, key: id, wins: max(charge), max_deletes: 100%, to: {@}`,
		"incremental":         "from: {connection: dw, table: source}, key: id, wins: max(charge), incremental: {column: at, overlap: 1s}, to: {@}",
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, site *stepstest.Site) {
				load := func(table string) string {
					return fmt.Sprintf("{name: %s, load: {%s}}, ", table, strings.NewReplacer("@", "connection: dw, table: "+table, "$", table).Replace(settings))
				}
				p := newPipeline(t, site, "{name: source, load: {"+fromFile+", mode: replace, to: {connection: dw, table: source}}}, "+
					load("twin")+load("calls")+"{name: gate, audit: {connection: dw, table: calls, review: always}}")
				p.write("20261130.csv", "id,region,charge,at\n1,north,1.10,2026-11-30 10:00Z\n2,south,2.20,2026-11-30 11:00Z\n3,,3.30,2026-11-30 12:00Z\n")
				p.write("20261201.csv", "id,region,charge,at\n2,south,2.20,2026-11-30 11:00Z\n3,east,0.30,2026-12-01 12:00Z\n3,east,9.30,2026-12-01 12:00Z\n4,west,4.40,2026-12-01 13:00Z\n")
				state := func(table string) string {
					return p.read("select id, region, charge, at, etl_cycle from "+table) + " " + p.read("select region, n, total from sums_"+table)
				}
				for _, cycle := range []string{monday, tuesday, tuesday} {
					before := state("calls")
					gate, found := p.reach(cycle)
					if got := state("calls"); got != before {
						t.Fatalf("%s: at the gate the table has %s, and had %s", cycle, got, before)
					}
					seen, err := p.readAtGate(gate, "select id, region, charge, at, etl_cycle from calls")
					if want := p.read("select id, region, charge, at, etl_cycle from twin"); err != nil || seen != want {
						t.Fatalf("%s: the gate sees %s, %v; want %s", cycle, seen, err, want)
					}
					for range 2 {
						release := p.approve(gate, found).Release
						if published := release.Published["calls"]; published.Held == nil || published.Held.Published.IsZero() {
							t.Fatalf("%s: the result is %+v", cycle, published)
						}
						found.Findings.Fingerprint = cmp.Or(release.Fingerprint, found.Findings.Fingerprint)
						if got, want := state("calls"), state("twin"); got != want || len(want) < 20 {
							t.Fatalf("%s: the table has %s, want %s", cycle, got, want)
						}
					}
					p.expectNothingHeld()
				}
			})
		})
	}
}

const gatedLoad = "{name: land, load: {from: {file: in.csv}, columns: {id: int, phone: text}, to: {connection: dw, table: calls}}}, "

func TestAnApprovalPublishesOnlyWhatItSaw(t *testing.T) {
	eachEngine(t, func(t *testing.T, site *stepstest.Site) {
		p := newPipeline(t, site, gatedLoad+"{name: gate, audit: {connection: dw, table: calls, review: always}}")
		p.Exec(t, "create table calls (id bigint, phone text, etl_load bigint)")
		p.write("in.csv", "id,phone\n1,a\n")
		gate, found := p.reach(monday)
		p.Exec(t, "insert into calls values (7, 'b', null)")
		if after := p.approve(gate, found); after.Findings.Fingerprint == found.Findings.Fingerprint || len(after.Release.Published) > 0 {
			t.Errorf("the changed rows gave %+v", after.Release)
		}

		// Neither an audit's earlier attempt nor a load's may publish.
		p.Exec(t, "delete from calls")
		p.run(p.job("gate", monday))
		gate.Approved = found.Findings.Fingerprint
		if _, err := p.runner.Run(t.Context(), gate); err == nil || !strings.Contains(err.Error(), "another attempt") {
			t.Errorf("an earlier audit: %v", err)
		}
		gate = p.job("gate", monday)
		p.run(p.job("land", monday))
		gate.Unchecked = true
		if _, err := p.runner.Run(t.Context(), gate); err == nil || !strings.Contains(err.Error(), "another attempt") {
			t.Errorf("an earlier load: %v", err)
		}
		p.Expect(t, "select count(*) from calls", "0")

		// The discard of an earlier attempt leaves the rows of a later one.
		for i, want := range []string{"1", "0"} {
			discard := p.held[i]
			discard.Discard = true
			p.run(discard)
			p.Expect(t, "select count(*) from weir_holds", want)
		}
		p.expectNothingHeld()
	})
}

func TestEachConnectionPublishesOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, site *stepstest.Site) {
		p := newPipeline(t, site, gatedLoad+"{name: copy, load: {from: {file: in.csv}, to: {connection: other, table: copies}}}, "+
			"{name: gate, audit: {connection: dw, review: always, checks: [reconcile: {left: {sql: select count(*) from calls}, right: {connection: other, sql: select count(*) from copies}}]}}")
		p.write("in.csv", "id,phone\n1,a\n")
		gate, found := p.reach(monday)
		if len(found.Findings.Held) != 2 || found.Findings.Checks[0].Status != jobs.CheckPassed || p.read("select id from calls") != "" {
			t.Fatalf("the findings are %+v", found.Findings)
		}
		// As after a crash between the two commits.
		half := gate
		half.Held, half.Unchecked = gate.Held[1:], true
		p.run(half)
		if published := p.approve(gate, found).Release.Published; len(published) != 2 {
			t.Fatalf("published %+v", published)
		}
		p.Expect(t, "select count(*) from calls", "1")
		if again := p.approve(gate, found); again.Findings.Fingerprint != found.Findings.Fingerprint {
			t.Error("the rows were published twice")
		}
	})
}

func TestHeldHitsAreWrittenOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, site *stepstest.Site) {
		p := newPipeline(t, site, "{name: screen, match: {from: {connection: dw, table: a, id: id}, against: {connection: dw, table: b, id: id}, on: id, incremental: true, to: {connection: dw, table: hits}}}, "+
			"{name: gate, audit: {connection: dw, table: hits, review: always}}")
		p.Exec(t, "create table a (id bigint, etl_load bigint, etl_time timestamp)", "create table b (id bigint)",
			"insert into a values (1, 1, null), (2, 1, null)", "insert into b values (2)")
		first, found := p.reach(monday)
		if got := p.read("select count(*) from weir_screened"); got != "" && got != "0" {
			t.Errorf("the marks moved before the hits were published: %s", got)
		}
		p.approve(p.reach(tuesday))
		first.Approved = found.Findings.Fingerprint
		if result, err := p.runner.Run(t.Context(), first); err == nil || result.Release.Refused != "screen" {
			t.Errorf("the same hit again: %v", err)
		}
		p.approve(p.reach(tuesday))
		p.Expect(t, "select source_id, etl_cycle from hits", "2,"+tuesday)
	})
}

func TestAQueryAtAGateShowsNoHiddenValue(t *testing.T) {
	eachEngine(t, func(t *testing.T, site *stepstest.Site) {
		p := newPipeline(t, site, gatedLoad+"{name: gate, audit: {connection: dw, table: calls, hide: phone, review: always}}")
		p.Exec(t, "create table calls (id bigint, phone text)", "create view renamed as select phone as other from calls")
		p.write("in.csv", "id,phone\n1,secret\n")
		gate, _ := p.reach(monday)
		for _, sql := range []string{"select * from calls", "SELECT c.* FROM calls AS c WHERE id IN (1) ORDER BY id;", "select max(calls.id) from calls"} {
			if got, err := p.readAtGate(gate, sql); got != "1" || err != nil {
				t.Errorf("%s: %q, %v", sql, got, err)
			}
		}
		for _, sql := range []string{
			"select phone from calls", "select calls.PHONE as p from calls", "select id from calls where phone like 's%'", "select * from renamed",
			"select * from calls, renamed", "select * from calls c join renamed on 1 = 1", "select * from calls c (a, b)", "table calls",
			"select (select * from renamed) from calls", "select id from calls union table renamed", "select id from calls where (1, 'secret') in calls",
			"select query_to_xml('table calls', true, true, '') from calls", "select id /*!, phone */ from calls", "select * from weir_holds",
			"select other.count(id) from calls", `select U&"ph\006fne" from calls`, "select", "select * from", "select * from calls.",
		} {
			if got, err := p.readAtGate(gate, sql); err == nil || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: %q, %v", sql, got, err)
			}
		}
		// The whole row, where a database has that.
		if got, _ := p.readAtGate(gate, "select c from calls c"); strings.Contains(got, "secret") {
			t.Errorf("got %s", got)
		}
	})
}

func TestAProcedureCannotCommitHeldRows(t *testing.T) {
	t.Parallel()
	for engine, procedure := range map[string]string{
		sqltext.Postgres: "create procedure sly(out code int) language plpgsql as $$ begin commit; code := 1; end $$",
		sqltext.MySQL:    "create procedure sly(out code int) begin commit; set code = 1; end",
	} {
		p := newPipeline(t, stepstest.Open(t, engine), gatedLoad+"{name: gate, audit: {connection: dw, table: calls, checks: [call: {procedure: sly}]}}")
		p.Exec(t, "create table calls (id bigint, phone text)", procedure)
		p.write("in.csv", "id,phone\n1,a\n")
		if _, found := p.reach(monday); found.Findings.Checks[0].Message == "" || found.Findings.Checks[0].Status != "error" {
			t.Errorf("%s: got %+v", engine, found.Findings.Checks[0])
		}
		p.Expect(t, "select count(*) from calls", "0")
	}
}

// Default privileges must reach the published table, and not the staging table that it once was.
func TestHeldRowsArePrivate(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, stepstest.Open(t, sqltext.Postgres), gatedLoad+"{name: gate, audit: {connection: dw, table: calls, review: always}}")
	p.Exec(t, "alter default privileges grant select on tables to public")
	const readable = "select tablename from pg_tables where (tablename = 'calls' or tablename like 'weir_stage%') and has_table_privilege('public', tablename, 'select')"
	for _, cycle := range []string{monday, tuesday} {
		before := p.read(readable)
		p.write("in.csv", "id,phone\n1,a\n")
		gate, found := p.reach(cycle)
		p.Expect(t, "select count(*) from pg_tables where tablename like 'weir_stage%'", "1")
		p.Expect(t, readable, before)
		p.approve(gate, found)
		p.Expect(t, readable, "calls")
	}
}

func TestAHeldLoadPausesAndGoesOn(t *testing.T) {
	t.Parallel()
	for _, name := range []string{sqltext.Postgres, sqltext.MySQL} {
		p := newPipeline(t, stepstest.Open(t, name), gatedLoad+"{name: gate, audit: {connection: dw, table: calls, checks: [not_null: id]}}")
		p.write("in.csv", "id,phone\n"+strings.Repeat("1,a fairly long line of text\n", 30_000))
		job, pauses := p.job("land", monday), -1
		for job.PauseAt = time.Now(); pauses < 0 || job.Checkpoint != nil; pauses++ {
			p.held = nil
			job.Checkpoint = p.run(job).Checkpoint
		}
		if got := p.read("select count(*) from calls"); pauses == 0 || got != "" {
			t.Errorf("%s: after %d pauses the table has %s rows", name, pauses, got)
		}
		p.run(p.job("gate", monday))
		p.Expect(t, "select count(*) from calls", "30000")
		p.expectNothingHeld()
	}
}
