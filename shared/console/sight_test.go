package console

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/tests/services"
)

// The data in testdata/marked has one marker in the columns phone and pin, and another in the rest.
const (
	plainMarker  = "zq7plain"
	secretMarker = "zq7secret"
	markedCycle  = "2026-11-30"
)

// markedDatabase is what the marked project needs to know of an engine.
type markedDatabase struct {
	url func(testing.TB) string
	// failing is an expression for which the database has an error that quotes COLUMN.
	failing string
}

var markedDatabases = map[string]markedDatabase{
	"sqlite":   {func(testing.TB) string { return "sqlite:dw.db" }, "json_extract('{}', COLUMN)"},
	"postgres": {services.Postgres, "cast(COLUMN as integer)"},
	"mysql":    {services.MySQL, "uuid_to_bin(COLUMN)"},
}

// marked is a console over runs whose loads, checks and merges have failed on the marked data.
type marked struct {
	*fixture
	dir     string
	project *spec.Project
	// apply makes the project the newest version, with these columns hidden.
	apply func(hide string)
}

func newMarked(t *testing.T, database markedDatabase, hide string) *marked {
	m := &marked{dir: t.TempDir()}
	must(t, os.CopyFS(m.dir, os.DirFS("testdata/marked")))
	template, err := os.ReadFile(filepath.Join(m.dir, spec.MainFile))
	must(t, err)
	open := func(drive bool) *local.Runtime {
		runtime, err := local.Open(context.Background(), local.Options{Dir: m.dir, Env: spec.DefaultEnv, Drive: drive})
		must(t, err)
		return runtime
	}
	runtime, address, starter := open(false), database.url(t), ledger.Actor{Name: "starter"}
	t.Cleanup(func() { must(t, runtime.Close()) })
	m.apply = func(hide string) {
		text := strings.NewReplacer("@DW@", address, "@HIDE@", hide,
			"@FAILS_ON_NOTE@", strings.ReplaceAll(database.failing, "COLUMN", "note"),
			"@FAILS_ON_PHONE@", strings.ReplaceAll(database.failing, "COLUMN", "phone"),
		).Replace(string(template))
		request := definitions.ApplyRequest{Files: spec.Files{spec.MainFile: text}}
		_, err := runtime.Engine.Definitions.Apply(t.Context(), starter, request)
		must(t, err)
	}
	m.apply(hide)
	m.project, err = runtime.Engine.Definitions.Project(t.Context())
	must(t, err)
	// The groups are run in the order of their names.
	for _, group := range slices.Sorted(maps.Keys(m.project.Groups)) {
		driver := open(true)
		_, err = driver.Engine.Starts.Start(t.Context(), starter, starts.StartRequest{Group: group, Cycle: markedCycle})
		must(t, err)
		must(t, driver.Close())
	}
	handler := api.New(api.Options{
		Engine: runtime.Engine, Runner: runtime.Runner, Identify: api.Tokens(runtime.Engine, nil), IssuesTokens: true,
		Login: &api.Login{Issuer: "issuer", ClientID: "client"},
	})
	options := Options{API: handler, URL: ownURL, Tokens: true}
	m.fixture = &fixture{T: t, engine: runtime.Engine, options: options, handler: New(options)}
	return m
}

// markedQueries are what some routes need to answer with anything. A search is for a part of the markers, since a page
// repeats what was asked.
var markedQueries = map[string][]string{
	"/api/results": {"", "?q=zq7"}, "/api/search/logs": {"?q=zq7"}, "/api/search/ledgers": {"", "?q=zq7"},
	"/logs": {"", "?q=zq7"}, "/logs/steps": {"?q=zq7"}, "/logs/ledgers": {"", "?q=zq7"},
	"/api/groups/{group}/cycles":          {"?from=2026-11-01&to=2026-11-02"},
	"/api/connections/{connection}/table": {"?name=people"},
	"/api/catalogue/table":                {"?connection=dw&name=people"},
	"/catalogue/table":                    {"?connection=dw&name=people"},
}

// notCrawled are the routes that tell nothing of the project, or that take work.
var notCrawled = regexp.MustCompile(`^/(signin|signout|api/(hosts|workers/))`)

