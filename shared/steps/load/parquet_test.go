package load_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

type parquetCall struct {
	ID     int64    `parquet:"id"`
	Code   string   `parquet:"code"`
	Charge int64    `parquet:"charge,decimal(3:12)"`
	At     int64    `parquet:"at,timestamp(nanosecond)"`
	Tags   []string `parquet:"tags,list"`
}

var parquetCalls = []parquetCall{{1, "551", 1234, 1e9, []string{"a"}}, {2, "NA", -5, 2e9, nil}}

func TestParquetGivesANewTableItsOwnTypes(t *testing.T) {
	s := onPostgres(t)
	// The second load goes by the table's types, and finds the format by the file's content.
	for _, name := range []string{"in.parquet", "000000_0"} {
		s.run(s.from(step(), name, formatstest.Parquet(t, parquetCalls)))
		s.expect("select id, code, charge, extract(epoch from at)::int, tags from t", `1|551|1.234|1|["a"]; 2|NA|-0.005|2|[]`)
		s.expect("select pg_typeof(id), pg_typeof(code), pg_typeof(charge), pg_typeof(at) from t limit 1",
			"bigint|text|numeric|timestamp with time zone")
	}
}

func TestInspectingParquetGuessesNothing(t *testing.T) {
	s := onSQLite(t)
	for nanos, want := range map[int64]string{1000: "timestamptz", 1: "text"} {
		s.write("in.parquet", formatstest.Parquet(t, append(slices.Clone(parquetCalls), parquetCall{At: nanos})))
		got, err := infer.Files(t.Context(), s.location, loadspec.Source{File: "in.parquet"})
		formatstest.Must(t, err)
		var types []string
		for _, column := range got.Columns {
			types = append(types, column.Type)
		}
		if strings.Join(types, " ") != "int text decimal(12,3) "+want+" text" || len(got.From.Nulls) > 0 ||
			(len(got.Notes) > 0) != (want == "text") {
			t.Errorf("the types are %q, with the nulls %q and the notes %q", types, got.From.Nulls, got.Notes)
		}
	}
}

func TestParquetRejectsWhatWouldBeChanged(t *testing.T) {
	s := onPostgres(t)
	content := formatstest.Parquet(t, []parquetCall{
		{ID: 1, Charge: 1230}, {ID: 2, Charge: 1234}, {ID: 3, At: 1}, {ID: 4, Code: "\xff"}, {ID: 5, Code: "\x00"},
	})
	l := step("id int", "code text", "charge decimal(5,2)", "at timestamptz")
	l.MaxRejects, l.From.Decimal = "4", ","
	s.run(s.from(l, "in.parquet", content))
	s.expect("select id, charge from t", "1|1.23")
	var got []string
	for _, r := range s.rejects {
		got = append(got, fmt.Sprint(r.Line, " ", r.Column))
	}
	if want := []string{"2 charge", "3 at", "4 code", "5 code"}; !slices.Equal(got, want) {
		t.Fatalf("the rejects are %q, want %q", got, want)
	}
	if r := s.rejects[0]; r.Value != "1.234" || r.Record != `2,"",1.234,1970-01-01 00:00:00+00:00,` ||
		r.Layout.Heading != "id,code,charge,at,tags" {
		t.Errorf("the reject is %+v", r)
	}
}

func TestParquetFromHiveIsReadAsItsColumnsSay(t *testing.T) {
	s := onPostgres(t)
	content := formatstest.Parquet(t, []struct {
		Name []byte           `parquet:"name"`
		At   deprecated.Int96 `parquet:"at"`
	}{{[]byte("芜湖"), deprecated.Int96{1e9, 0, 2440588}}})
	// The project's zone is not UTC.
	s.run(s.from(step("name text", "at timestamptz"), "in.parquet", content))
	s.expect("select name, extract(epoch from at)::int from t", "芜湖|1")
}

func TestParquetIsCleansedAndHeldToControlTotals(t *testing.T) {
	s := onSQLite(t)
	content := formatstest.Parquet(t, parquetCalls)
	l := step("id int")
	l.From.Control = &loadspec.Control{File: "in.ctl", Layout: "{rows} {id} {charge}"}
	s.write("in.ctl", "2 3 1.230")
	s.fails(s.from(l, "in.parquet", content), "1.229")
	s.write("in.ctl", "2 3 1.229")
	l.Filter = `field("code") <> 'NA'`
	s.run(s.from(l, "in.parquet", content))
	s.expect("select id from t", "1")
}

func TestParquetPausesWithinRowGroupsAndHashesTheWholeFile(t *testing.T) {
	t.Parallel()
	const count = 20_000
	var calls []parquetCall
	for id := range int64(count) {
		calls = append(calls, parquetCall{ID: id, Code: fmt.Sprintf("%060d", id)})
	}
	// The first is large enough to be read by ranges, and the second must be unpacked.
	plain := formatstest.Parquet(t, calls, parquet.MaxRowsPerRowGroup(7000))
	for name, content := range map[string]string{"in.parquet": plain, "in.parquet.gz": formatstest.Gzip(t, plain)} {
		s := onPostgres(t)
		s.write("2"+name, content)
		l := step("id int", "code text")
		job := s.from(l, "1"+name, content)
		l.From.File, job.PauseAt = "?"+name, time.Now()
		result, pauses := s.runToEnd(job)
		s.expect("select count(*), count(distinct id) from t where id = code::int", fmt.Sprint(2*count, "|", count))
		if pauses < 8 || result.Inputs[1].SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(content))) {
			t.Errorf("%s paused %d times, and has the inputs %+v", name, pauses, result.Inputs)
		}
	}
}
