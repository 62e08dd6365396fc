package load_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
)

// The harness verifies each load's own rows, so a load that passes has taken the right digest.

func TestTheDigestOfPassingRowsIsThatOfTheStoredOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []string{
		"i,small,wide,f,b,d,ts,tz,raw,words",
		`-9223372036854775808,-0.00,-9999999999999999999999999999.9999999999,-0.0,no,0001-01-01,0001-01-01 00:00:00,` +
			`1970-01-01 00:00:00+05:45,0x," padded "`,
		`0,100,1000000000000000000.50,5e-324,yes,9999-12-31,9999-12-31 23:59:59.999999,2026-11-01 01:30:00.5-07:00,0x00,""`,
		`,,0.0000000001,,,,,,,\N`,
	}
	for range 500 {
		lines = append(lines, fmt.Sprintf("%d,%d.%02d,%d%d.%d,%g,1,2026-01-%02d,2026-01-01 00:00:00.%d,"+
			"2026-01-01 00:00:00+%02d:00,0x%016x,蚌%d",
			random.Int64(), random.Int64N(1e13), random.IntN(100), random.Int64(), random.IntN(1000), random.IntN(1e10),
			random.NormFloat64()*math.Pow10(random.IntN(600)-300), 1+random.IntN(31), random.IntN(1e6), random.IntN(13),
			random.Uint64(), random.Int()))
	}
	onBoth(t, func(s *site) {
		l := step("i int", "small decimal(15,2)", "wide decimal(38,10)", "f float", "b bool", "d date", "ts timestamp",
			"tz timestamptz", "raw bytes", "words text")
		s.load(l, strings.Join(lines, "\n"))
		s.run(s.job(l, tuesday))
	})
}

func TestRowsVerifyHoweverLongTheirTableTakesToMake(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	// The staging table becomes the table by a rename, and the stamps' time is to the second.
	s.exec(`create function dawdle() returns event_trigger language plpgsql as
		$$begin if current_query() like '%rename to%' then perform pg_sleep(1); end if; end$$`,
		"create event trigger dawdle on ddl_command_end execute function dawdle()")
	s.write("in.csv", numbered(6000))
	result, pauses := s.runToEnd(s.pausingJob())
	if pauses == 0 {
		t.Error("the load never paused, and so had no staging table")
	}
	if verdict := s.verdictOn(result.Slices[0]); verdict.Status != jobs.DataUnchanged {
		t.Errorf("%s: %s", verdict.Slice, verdict.Detail)
	}
}

func TestRowsThatTheTableChangesAreReadBack(t *testing.T) {
	triggers := map[string][]string{
		"sqlite": {"create trigger g after insert on t begin update t set name = 'other' where id = new.id; end"},
		"mysql":  {"create trigger g before insert on t for each row set new.name = 'other'"},
		"postgres": {
			"create function f() returns trigger language plpgsql as $$begin new.name = 'other'; return new; end$$",
			"create trigger g before insert on t for each row execute function f()",
		},
	}
	onBoth(t, func(s *site) {
		for _, statements := range [][]string{
			{"create table t (id bigint, name char(8), etl_load bigint)"},
			{"create table t (id bigint, name varchar(8), rate float(24), etl_load bigint)"},
			{"create table t (id bigint, name varchar(8), rate bigint default 7, etl_load bigint)"},
			append([]string{"create table t (id bigint, name varchar(8), etl_load bigint)"},
				triggers[s.db.Dialect().Engine]...),
		} {
			s.exec(statements...)
			if result := s.load(step("id int", "name text"), "id,name\n1,ab\n"); result.Slices[0].Rows != 1 {
				s.Errorf("the slices are %+v", result.Slices)
			}
			s.exec("drop table t")
		}
	})
}

func TestNewRowsMoveEachSliceThatHasAllOrSomeOfThem(t *testing.T) {
	onBoth(t, func(s *site) {
		ofRegion := replacing(step("id int", "region text"))
		ofRegion.To.Where = "region = 'north'"
		north := s.load(ofRegion, "id,region\n1,north\n").Slices
		for day, test := range []struct {
			rows string
			want jobs.DataStatus
		}{
			{"2,south\n", jobs.DataUnchanged},
			{"3,north\n4,north\n", jobs.DataChangedByRun},
			{"5,north\n6,south\n", jobs.DataChangedByRun},
		} {
			s.write("in.csv", "id,region\n"+test.rows)
			s.run(s.job(step("id int", "region text"), fmt.Sprintf("2026-12-%02d", day+1)))
			for _, slice := range north {
				want := jobs.DataUnchanged
				if slice.Where != "" {
					want = test.want
				}
				if verdict := s.verdictOn(slice); verdict.Status != want {
					s.Errorf("after %q, %s: %s", test.rows, verdict.Slice, verdict.Detail)
				}
			}
		}
	})
}