// addresses fills a route's pattern with each group and step.
func (m *marked) addresses(pattern string) (all []string) {
	if strings.Contains(pattern, "{report}") || strings.Contains(pattern, "{draft}") {
		draft, report := m.writeReport()
		return []string{strings.NewReplacer("{draft}", draft, "{report}", report).Replace(pattern)}
	}
	newest, err := m.engine.Definitions.Files(m.Context(), "")
	must(m.T, err)
	for name, group := range m.project.Groups {
		for _, step := range group.Steps {
			path := strings.NewReplacer("{$}", "", "{group}", name, "{cycle}", markedCycle, "{step}", step.Name,
				"{connection}", "dw", "{version}", newest.Version).Replace(pattern)
			queries, special := markedQueries[pattern]
			if !special {
				queries = []string{""}
			}
			for _, query := range queries {
				all = append(all, path+query)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (m *marked) callAPI(token, method, address, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, address, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	m.options.API.ServeHTTP(answer, request)
	return answer
}

// patterns lists every GET route of the API, from its own document, and of the console.
func (m *marked) patterns(token string) (all []string) {
	var document struct{ Paths map[string]map[string]any }
	must(m.T, json.Unmarshal(m.callAPI(token, http.MethodGet, "/api/openapi.json", "").Body.Bytes(), &document))
	for path, methods := range document.Paths {
		if methods["get"] != nil {
			all = append(all, path)
		}
	}
	for _, route := range routes() {
		if path, isGet := strings.CutPrefix(route.pattern, "GET "); isGet {
			all = append(all, path)
		}
	}
	return slices.DeleteFunc(all, notCrawled.MatchString)
}

// crawled is what one role was told.
type crawled struct {
	// texts has the answer from each address. answered has the patterns for which some answer was no refusal.
	texts    map[string]string
	answered map[string]bool
}

func (m *marked) crawl(role api.Role) crawled {
	token, session := m.token("the "+string(role), role), m.session("someone", role)
	found := crawled{texts: map[string]string{}, answered: map[string]bool{}}
	for _, pattern := range m.patterns(token) {
		found.answered[pattern] = false
		for _, address := range m.addresses(pattern) {
			var answer *httptest.ResponseRecorder
			if strings.HasPrefix(address, "/api/") {
				answer = m.callAPI(token, http.MethodGet, address, "")
			} else {
				answer = m.send(session, http.MethodGet, address, nil)
			}
			if answer.Code >= http.StatusInternalServerError {
				m.Errorf("%s answers a %s with %d: %s", address, role, answer.Code, answer.Body)
			}
			found.answered[pattern] = found.answered[pattern] || answer.Code < http.StatusBadRequest
			found.texts[address] = m.legible(answer.Body.Bytes())
		}
	}
	return found
}

// legible unpacks a workbook, and unescapes a page.
func (m *marked) legible(body []byte) string {
	archive, err := zip.NewReader(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return html.UnescapeString(string(body))
	}
	var text strings.Builder
	for _, member := range archive.File {
		part, err := member.Open()
		must(m.T, err)
		_, err = io.Copy(&text, part)
		must(m.T, err)
	}
	return text.String()
}

// lacks checks that no text has a marker.
func (m *marked) lacks(texts map[string]string, who any, marker string) {
	m.Helper()
	around := regexp.MustCompile(`.{0,150}` + marker + `.{0,50}`)
	for _, address := range slices.Sorted(maps.Keys(texts)) {
		if strings.Contains(texts[address], marker) {
			m.Errorf("%v is shown at %s: %s", who, address, around.FindString(texts[address]))
		}
	}
}

// has checks what some addresses answer. Each is given from its group on, with the API's prefix and the cycle left out.
func (m *marked) has(found crawled, words string, places ...string) {
	m.Helper()
	for _, place := range places {
		group, rest, _ := strings.Cut(place, "/")
		address := strings.TrimSuffix(fmt.Sprintf("/api/runs/%s/%s/%s", group, markedCycle, rest), "/")
		if !strings.Contains(found.texts[address], words) {
			m.Errorf("%s lacks %q: %.1500s", address, words, found.texts[address])
		}
	}
}

func onEachDatabase(t *testing.T, test func(*testing.T, markedDatabase)) {
	for name, database := range markedDatabases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, database)
		})
	}
}

