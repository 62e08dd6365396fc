package console

import (
	"context"
	"encoding/csv"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
)

const (
	ownURL    = "http://127.0.0.1:7420"
	gateOfDay = "/runs/daily/2026-11-30/steps/review/gate"

	gatedDefinitions = `name: sales
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    steps:
      - name: land
        load: {from: {file: in.csv}, to: {connection: dw, table: sales}, columns: {id: int, amount: int}, max_rejects: 9}
      - {name: review, audit: {connection: dw, table: sales, approvals: 2, checks: [not_null: [amount]]}}
`
)

// fixture is a console over a run that an admin named starter began, and that waits at its gate.
type fixture struct {
	*testing.T
	engine  *engine.Engine
	options Options
	handler http.Handler
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "weir.yaml"), []byte(gatedDefinitions), 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "in.csv"), []byte("id,amount\n1,\n2,=1+1\n3,-1.5\n4,a;@b\n"), 0o666))
	open := func(drive bool) *local.Runtime {
		runtime, err := local.Open(context.Background(), local.Options{Dir: dir, Env: spec.DefaultEnv, Drive: drive})
		must(t, err)
		return runtime
	}
	driver, starter := open(true), ledger.Actor{Name: "starter"}
	files, err := spec.ReadFolder(dir, "")
	must(t, err)
	_, err = driver.Engine.Definitions.Apply(t.Context(), starter, definitions.ApplyRequest{Files: files})
	must(t, err)
	_, err = driver.Engine.Starts.Start(t.Context(), starter, starts.StartRequest{Group: "daily", Cycle: "2026-11-30"})
	must(t, err)
	must(t, driver.Close())

	runtime := open(false)
	t.Cleanup(func() { must(t, runtime.Close()) })
	handler := api.New(api.Options{
		Engine: runtime.Engine, Runner: runtime.Runner, Identify: api.Tokens(runtime.Engine, nil), IssuesTokens: true,
	})
	options := Options{API: handler, URL: ownURL, Tokens: true}
	return &fixture{T: t, engine: runtime.Engine, options: options, handler: New(options)}
}

func (f *fixture) token(name string, role api.Role) string {
	token, err := f.engine.Auth.CreateToken(f.Context(), ledger.Actor{Name: "test"}, name, string(role), nil)
	must(f.T, err)
	return token
}

// session is stored directly, since a worker could not sign in.
func (f *fixture) session(name string, role api.Role) string {
	session := auth.Session{
		Actor: ledger.Actor{Name: name}, Roles: []string{string(role)}, Ends: time.Now().Add(time.Hour),
	}
	secret, err := f.engine.Auth.OpenSession(f.Context(), session, "")
	must(f.T, err)
	return secret
}

