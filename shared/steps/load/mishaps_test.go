package load_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func TestRedoOfAGlobKeepsEveryFile(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("n int")
		l.From.File, l.From.Control = "*.csv", &loadspec.Control{File: "*.ctl", Layout: "sum={n}"}
		for name, n := range map[string]string{"a": "1", "b": "2", "c": "3"} {
			s.write(name+".csv", "n\n"+n+"\n")
			s.write(name+".ctl", "sum="+n)
		}
		s.write("~$a.csv", "locked")
		s.run(s.job(l, monday))
		elsewhere := s.TempDir()
		corrected := func(name, content string) jobs.Job {
			job := s.job(l, monday)
			job.File = filepath.Join(elsewhere, name)
			formatstest.Must(s, os.WriteFile(job.File, []byte(content), 0o600))
			return job
		}
		corrected("b.ctl", "sum=20")
		s.run(corrected("b.csv", "n\n20\n"))
		s.expect("select n from t order by n", "1; 3; 20")
		s.fails(corrected("mended.csv", "n\n20\n"), "none is named mended.csv")

		formatstest.Must(s, os.Remove(filepath.Join(s.dir, "a.csv")))
		s.fails(s.job(l, monday), "drop the rows of a.csv")
		s.fails(corrected("b.csv", "n\n20\n"), "drop the rows of a.csv")
		s.run(corrected("a.csv", "n\n1\n"))
		s.expect("select n from t order by n", "1; 2; 3")
		back := s.job(l, monday)
		back.Rollback = true
		s.run(back)
		s.run(s.job(l, monday))
		s.expect("select n from t order by n", "2; 3")
	})
}

func TestFilesThatAreCutShort(t *testing.T) {
	s := onSQLite(t)
	l := step("id int", "amt int")
	l.MaxRejects = "5"
	s.fails(s.from(l, "in.csv", "id,amt\n1,2\n3"), "in.csv:3", "cut short")
	s.run(s.from(l, "in.csv", "id,amt\n1,2\n3\n"))
	for _, name := range []string{"a.csv.gz", "a.zip", "a.xml", "a.xlsx", "a.dbf"} {
		s.fails(s.from(l, name, ""), name, "cut short")
	}
	l.From.Fields = map[string]spec.Scalar{"id": "1-3", "amt": "4-10"}
	const cut = "001  12345\n002\n003  123"
	s.fails(s.from(l, "in.txt", cut), "in.txt:3", "cut short")
	s.exec("drop table t")
	l.Columns[1].Type = "text"
	s.run(s.from(l, "in.txt", cut))
}

func TestXMLWithOneOrder(t *testing.T) {
	s := onSQLite(t)
	const lines = "<line id='7'/><line id='8'/></order></f>"
	for _, order := range []string{"<f><order id='1'>", "<f><order><id>1</id>"} {
		s.fails(s.from(step("id int"), "in.xml", order+lines), "f/order or f/order/line", "from.record")
	}
	l := step("id int", "name text")
	l.From.Record = "order"
	s.run(s.from(l, "in.xml", "<f><order id='1'><name>b <i>x</i> c</name>"+lines))
	s.expect("select id, name from t", "1|b x c")
}

func TestTitleWithoutColumns(t *testing.T) {
	s := onSQLite(t)
	for _, top := range []string{"Monthly report\n\nid,name\n", "Monthly report,\n,\nid,name\n", "Report,Nov 2026\n\nid,name\n", "id,name\n\n"} {
		s.run(s.from(step(), "in.csv", top+"1,a\n2,b\n"))
		s.expect("select id, name from t", "1|a; 2|b")
	}
	s.run(s.from(step(), "in.xlsx", formatstest.Workbook(t, [][]any{{"Report", "Nov 2026"}, {}, {"id", "name"}, {1, "a"}}, nil)))
	s.expect("select id, name from t", "1|a")
	s.fails(s.from(step(), "in.csv", "name\nLi, Na\nWu, Di\n"), "in.csv:1", "a title or the header")
}

func TestMergedAmount(t *testing.T) {
	s := onSQLite(t)
	content := formatstest.Workbook(t, [][]any{{"id", "amt", "region"}, {1, 100, "N"}, {2}}, func(book *excelize.File) {
		formatstest.Must(t, book.MergeCell("Sheet1", "B2", "B3"))
		formatstest.Must(t, book.MergeCell("Sheet1", "C2", "C3"))
	})
	l := step("id int", "amt decimal(6,2)", "region text")
	l.From.Sheet = "1"
	s.fails(s.from(l, "in.xlsx", content), "B3", "from.merged")
	for merged, want := range map[string]string{"once": "1|2", "repeat": "2|2"} {
		l.From.Merged = merged
		s.run(s.from(l, "in.xlsx", content))
		s.expect("select count(amt), count(region) from t", want)
	}
	s.fails(s.from(step(), "in.xlsx", content), "B3", "from.merged")
}

func TestControlNamesTheCause(t *testing.T) {
	s := onSQLite(t)
	l := step("id int", "amt int")
	l.From.Control, l.MaxRejects = &loadspec.Control{Trailer: true, Layout: "T,{rows},{amt}"}, "1"
	s.run(s.from(l, "in.csv", "id,amt\n1,5\n"+`"T","1","5"`))
	s.fails(s.from(l, "in.csv", "id,amt\n1,5\n2,$4\nT,2,9\n"), `in.csv:3: column amt: "$4"`, "That may be why amt totals 5")
}
