package load_test

import (
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// from writes a file, and gives a job that loads it in place of the table's rows.
func (s *site) from(l *loadspec.Load, name, content string) jobs.Job {
	s.write(name, content)
	l.From.File = name
	return s.job(replacing(l), monday)
}

func (s *site) alerts(job jobs.Job, want ...string) {
	s.Helper()
	if result, err := load.Run(s.Context(), s, job); err == nil || !slices.Equal(result.Alerts, want) {
		s.Errorf("got the alerts %q and the error %v\nwant %q", result.Alerts, err, want)
	}
}

func TestWorkbookValuesKeepTheirMeaning(t *testing.T) {
	s := onSQLite(t)
	rows := [][]any{{"day", "code", "charge"}, {45000, 123456789012345, 1.234}, {"30/11/2026", "007", "2,5"}}
	content := formatstest.Workbook(t, rows, func(book *excelize.File) {
		date, err := book.NewStyle(&excelize.Style{NumFmt: 14})
		formatstest.Must(t, errors.Join(err, book.SetCellStyle("Sheet1", "A2", "A2", date), book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})))
	})
	l := step("day date", "code text", "charge decimal(6,3)")
	l.From.Decimal, l.Columns[0].Format = ",", loadspec.OneOf("DD/MM/YYYY")
	s.run(s.from(l, "in.xlsx", content))
	s.expect("select day, code, charge from t", "2027-03-16|123456789012345|1.234; 2026-11-30|007|2.500")

	content = formatstest.Workbook(t, rows, func(book *excelize.File) {
		_, err := book.NewSheet("Notes")
		formatstest.Must(t, err)
	})
	s.fails(s.from(l, "in.xlsx", content), "in.xlsx:2", "format its cell as a date")
	s.exec("drop table t")
	s.fails(s.from(step("region text"), "in.xlsx", content), `no column "region"`, "from.sheet")
}

func TestDBFSkipsDeletedRowsAndReadsItsCodePage(t *testing.T) {
	s := onSQLite(t)
	s.run(s.from(step(), "in.dbf", formatstest.DBF(3, 0x4d, []formatstest.Column{{Name: "NAME", Kind: 'C', Size: 4}}, "*gone", " \xd6\xd0")))
	s.expect("select name from t", "中")
}

func TestRecordsThatNameTheirFields(t *testing.T) {
	for name, content := range map[string]string{
		"in.jsonl": "{\"ID\":1}\n{\"id\":\"x\",\"note\":\"a\"}\n{\"note\":\"b\",\"id\":3,\"extra\":0}\n",
		"in.xml":   "<f><r ID='1'/>\n<r id='x'><note>a</note></r>\n<r><note>b</note><id>3</id><extra/></r></f>",
	} {
		s := onSQLite(t)
		s.fails(s.from(step("id int", "city text"), name, content), name+`: the file has no column "city"`)
		l := step("id int", "note text")
		l.MaxRejects = "1"
		result := s.run(s.from(l, name, content))
		s.expect("select id, note from t", "1|NULL; 3|b")
		if r := s.rejects[0]; r.File != name || r.Line != 2 || r.Column != "id" || r.Record != strings.Split(content, "\n")[1] {
			t.Errorf("the reject is %+v", r)
		}
		if len(result.Warnings) != 1 || !strings.HasSuffix(result.Warnings[0], "extra") {
			t.Errorf("the warnings are %q", result.Warnings)
		}
	}
}

func TestTrailer(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("id int", "charge decimal(6,2)")
		l.From.Control = &loadspec.Control{Trailer: true, Layout: "T,{rows},{charge}"}
		const body = "id,charge\n1,1.50\n2,2.25\n"
		s.run(s.from(l, "in.csv", body+"T,0002,3.750\r\n\n"))
		s.alerts(s.from(l, "in.csv", body+"T,3,4.75"), "in.csv has 2 rows, but its trailer says 3", "charge totals 3.75 in in.csv, but its trailer says 4.75")
		s.alerts(s.from(l, "in.csv", body), "in.csv may be cut short: after 1 row, it does not end with a trailer of the form T,{rows},{charge}")
		s.expect("select count(*) from t", "2")

		// The sender's sum has the rejected row in it.
		l.From.Control.Layout, l.MaxRejects = "", "1"
		s.run(s.from(l, "in.csv", body+"x,1\nTRAILER rows=3 sum:charge=4.75\n"))
		s.alerts(s.from(l, "in.csv", body+"TRAILER rows=2 sum:charge=4.75\n"), "charge totals 3.75 in in.csv, but its trailer says 4.75")
		l.From.Control = nil
		s.alerts(s.from(l, "in.csv", body+"TRAILER rows=3\n"), "in.csv has 2 rows, but its trailer says 3")
	})
}