// send posts a form, with the session's form token unless it has one. Headers are given as name and value.
func (f *fixture) send(secret, method, address string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	if form != nil && !form.Has("csrf") {
		form.Set("csrf", (&visit{secret: secret}).formToken())
	}
	if strings.HasPrefix(address, "/") {
		address = ownURL + address
	}
	request := httptest.NewRequest(method, address, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if secret != "" {
		request.AddCookie(&http.Cookie{Name: "weir-session-7420", Value: secret})
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	recorder := httptest.NewRecorder()
	f.handler.ServeHTTP(recorder, request)
	return recorder
}

func (f *fixture) expect(got *httptest.ResponseRecorder, status int, texts ...string) {
	f.Helper()
	whole := fmt.Sprint(got.Header(), got.Body)
	if got.Code != status || slices.ContainsFunc(texts, func(text string) bool {
		return !strings.Contains(whole, text)
	}) {
		f.Errorf("got %d, want %d with %q:\n%s", got.Code, status, texts, whole)
	}
}

func (f *fixture) decision(choice, note string) url.Values {
	gates, err := f.engine.Gates.Waiting(f.Context(), ledger.Requester{})
	must(f.T, err)
	if len(gates) != 1 {
		f.Fatalf("%d gates wait", len(gates))
	}
	return url.Values{"decision": {choice}, "evidence": {gates[0].Evidence}, "note": {note}}
}

func TestEveryRouteAsEachRole(t *testing.T) {
	f := newFixture(t)
	admitted := map[api.Role][]api.Role{
		api.Viewer:    {api.Viewer, api.Operator, api.Auditor, api.Admin},
		api.Operator:  {api.Operator, api.Admin},
		api.Auditor:   {api.Auditor, api.Admin},
		api.Admin:     {api.Admin},
		api.RowReader: {api.Operator, api.Auditor, api.Admin},
	}
	known := strings.NewReplacer("{$}", "", "{group}", "daily", "{cycle}", "2026-11-30", "{step}", "review")
	for _, route := range routes() {
		method, path, found := strings.Cut(route.pattern, " ")
		if !found {
			method, path = http.MethodGet, "/nowhere"
		}
		path = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(known.Replace(path), "x")
		if route.role == api.Anyone {
			if !strings.HasPrefix(path, "/signin") && path != "/signout/provider" {
				t.Errorf("%s is open to anyone", route.pattern)
			}
			continue
		}
		if got := f.send("", method, path, url.Values{}); !strings.HasPrefix(got.Header().Get("Location"), "/signin?") {
			t.Errorf("%s answers a stranger with %d", route.pattern, got.Code)
		}
		for _, role := range api.Roles {
			got := f.send(f.session("someone", role), method, path, url.Values{})
			refused := got.Code == http.StatusForbidden && strings.Contains(got.Body.String(), "his needs the role")
			if refused == slices.Contains(admitted[route.role], role) || got.Code >= http.StatusInternalServerError ||
				got.Header().Get("Content-Security-Policy") != policy {
				t.Errorf("%s answers a %s with %d:\n%s", route.pattern, role, got.Code, got.Body)
			}
		}
		if method != http.MethodGet {
			f.expect(f.send(f.session("someone", api.Admin), method, path, url.Values{"csrf": {""}}),
				http.StatusForbidden, "nothing was done")
		}
	}
}

func TestForgedAndOversizeRequestsAreRefused(t *testing.T) {
	f := newFixture(t)
	secret, form := f.session("desk", api.Auditor), f.decision("reject", "wrong")
	f.expect(f.send(secret, http.MethodPost, gateOfDay, form, "Sec-Fetch-Site", "same-site"), http.StatusForbidden,
		"another site")
	f.expect(f.send(secret, http.MethodPost, gateOfDay, form, "Origin", "http://127.0.0.1:9"), http.StatusForbidden,
		"another site")
	f.expect(f.send("", http.MethodPost, "/signin", url.Values{"token": {f.token("x", api.Admin)}}, "Sec-Fetch-Site",
		"cross-site"), http.StatusForbidden)
	f.expect(f.send(f.session("desk", api.Auditor), http.MethodPost, gateOfDay, form), http.StatusForbidden,
		"earlier sign-in")
	f.expect(f.send(secret, http.MethodGet, "http://rebound.example:7420/", nil), http.StatusMisdirectedRequest)
	f.expect(f.send(secret, http.MethodPost, gateOfDay, f.decision("reject", strings.Repeat("x", maxFormBytes))),
		http.StatusRequestEntityTooLarge)
	// The API takes no cookie, so it needs no guard against forgery.
	f.expect(f.send(secret, http.MethodGet, "/api/approvals", nil), http.StatusUnauthorized)
	f.expect(f.send(f.token("y", api.Admin), http.MethodGet, "/", nil), http.StatusSeeOther, "/signin")
	f.expect(f.send(secret, http.MethodPost, gateOfDay, form), http.StatusSeeOther)
}

func TestSigningInLeadsOnlyToOwnPages(t *testing.T) {
	f := newFixture(t)
	token := f.token("desk", api.Viewer)
	for next, want := range map[string]string{
		gateOfDay + "?attempt=1": gateOfDay + "?attempt=1", "": "/", "https://other.example": "/",
		"//other.example": "/",
		`/\other.example`: "/", "/\t/other.example": "/", "/#/../\t/other.example": "/", "javascript:1": "/",
		`/a/../\other.example`: "/", "/.//other.example": "/other.example",
	} {
		got := f.send("", http.MethodPost, "/signin", url.Values{"token": {" " + token + "\n"}, "next": {next}})
		f.expect(got, http.StatusSeeOther, "HttpOnly; SameSite=Lax")
		if got.Header().Get("Location") != want {
			t.Errorf("%q leads to %q", next, got.Header().Get("Location"))
		}
	}
	f.expect(f.send("", http.MethodPost, "/signin", url.Values{"token": {f.token("w", api.Worker)}}),
		http.StatusForbidden, "Ask an admin")
	f.expect(f.send("", http.MethodGet, "/signin/link?code="+token, nil), http.StatusUnauthorized)

	f.options.URL = "https://weir.example"
	f.handler = New(f.options)
	f.expect(f.send("", http.MethodPost, f.options.URL+"/signin", url.Values{"token": {token}}), http.StatusSeeOther,
		"__Host-weir-session=", "HttpOnly; Secure")
}

func TestLinksAndSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// This clock starts before the fixture's cycle.
		time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		f := newFixture(t)
		as := func(token string) *client.Client { return client.InProcessAs(f.options.API, token) }
		desk := as(f.token("desk", api.Auditor))
		link, err := api.CreateLink.Call(t.Context(), desk, api.None{})
		must(t, err)
		unused, err := api.CreateLink.Call(t.Context(), desk, api.None{})
		must(t, err)
		f.expect(f.send(link.Secret, http.MethodGet, "/", nil), http.StatusSeeOther, "/signin")
		session, err := api.OpenSession.Call(t.Context(), as(link.Secret), api.None{})
		must(t, err)
		f.expect(f.send("", http.MethodGet, "/signin/link?code="+link.Secret, nil), http.StatusUnauthorized)
		if _, err := api.OpenSession.Call(t.Context(), as(session.Secret),
			api.None{}); client.StatusOf(err) != http.StatusForbidden {
			t.Errorf("a session that renews itself gets %v", err)
		}

		time.Sleep(61 * time.Minute)
		f.expect(f.send("", http.MethodGet, "/signin/link?code="+unused.Secret, nil), http.StatusUnauthorized)
		f.expect(f.send(session.Secret, http.MethodGet, "/", nil), http.StatusOK)
		time.Sleep(11 * time.Hour)
		f.expect(f.send(session.Secret, http.MethodGet, "/", nil), http.StatusSeeOther, "/signin")

		secret := f.session("desk", api.Auditor)
		f.expect(f.send(secret, http.MethodPost, "/signout", url.Values{}), http.StatusSeeOther)
		ended := f.send(secret, http.MethodPost, gateOfDay, f.decision("reject", "late"), "Referer", ownURL+gateOfDay)
		f.expect(f.send("", http.MethodGet, ended.Header().Get("Location"), nil), http.StatusOK, "nothing was done",
			gateOfDay)
	})
}

