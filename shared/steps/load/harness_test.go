package load_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
	"github.com/weir-etl/weir/tests/services"
	"github.com/weir-etl/weir/tests/services/vendors"
)

// site is a project folder with one database.
type site struct {
	*testing.T
	dir      string
	db       warehouse.Database
	location files.Location
	attempts int
	rejects  []jobs.Reject
	// crm has the database of that connection, if there is a second one.
	crm *site
}

func (s *site) Dir() string                                              { return s.dir }
func (s *site) Resolve(_ context.Context, text string) (string, error)   { return text, nil }
func (s *site) Location(context.Context, string) (files.Location, error) { return s.location, nil }

func (s *site) Database(_ context.Context, connection string) (warehouse.Database, error) {
	if connection == "crm" {
		return s.crm.db, nil
	}
	return s.db, nil
}

func (s *site) Held(ctx context.Context, job jobs.Job) (steps.Held, error) {
	return load.Held(ctx, s, job)
}

func newSite(t *testing.T, url string) *site {
	t.Helper()
	dir := t.TempDir()
	db, err := engines.Open(t.Context(), url, dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return &site{T: t, dir: dir, db: db, location: disk.New(dir)}
}

func onSQLite(t *testing.T) *site   { return newSite(t, "sqlite:dw.db") }
func onPostgres(t *testing.T) *site { return newSite(t, services.Postgres(t)) }
func onMySQL(t *testing.T) *site    { return newSite(t, services.MySQL(t)) }

func onBoth(t *testing.T, test func(s *site)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(onPostgres(t)) })
	t.Run("mysql", func(t *testing.T) { test(onMySQL(t)) })
	for engine, url := range vendors.Given() {
		t.Run(engine, func(t *testing.T) { test(newSite(t, url(t))) })
	}
}

func (s *site) postgres() bool { return s.db.Dialect().Engine == "postgres" }

func (s *site) mysql() bool { return s.db.Dialect().Engine == "mysql" }

func (s *site) write(name, content string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
}

// step loads in.csv into t. Each column is "name type".
func step(columns ...string) *loadspec.Load {
	l := &loadspec.Load{From: loadspec.Source{File: "in.csv"}, To: loadspec.Target{Connection: "dw", Table: "t"}}
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		l.Columns = append(l.Columns, loadspec.Column{Name: name, Type: kind})
	}
	return l
}

func replacing(l *loadspec.Load) *loadspec.Load {
	l.Mode = spec.Replace
	return l
}

// job is a new attempt, which redoes any earlier one.
func (s *site) job(l *loadspec.Load, cycle string) jobs.Job {
	s.Helper()
	days, err := calendar.New("day", "Asia/Shanghai")
	if err != nil {
		s.Fatal(err)
	}
	day, err := days.Parse(cycle)
	if err != nil {
		s.Fatal(err)
	}
	s.attempts, s.rejects = s.attempts+1, nil
	return jobs.Job{
		ID: jobs.RunID{Group: "daily", Cycle: cycle}.Step("land"), Attempt: s.attempts, FirstAttempt: s.attempts, State: "state",
		Project: &spec.Project{Name: "test"}, Step: &spec.Step{Action: spec.Action{Definition: l}},
		Macros: calendar.Macros{Calendar: days, Cycle: day},
		Reject: func(r jobs.Reject) error { s.rejects = append(s.rejects, r); return nil },
	}
}

const monday, tuesday = "2026-11-30", "2026-12-01"

func (s *site) run(job jobs.Job) jobs.Result {
	s.Helper()
	result, err := load.Run(s.Context(), s, job)
	if err != nil {
		s.Fatal(err)
	}
	s.expectOwnRowsVerify(result)
	return result
}

// runToEnd resumes a job for as long as it pauses.
func (s *site) runToEnd(job jobs.Job) (result jobs.Result, pauses int) {
	s.Helper()
	for result = s.run(job); result.Checkpoint != nil; result = s.run(job) {
		job.Checkpoint = result.Checkpoint
		pauses++
	}
	return result, pauses
}

// expectOwnRowsVerify reads back the rows that a load has just published, which must have the digest that it took.
func (s *site) expectOwnRowsVerify(result jobs.Result) {
	s.Helper()
	for _, slice := range result.Slices {
		if slice.Stamp != "" && slice.Stamp != jobs.NoRun && slice.Uncovered == "" {
			if verdict := s.verdictOn(slice); verdict.Status == jobs.DataAltered {
				s.Errorf("%s: %s", verdict.Slice, verdict.Detail)
			}
		}
	}
}

func (s *site) verdictOn(slice jobs.Slice) jobs.Verdict {
	s.Helper()
	verdicts, err := digests.Verify(s.Context(), s.db, []jobs.Slice{slice})
	if err != nil {
		s.Fatal(err)
	}
	return verdicts[0]
}

func (s *site) load(l *loadspec.Load, content string) jobs.Result {
	s.Helper()
	s.write("in.csv", content)
	return s.run(s.job(l, monday))
}

func (s *site) refuses(l *loadspec.Load, content string, words ...string) {
	s.Helper()
	s.write("in.csv", content)
	s.fails(s.job(l, monday), words...)
}

func (s *site) fails(job jobs.Job, words ...string) {
	s.Helper()
	_, err := load.Run(s.Context(), s, job)
	if err == nil {
		s.Fatalf("the load succeeded; want an error with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			s.Errorf("the error %q lacks %q", err, word)
		}
	}
}

func (s *site) exec(statements ...string) {
	s.Helper()
	for _, sql := range statements {
		err := s.db.Session(s.Context(), nil, func(w warehouse.Writer) error {
			_, err := w.Exec(s.Context(), stepstest.Portable(s.db.Dialect(), sql))
			return err
		})
		if err != nil {
			s.Fatal(err)
		}
	}
}

func (s *site) query(sql string) (found [][]*string) {
	s.Helper()
	err := s.db.Read(s.Context(), func(r warehouse.Reader) (err error) {
		found, err = warehouse.All(s.Context(), r, stepstest.Portable(s.db.Dialect(), sql))
		return err
	})
	if err != nil {
		s.Fatal(err)
	}
	return found
}

// text gives a result with "|" between values and "; " between rows.
func (s *site) text(sql string) string {
	s.Helper()
	var lines []string
	for _, row := range s.query(sql) {
		var cells []string
		for _, value := range row {
			if value == nil {
				value = new("NULL")
			}
			cells = append(cells, *value)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "; ")
}

func (s *site) expect(sql, want string) {
	s.Helper()
	if got := s.text(sql); got != want {
		s.Errorf("%s\n got %q\nwant %q", sql, got, want)
	}
}

func (s *site) expectTables(want string) {
	s.Helper()
	switch {
	case s.postgres():
		s.expect("select tablename from pg_tables where schemaname = 'public' and tablename not in ('weir_receipts', 'weir_loads', 'weir_extracts', 'weir_holds', 'weir_slices') order by 1", want)
	case s.mysql():
		s.expect("select table_name from information_schema.tables where table_schema = database() and table_type = 'BASE TABLE' "+
			"and table_name not in ('weir_receipts', 'weir_loads', 'weir_extracts', 'weir_holds', 'weir_slices', 'weir_pending', 'weir_stages') order by 1", want)
	default:
		s.expect("select name from sqlite_schema where type = 'table' and name not in ('weir_receipts', 'weir_loads', 'weir_extracts', 'weir_holds', 'weir_slices') order by 1", want)
	}
}