func TestNoOneIsShownAValueOfAHiddenColumn(t *testing.T) {
	const hide = "phone, pin"
	onEachDatabase(t, func(t *testing.T, database markedDatabase) {
		m := newMarked(t, database, hide)
		for _, role := range []api.Role{api.Viewer, api.Operator, api.Auditor} {
			m.lacks(m.crawl(role).texts, role, secretMarker)
		}
		admin := m.crawl(api.Admin)
		m.lacks(admin.texts, api.Admin, secretMarker)
		m.has(admin, plainMarker, "failing/steps/csv/rejects", "failing/steps/xml/rejects", "failing/steps/fixed/rejects",
			"failing/steps/jsonl/rejects", "failing/steps/inside/rejects", "failing/steps/extract/rejects",
			"failing/steps/repeated/attempts", "failing/steps/screen/matches", "gated/steps/review/evidence")
		m.has(admin, "bad.csv:2: column pin: *** ", "failing/steps/csv/attempts")

		samples := m.callAPI(m.token("olga", api.Operator), http.MethodPost, "/api/samples",
			`{"group": "failing", "cycle": "`+markedCycle+`", "rows": 9}`).Body.String()
		if !strings.Contains(samples, `["1","zq7plain","***"]`) || strings.Contains(samples, secretMarker) {
			t.Errorf("the samples are %s", samples)
		}
		m.lacks(m.stateFiles(), "whoever reads the state", secretMarker)
	})
}

// What an earlier release stored is the same as what is stored while nothing is hidden.
func TestAColumnIsHiddenInWhatWasStoredBefore(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database markedDatabase) {
		m := newMarked(t, database, "")
		m.apply("phone, pin")
		admin := m.crawl(api.Admin)
		m.lacks(admin.texts, api.Admin, secretMarker)

		token := m.token("olga", api.Operator)
		for offset := range 60 {
			address := fmt.Sprintf("/api/runs/failing/%s/steps/csv/log?offset=%d", markedCycle, offset)
			m.lacks(map[string]string{address: m.callAPI(token, http.MethodGet, address, "").Body.String()},
				api.Operator, "secret")
		}
	})
}

// stateFiles reads all that the state has stored.
func (m *marked) stateFiles() map[string]string {
	texts := map[string]string{}
	must(m.T, filepath.WalkDir(filepath.Join(m.dir, ".weir"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(name)
		texts[name] = string(text)
		return err
	}))
	return texts
}

func TestAViewerIsShownNoValueOfARow(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database markedDatabase) {
		m := newMarked(t, database, "")
		admin := m.crawl(api.Admin)
		for pattern, answered := range admin.answered {
			if !answered {
				t.Errorf("%s was never shown: give it what it needs in markedQueries or testdata/marked", pattern)
			}
		}
		// The markers do get into all these places, for those who may see rows.
		m.has(admin, "zq7", "failing/", "failing/ledger", "failing/timeline", "failing/steps/csv/rejects",
			"failing/steps/csv/rejects.csv", "failing/steps/csv/attempts", "failing/steps/csv/log",
			"failing/steps/repeated/attempts", "failing_script/steps/script/attempts", "failing/steps/command/attempts",
			"failing/steps/erring/evidence", "failing/steps/screen/matches", "failing/certificate",
			"gated/steps/review/evidence", "gated/steps/review/report.html", "gated/steps/review/report.xlsx")

		// A report is made to be handed on, so it has no value of a row for anyone.
		ofReports := maps.Clone(admin.texts)
		maps.DeleteFunc(ofReports, func(address, _ string) bool { return !strings.Contains(address, "/reports/") })
		m.lacks(ofReports, api.Admin, "zq7")

		viewer := m.crawl(api.Viewer)
		m.lacks(viewer.texts, api.Viewer, plainMarker)
		m.lacks(viewer.texts, api.Viewer, secretMarker)
		for _, search := range []string{"/api/results?q=zq7", "/api/search/ledgers?q=zq7"} {
			if strings.Contains(viewer.texts[search], "failing") || !strings.Contains(admin.texts[search], "failing") {
				t.Errorf("%s tells a viewer %s, and an admin %.200s", search, viewer.texts[search], admin.texts[search])
			}
		}
		m.has(viewer, "the role operator or auditor", "failing/", "failing/steps/csv/rejects", "failing/steps/csv/log",
			"failing/certificate", "gated/steps/review/evidence", "gated/steps/review/report.html")
		m.has(viewer, "2 rows with note other than", "gated/", "gated/steps/review/evidence", "gated/certificate")
		m.has(viewer, `"rejected":4`, "failing/steps/csv/attempts")
	})
}
