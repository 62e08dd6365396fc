package spec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/sql"
)

const sample = "testdata/project"

func parseSample(t testing.TB, env string) (*spec.Project, spec.Files) {
	t.Helper()
	project, files, err := spec.ParseFolder(sample, env)
	if err != nil {
		t.Fatal(err)
	}
	return project, files
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func writeFolder(t *testing.T, files spec.Files) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestResolve(t *testing.T) {
	project, files := parseSample(t, "")
	equal(t, "files", slices.Sorted(maps.Keys(files)), []string{"groups/monthly.yaml", "sql/rollup.sql", "weir.yaml"})
	equal(t, "four_eyes", *project.FourEyes, true)
	daily := project.Groups["daily"]
	needs := map[string][]string{}
	for _, step := range daily.Steps {
		needs[step.Name] = step.Needs
	}
	equal(t, "needs", needs, map[string][]string{"land": nil, "review": {"land"}, "summarise": {"review"}, "tidy": nil, "tell": {"summarise", "tidy"}})

	land := daily.Step("land")
	equal(t, "timeout", land.Timeout, spec.Duration(90*time.Second))
	equal(t, "mode", loadspec.Of(land).Mode, spec.Append)
	equal(t, "nulls", loadspec.Of(land).From.Nulls, []spec.Scalar{"NULL", "n/a"})
	equal(t, "tags", land.Tags, map[string]spec.Scalar{"team": "billing", "zone": "0551"})
	equal(t, "columns", loadspec.Of(land).Columns, loadspec.Columns{
		{Name: "call_id", Type: "int", Required: true}, {Name: "region", Type: "text"}, {Name: "charge", Type: "decimal(12,2)"},
		{Name: "billed_on", Type: "date", From: loadspec.OneOf("Billing Date"), Format: loadspec.OneOf("DD/MM/YYYY")},
	})

	var checks []string
	for _, check := range daily.Step("review").Audit.Checks {
		checks = append(checks, check.Name+" "+string(check.Severity))
	}
	equal(t, "checks", checks, []string{
		"not_null_region review", "unique_call_id error", "accepted_values_region review", "relationships_region review",
		"range_charge review", "range_charge_2 warn", "row_count review", "refunds review",
	})

	summarise := daily.Step("summarise")
	equal(t, "inlined SQL", summarise.Definition.(*sql.SQL).Run, files["sql/rollup.sql"])
	equal(t, "with", summarise.With, map[string]spec.Scalar{"region": "0551", "floor": "0", "day": "{{begin}}"})
	equal(t, "included group", project.Groups["monthly"].Cycle, "month")
}

func TestEnvironments(t *testing.T) {
	project, _ := parseSample(t, "prod")
	equal(t, "connections", project.Connections, map[string]string{"dw": "${secret:dw}", "billing": "${env:BILLING_URL}"})
	for env, want := range map[string]string{"prod": "https://weir.example.com", "": "", spec.DefaultEnv: ""} {
		if url, err := spec.EnvironmentURL(sample, env); url != want || err != nil {
			t.Errorf("url of %q: %q, %v", env, url, err)
		}
	}
	_, urlErr := spec.EnvironmentURL(sample, "prd")
	_, readErr := spec.ReadFolder(sample, "prd")
	for _, err := range []error{urlErr, readErr} {
		if !strings.Contains(fmt.Sprint(err), `unknown environment "prd"; did you mean "prod"?`) {
			t.Errorf("got %v", err)
		}
	}
}

func roundTrip(t *testing.T, project *spec.Project) {
	t.Helper()
	encoded, err := json.Marshal(project)
	var decoded spec.Project
	if err := errors.Join(err, json.Unmarshal(encoded, &decoded)); err != nil {
		t.Fatal(err)
	}
	equal(t, "after JSON", &decoded, project)
}

func TestStoredForms(t *testing.T) {
	project, files := parseSample(t, "")
	roundTrip(t, project)
	again, err := spec.Parse(files, "")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "parsed from its files", again, project)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, clean := parseSample(t, "")
	for name, save := range map[string]func(string) string{
		"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"byte-order mark": func(text string) string { return "\uFEFF" + text },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
		"document marks": func(text string) string {
			if strings.Contains(text, "groups:") {
				return "---\n" + text + "---\n"
			}
			return text
		},
	} {
		files := spec.Files{"groups/._monthly.yaml": "\x00\x05", "groups/empty.yaml": "# nothing yet\n"}
		for path, text := range clean {
			files[path] = save(text)
		}
		got, _, err := spec.ParseFolder(writeFolder(t, files), "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		equal(t, name, got, want)
	}
}

func TestMacrosOfAStep(t *testing.T) {
	project, _ := parseSample(t, "")
	macros, err := project.Macros("daily", "summarise", "2026-11-30", map[string]string{"limit": "07", "since_removed": "x"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "params", macros.Params, map[string]calendar.Value{
		"region": {Type: "text", Text: "0551"}, "floor": {Type: "int", Text: "0"},
		"day": {Type: "date", Text: "2026-11-30"}, "limit": {Type: "int", Text: "7"},
	})
	text, _ := macros.Text("{{run}}/{{step}} {{tags.team}} {{begin_utc}}")
	equal(t, "text", text, "daily/2026-11-30/summarise billing 2026-11-29 16:00:00")

	schedule, err := project.Schedule("daily")
	if err != nil {
		t.Fatal(err)
	}
	first, _ := schedule.Next(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	equal(t, "first fire", first.Format(time.RFC3339), "2027-01-01T02:30:00+08:00")
}

func TestBindParams(t *testing.T) {
	group := spec.Group{Params: map[string]spec.Param{"limit": {Type: "int", Default: new(spec.Scalar("10"))}, "region": {Type: "text"}}}
	bound, err := group.BindParams(map[string]string{"region": "north"})
	equal(t, "error", err, nil)
	equal(t, "bound", bound, map[string]string{"limit": "10", "region": "north"})
	_, err = group.BindParams(map[string]string{"regoin": "north", "limit": "ten"})
	equal(t, "error", fmt.Sprint(err), `unknown parameter "regoin"; did you mean "region"?
the parameter limit: "ten" is not an int, like 42
the parameter region has no default, so give region a value`)
}

func chain(steps int) spec.Files {
	var text strings.Builder
	text.WriteString("name: big\nconnections: {dw: 'sqlite:w.db'}\ngroups:\n  daily:\n    steps:\n")
	for i := range steps {
		fmt.Fprintf(&text, "      - name: s%d\n        layer: fact\n        sql:\n          connection: dw\n          run: delete from t%d where day = '{{cycle}}'\n", i, i)
	}
	return spec.Files{"weir.yaml": text.String()}
}

func TestLimits(t *testing.T) {
	aliases := "x-0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		aliases += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	copies := "name: p\ntasks: {t: {shell: {file: big.sh}}}\ngroups: {g: {steps: ["
	for i := range 40 {
		copies += fmt.Sprintf("{name: s%d, task: t}, ", i)
	}
	for want, files := range map[string]spec.Files{
		"at most 10000 steps":          {"weir.yaml": "name: p\ngroups: {g: {steps: [&s {name: s, shell: x}" + strings.Repeat(", *s", 10_000) + "]}}"},
		"at most 8 MB":                 {"weir.yaml": strings.Repeat("#", 8<<20+1)},
		"at most a million values":     {"weir.yaml": aliases},
		"nested at most 32 deep":       {"weir.yaml": "name: p\nx-a: " + strings.Repeat("[", 50) + strings.Repeat("]", 50)},
		"inside its own anchor":        {"weir.yaml": "name: p\nx-a: &a [*a]"},
		"steps may have at most 32 MB": {"weir.yaml": copies + "]}}", "big.sh": strings.Repeat("true\n", 200_000)},
		"stopped after 1000 problems":  {"weir.yaml": "name: p\ngroups: {g: {steps: [" + strings.Repeat("1, ", 2000) + "]}}"},
	} {
		if _, err := spec.Parse(files, ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %.300v", want, err)
		}
	}
	project, err := spec.Parse(chain(5000), "")
	if err != nil || len(project.Groups["daily"].Steps) != 5000 {
		t.Errorf("5,000 steps: %v", err)
	}
}

func BenchmarkParse5000Steps(b *testing.B) {
	files := chain(5000)
	for b.Loop() {
		if _, err := spec.Parse(files, ""); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzParse(f *testing.F) {
	_, files := parseSample(f, "")
	for _, seed := range []string{files["weir.yaml"], nested, byQuery, scheduled} {
		f.Add(seed)
	}
	for _, mistakes := range problemCases(f) {
		f.Add(mistakes.files["weir.yaml"])
	}
	f.Fuzz(func(t *testing.T, text string) {
		changed := maps.Clone(files)
		changed["weir.yaml"] = text
		project, err := spec.Parse(changed, "")
		if err != nil {
			if problems, _ := errors.AsType[decode.Problems](err); len(problems) == 0 {
				t.Fatalf("not Problems: %v", err)
			}
			return
		}
		roundTrip(t, project)
		for _, group := range project.Groups {
			for _, step := range group.Steps {
				if step.Kind() == "" || spec.CheckName(step.Name) != nil || step.Enabled == nil {
					t.Fatalf("unresolved step %+v", step)
				}
			}
		}
	})
}