func TestControlReachesTheTable(t *testing.T) {
	s := onSQLite(t)
	s.exec("create table t (n integer)", "create trigger bump after insert on t begin update t set n = n + 1; end")
	l := step("n int")
	l.From.Control = &loadspec.Control{Trailer: true}
	s.alerts(s.from(l, "in.csv", "n\n1\nTRAILER rows=1 sum:n=1\n"), "n totals 1 in in.csv but 2 in the table t")
}

func TestSideFile(t *testing.T) {
	s := onSQLite(t)
	const one, two = "n\n1\n", "n\n2\n"
	l := replacing(step("n int"))
	l.From.File, l.From.Control = "in*", &loadspec.Control{File: "in.json"}
	s.write("in1.csv", one)
	s.alerts(s.job(l, monday), "in.json, which should hold the totals of in1.csv, is missing")
	s.write("in.json", fmt.Sprintf(`{"format":1,"files":[{"file":"in1.csv","rows":1,"sha256":"%x"},{"file":"in2.csv","rows":1,"sums":{"n":"2"}}]}`, sha256.Sum256([]byte(one))))
	s.alerts(s.job(l, monday), "in.json lists in2.csv, which is not among the files read")
	s.write("in2.csv", two)
	s.run(s.job(l, monday))
	s.write("in1.csv", two)
	s.alerts(s.job(l, monday), fmt.Sprintf("in1.csv has the SHA-256 %x, but in.json says %x", sha256.Sum256([]byte(two)), sha256.Sum256([]byte(one))))
	s.expect("select sum(n) from t", "3")

	l.From.File, l.From.Control = "in*.csv", &loadspec.Control{File: "*.ctl", Layout: "rows={rows} md5={md5}"}
	s.write("in1.ctl", fmt.Sprintf("sent=today\r\nrows=1\r\nmd5=%X\r\n", md5.Sum([]byte(two))))
	s.write("in2.csv.ctl", fmt.Sprintf("rows=1 md5=%x", md5.Sum([]byte(one))))
	s.alerts(s.job(l, monday), fmt.Sprintf("in2.csv has the MD5 %x, but in2.csv.ctl says %x", md5.Sum([]byte(two)), md5.Sum([]byte(one))))
}

func TestPickAndCorrectedFile(t *testing.T) {
	s := onSQLite(t)
	s.write("in_9.csv", "n\n9\n")
	s.write("in_10.csv", "n\n10\n")
	formatstest.Must(t, os.Chtimes(filepath.Join(s.dir, "in_9.csv"), time.Time{}, time.Now().Add(-time.Hour)))
	l := replacing(step("n int"))
	l.From.File, l.From.Pick = "in_*.csv", loadspec.PickLatest
	s.run(s.job(l, monday))
	s.expect("select n from t", "10")
	l.From.Pick = loadspec.PickOne
	s.fails(s.job(l, monday), "matches 2 files")

	job := s.job(l, monday)
	job.File = filepath.Join(t.TempDir(), "mended [1].jsonl")
	formatstest.Must(t, os.WriteFile(job.File, []byte(`{"n":11}`), 0o600))
	if result := s.run(job); result.Inputs[0].File != job.File {
		t.Errorf("the inputs are %+v", result.Inputs)
	}
	s.expect("select n from t", "11")
}

func TestControlTotalsSurvivePauses(t *testing.T) {
	t.Parallel()
	const count = 25000
	trailer := fmt.Sprintf("TRAILER rows=%d sum:n=%d", count, 7*count)
	for name, content := range map[string]string{
		"in.csv":      "n\n" + strings.Repeat("7\n", count) + trailer,
		"in.jsonl.gz": formatstest.Gzip(t, strings.Repeat("{\"n\": 7}\n", count)+trailer),
		"in.xml":      "<f>" + strings.Repeat("<r n='7'/>", count) + "<trailer>" + trailer + "</trailer></f>",
	} {
		s := onPostgres(t)
		l := step("n int")
		l.From.Control = &loadspec.Control{Trailer: true}
		s.write("2"+name, content)
		job := s.from(l, "1"+name, content)
		l.From.File, job.PauseAt = "?"+name, time.Now()
		_, pauses := s.runToEnd(job)
		s.expect("select count(*) from t", fmt.Sprint(2*count))
		if pauses == 0 {
			t.Errorf("%s never paused", name)
		}
	}
}
