// Package stepstest runs a step kind on real databases, without the engine.
package stepstest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
	"github.com/weir-etl/weir/tests/services"
	"github.com/weir-etl/weir/tests/services/vendors"
)

// Site is a steps.Site whose every connection is one database, other than those added by Connect.
type Site struct {
	Folder string
	URL    string
	DB     warehouse.Database
	// Values are those of references, by name.
	Values map[string]string
	others map[string]warehouse.Database
}

// Dir is the project folder.
func (s *Site) Dir() string { return s.Folder }

// Resolve takes references from Values.
func (s *Site) Resolve(_ context.Context, text string) (string, error) {
	return spec.ExpandReferences(text, func(reference spec.Reference) (string, error) {
		if value, ok := s.Values[reference.Name]; ok {
			return value, nil
		}
		return "", fmt.Errorf("%s is not set", reference)
	})
}

// Held is for the tests that run steps through their runner.
func (s *Site) Held(context.Context, jobs.Job) (steps.Held, error) {
	return nil, errors.ErrUnsupported
}

// Database returns DB, unless Connect has given the name another.
func (s *Site) Database(_ context.Context, name string) (warehouse.Database, error) {
	return cmp.Or(s.others[name], s.DB), nil
}

// Connect makes a name, such as src in Job's project, stand for a new database. It returns a site on that database.
func (s *Site) Connect(t testing.TB, name, engine string) *Site {
	t.Helper()
	other := Open(t, engine)
	if s.others == nil {
		s.others = map[string]warehouse.Database{}
	}
	s.others[name] = other.DB
	return other
}

// Location returns the project folder.
func (s *Site) Location(context.Context, string) (files.Location, error) {
	return disk.New(s.Folder), nil
}

// urls gives an empty database of each engine.
var urls = func() map[string]func(testing.TB) string {
	all := vendors.Given()
	all["sqlite"] = func(testing.TB) string { return "sqlite:warehouse.db" }
	all["postgres"], all["mysql"] = services.Postgres, services.MySQL
	return all
}()

// Open returns a site with an empty database of an engine, named as in sqltext.
func Open(t testing.TB, engine string) *Site {
	t.Helper()
	url, dir := urls[engine](t), t.TempDir()
	db, err := engines.Open(t.Context(), url, dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return &Site{Folder: dir, URL: url, DB: db}
}

// EachEngine runs a test on each engine.
func EachEngine(t *testing.T, test func(*testing.T, *Site)) {
	for engine := range urls {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, Open(t, engine))
		})
	}
}

// Is tells whether the site's database is of an engine.
func (s *Site) Is(engine string) bool { return s.DB.Dialect().Engine == engine }

// Exec runs statements, which are made Portable first.
func (s *Site) Exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		err := s.DB.Session(t.Context(), nil, func(writer warehouse.Writer) error {
			_, err := writer.Exec(t.Context(), Portable(s.DB.Dialect(), statement))
			return err
		})
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Expect checks a query's result, written with "," between values and "|" between rows.
func (s *Site) Expect(t testing.TB, query, want string) {
	t.Helper()
	var lines []string
	err := s.DB.Read(t.Context(), func(reader warehouse.Reader) error {
		all, err := warehouse.All(t.Context(), reader, Portable(s.DB.Dialect(), query))
		for _, row := range all {
			var values []string
			for _, value := range row {
				values = append(values, warehouse.Text(value))
			}
			lines = append(lines, strings.Join(values, ","))
		}
		return err
	})
	if got := strings.Join(lines, "|"); got != want || err != nil {
		t.Errorf("%s:\n got %q, %v\nwant %q", query, got, err, want)
	}
}

const project = `name: test
timezone: Asia/Shanghai
connections: {dw: "${env:DW}", src: "${env:SRC}"}
groups:
  daily:
    params: {text: {type: text, default: north}, number: {type: int, default: -5}, day: {type: date, default: 2026-11-30}}
    steps:
      - name: work
        `

// Job returns the first attempt at daily/2026-11-30/work, whose Log is a *strings.Builder. action is the step's
// YAML, which may name files, the connections dw and src, and the parameters text, number and day.
func Job(t testing.TB, action string, files spec.Files, params map[string]string) jobs.Job {
	t.Helper()
	all := spec.Files{spec.MainFile: project + strings.ReplaceAll(strings.TrimSpace(action), "\n", "\n        ") + "\n"}
	for name, text := range files {
		all[name] = text
	}
	parsed, err := spec.Parse(all, "")
	if err != nil {
		t.Fatal(err)
	}
	id := jobs.RunID{Group: "daily", Cycle: "2026-11-30"}.Step("work")
	macros, err := parsed.Macros(id.Group, id.Name, id.Cycle, params)
	if err != nil {
		t.Fatal(err)
	}
	macros.Attempt, macros.Env = 1, spec.DefaultEnv
	return jobs.Job{
		ID: id, Attempt: 1, FirstAttempt: 1, State: fmt.Sprintf("%.100s", t.Name()), Project: parsed,
		Step:   parsed.Groups[id.Group].Steps[0],
		Macros: macros, UndoMacros: macros, Log: &strings.Builder{}, Progress: func(jobs.Progress) {},
	}
}