func TestWhoMayApprove(t *testing.T) {
	f := newFixture(t)
	starter, first, second := f.session("starter", api.Admin), f.session("first", api.Auditor),
		f.session("second", api.Auditor)
	f.expect(f.send(starter, http.MethodGet, "/", nil), http.StatusOK, "Nothing waits for you",
		"You started or reran this run")
	f.expect(f.send(starter, http.MethodPost, gateOfDay, f.decision("approve", "mine")), http.StatusForbidden,
		"someone else must approve", ">mine</textarea>")
	f.expect(f.send(first, http.MethodPost, gateOfDay, f.decision("approve", " ")), http.StatusBadRequest,
		"why the data may pass: add a note.")
	f.expect(f.send(first, http.MethodPost, gateOfDay, f.decision("approve", "fine")), http.StatusSeeOther,
		"Your+approval+is+recorded")
	f.expect(f.send(first, http.MethodGet, "/", nil), http.StatusOK, "Nothing waits for you", "You have approved this")
	f.expect(f.send(second, http.MethodGet, "/", nil), http.StatusOK, "Waiting for you")
	page := f.send(f.session("v", api.Viewer), http.MethodGet, gateOfDay, nil).Body.String()
	if strings.Contains(page, `name="decision"`) {
		t.Error("a viewer is offered a decision")
	}
	f.expect(f.send(second, http.MethodPost, gateOfDay, f.decision("approve", "fine")), http.StatusSeeOther,
		"You+approved")
}

func TestTheGateSpeaksToAnAuditor(t *testing.T) {
	f := newFixture(t)
	desk := f.session("desk", api.Auditor)
	f.expect(f.send(desk, http.MethodPost, gateOfDay, f.decision("reject", "wrong")), http.StatusSeeOther)
	page := f.send(desk, http.MethodGet, gateOfDay, nil)
	f.expect(page, http.StatusOK, "rejected</span></h1>", "etl_cycle")
	if strings.Contains(page.Body.String(), "etl_load") {
		t.Error("the bad rows show the number of their load")
	}
}

func TestDownloads(t *testing.T) {
	f := newFixture(t)
	get := func(path string) *httptest.ResponseRecorder {
		return f.send(f.session("a", api.Auditor), http.MethodGet, "/runs/daily/2026-11-30"+path, nil)
	}
	f.expect(get("/steps/review/report.xlsx"), http.StatusOK,
		"attachment; filename=daily_2026-11-30_review_report.xlsx", "PK\x03\x04")
	f.expect(get("/steps/review/report.html"), http.StatusOK, "attachment", "Evidence of daily/2026-11-30/review")
	f.expect(get("/certificate"), http.StatusOK, "daily_2026-11-30_certificate.json", `"signature"`)
	f.expect(get("/steps/review/report.xlsx?attempt=7"), http.StatusNotFound, "text/html", "has no attempt 7")
	lines, err := csv.NewReader(get("/steps/land/rejects.csv").Body).ReadAll()
	must(t, err)
	var values []string
	for _, line := range lines {
		values = append(values, line[3])
	}
	if want := []string{"value", "'=1+1", "-1.5", "a;'@b"}; !slices.Equal(values, want) {
		t.Errorf("the rejected values are %q, want %q", values, want)
	}
}

// Templates write their links by hand, so this follows every one to see that it leads to a route.
func TestEveryLinkLeadsToAPage(t *testing.T) {
	f := newFixture(t)
	admin := f.session("ada", api.Admin)
	link := regexp.MustCompile(`(?:href|action)="(/[^"#]*)`)
	seen := map[string]bool{"/": true, "/signout": true, "/groups/daily/backfill/stop": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		page := f.send(admin, http.MethodGet, queue[0], nil)
		if page.Code >= http.StatusBadRequest {
			t.Errorf("%s answers %d", queue[0], page.Code)
		}
		for _, found := range link.FindAllStringSubmatch(page.Body.String(), -1) {
			address := html.UnescapeString(found[1])
			if path, _, _ := strings.Cut(address, "?"); !seen[path] {
				seen[path] = true
				queue = append(queue, address)
			}
		}
	}
	if len(seen) < 35 {
		t.Errorf("only %d addresses were found", len(seen))
	}
}
