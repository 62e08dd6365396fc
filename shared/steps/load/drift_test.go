package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// after is a job for Tuesday, which follows a load of Monday's.
func (s *site) after(before jobs.Result, l *loadspec.Load) jobs.Job {
	job := s.job(l, tuesday)
	job.Layouts.Before = before.SourceLayout
	return job
}

func (s *site) expectChanges(result jobs.Result, want ...string) {
	s.Helper()
	if !slices.Equal(result.LayoutChanges, want) {
		s.Errorf("the changes are %q, want %q", result.LayoutChanges, want)
	}
}

func TestChangesInFilesAreNamed(t *testing.T) {
	s, l := onSQLite(t), changing()
	l.From.File = "in*.csv"
	first := s.load(l, "id,Country/Region,active\n1,a,1\n")
	s.expectChanges(first)
	s.write("in.csv", "active,id,Country/Region\n1,1,a\n")
	s.expectChanges(s.run(s.after(first, l)))

	s.write("in_2.csv", "ID,nation,note\n1,a,x\n")
	mixed := s.run(s.after(first, l))
	s.expectChanges(mixed, "in_2.csv has renamed the column id to ID", "in_2.csv has renamed the column Country/Region to nation",
		"in_2.csv has lost the column active", "in_2.csv has gained the column note")
	s.expectChanges(s.run(s.after(mixed, l)))
}

func TestACycleThatIsStillLoadingIsComparedByItsFile(t *testing.T) {
	s, l := onSQLite(t), step("id int")
	l.From.File = "in_{{date}}.csv"
	s.write("in_20261129.csv", "id\n1\n")
	sunday := s.run(s.job(l, "2026-11-29"))
	s.write("in_20261201.csv", "id,note\n1,a\n")
	underway := func(before jobs.Result) jobs.Job {
		job := s.after(before, l)
		job.Layouts.Underway = monday
		return job
	}
	const gained = "in_20261201.csv has gained the column note"
	s.expectChanges(s.run(underway(sunday)), gained)
	s.write("in_20261130.csv", "not the feed\n")
	s.expectChanges(s.run(underway(sunday)), gained)
	s.write("in_20261130.csv", "id,note\n1,a\n")
	s.expectChanges(s.run(underway(sunday)))
	s.write("in_20261130.csv", "id\n1\n")
	s.expectChanges(s.run(underway(jobs.Result{})), gained)
	s.write("in_20261201.csv", "id\n12")
	s.fails(underway(jobs.Result{}), "cut short")
}

func TestAFileThatLacksItsFeedsLineEnd(t *testing.T) {
	fixed := map[string]spec.Scalar{"id": "1", "amount": "3-9"}
	for _, c := range []struct {
		name, monday, tuesday string
		from                  loadspec.Source
		loads                 bool
	}{
		{name: "cut in a value", monday: "id,amount\n1,10.00\n", tuesday: "id,amount\n1,10.00\n2,12"},
		{name: "cut before a value", monday: "id,amount\r\n1,10.00\r\n", tuesday: "id,amount\r\n1,10.00\r\n2,"},
		{name: "cut after a tab", monday: "id\tamount\n1\t10.00\n", tuesday: "id\tamount\n1\t10.00\n2\t"},
		{name: "cut in the header", monday: "id,amount\n1,10.00\n", tuesday: "id,amount"},
		{name: "fixed", monday: "1   10.00\n", tuesday: "1   10.00\n2 1234.56", from: loadspec.Source{Fields: fixed}},
		{name: "never ended", monday: "id,amount\n1,10.00", tuesday: "id,amount\n2,12", loads: true},
		{name: "only a header before", monday: "id,amount\n", tuesday: "id,amount\n2,12", loads: true},
		{name: "empty last fields", monday: "id,amount\n1,\n", tuesday: "id,amount\n1,\n2,", loads: true},
		{name: "end of file mark", monday: "id,amount\n1,1\n", tuesday: "id,amount\n2,12\r\n\x1a", loads: true},
		{name: "allowed", monday: "id,amount\n1,1\n", tuesday: "id,amount\n2,12", from: loadspec.Source{Unended: true}, loads: true},
		{
			name: "count", monday: "id,amount\n1,1\n", tuesday: "id,amount\n2,12",
			from: loadspec.Source{Control: &loadspec.Control{File: "*.ctl", Layout: "{rows}"}},
		},
		{
			name: "trailer", monday: "id,amount\n1,1\nT,1\n", tuesday: "id,amount\n2,12\nT,1", loads: true,
			from: loadspec.Source{Control: &loadspec.Control{Trailer: true, Layout: "T,{rows}"}},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, l := onSQLite(t), step("id int", "amount decimal(8,2)")
			l.From, l.MaxRejects, l.AllowEmpty = c.from, "100%", true
			l.From.File = "in*.txt"
			s.write("in.txt", c.monday)
			s.write("in.ctl", "1")
			s.write("in_2.ctl", "1")
			first := s.run(s.job(l, monday))
			s.write("in.txt", c.tuesday)
			again := s.job(l, monday)
			again.Layouts.Redone = first.SourceLayout
			judge := func(job jobs.Job) {
				if c.loads {
					s.run(job)
				} else {
					s.fails(job, "in.txt may be cut short", "from.unended")
				}
			}
			judge(again)
			judge(s.after(first, l))
			s.write("in_2.txt", c.monday)
			judge(s.job(l, tuesday))
		})
	}
}

func TestOneEndedFileDoesNotFailAFeedThatNeverEnds(t *testing.T) {
	s, l := onSQLite(t), step("id int")
	last := s.load(l, "id\n1")
	for _, content := range []string{"id\n2\n", "id\n3"} {
		s.write("in.csv", content)
		last = s.run(s.after(last, l))
	}
	s.expect("select id from t order by id", "1; 3")
}

func TestAPausedLoadKeepsItsNewColumnsAndItsEnding(t *testing.T) {
	onBoth(t, func(s *site) {
		l := adding(step("id int", "price decimal(6,2)"))
		l.Filter = "id > 0"
		first := s.load(l, "id,price\n1,1\n")
		l.Columns[1].Type = "decimal(9,3)"
		const count = 3000
		content := "id,price,note\n" + strings.Repeat("2,1.125,"+strings.Repeat("x", 100)+"\n", count)
		pausing := func(content string) jobs.Job {
			s.write("in.csv", content)
			job := s.after(first, l)
			job.PauseAt = s.pausingJob().PauseAt
			return job
		}
		result, pauses := s.runToEnd(pausing(content))
		if pauses == 0 && (s.postgres() || s.mysql()) || len(result.LayoutChanges) != 3 {
			s.Errorf("after %d pauses: %q", pauses, result.LayoutChanges)
		}
		s.expect("select count(note) from t where price = 1.125", fmt.Sprint(count))

		job := pausing(strings.TrimSuffix(content, "x\n"))
		for range pauses {
			job.Checkpoint = s.run(job).Checkpoint
		}
		s.fails(job, "cut short")
	})
}
