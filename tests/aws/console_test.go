package aws_test

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine/state"
)

// visitor follows redirects as a browser would, and sends the stack's own address to the stand-in for API Gateway.
type visitor struct {
	*site
	cookies map[string]*http.Cookie
}

func (v visitor) visit(address string, form url.Values) (status int, header http.Header, body string) {
	v.Helper()
	if address = strings.TrimPrefix(address, v.stack.Env[names.URL]); strings.HasPrefix(address, "/") {
		address = v.url + address
	}
	if !strings.HasPrefix(address, "http://127.0.0.1:") {
		v.Fatalf("%s is not the emulator's", address)
	}
	request, err := http.NewRequestWithContext(v.Context(), http.MethodGet, address, strings.NewReader(form.Encode()))
	must(v, err)
	if form != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, cookie := range v.cookies {
		request.AddCookie(cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	must(v, err)
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		v.cookies[cookie.Name] = cookie
		if !cookie.Secure || !cookie.HttpOnly || !strings.HasPrefix(cookie.Name, "__Host-") {
			v.Errorf("got the cookie %s", cookie)
		}
	}
	if response.StatusCode/100 == 3 {
		// No step of a visit may rely on the instance that answered the one before.
		v.stack.Functions["api"].Kill()
		return v.visit(response.Header.Get("Location"), nil)
	}
	content, err := io.ReadAll(response.Body)
	must(v, err)
	return response.StatusCode, response.Header, string(content)
}

// signingIn keeps one test from taking the person that another has queued at the issuer.
var signingIn sync.Mutex

func (v visitor) signIn(address string, person *mockoidc.MockUser) (page string) {
	signingIn.Lock()
	defer signingIn.Unlock()
	v.issuer.QueueUser(person)
	_, _, page = v.visit(address, nil)
	return page
}

func (v visitor) find(pattern, page string) string {
	v.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if match == nil {
		v.Fatalf("%s is missing from:\n%s", pattern, page)
	}
	return html.UnescapeString(match[1])
}

func TestAnAuditorSignsInAndDecidesInTheConsole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	s.query(s.postgres, "create table raw as select repeat('x', 2000) as id from generate_series(1, 2000) union all select '1'")
	s.apply(`  daily:
    steps:
      - name: land
        load: {from: {connection: dw, table: raw}, to: {connection: dw, table: ids}, columns: {id: int}, max_rejects: 100%}
      - {name: review, audit: {connection: dw, table: ids, review: always, checks: [not_null: [id]]}}
`)
	s.start(gatedRun)
	s.await(gatedRun, state.Waiting)

	const run = "/runs/" + gatedRun
	v := visitor{s, map[string]*http.Cookie{}}
	auditor := &mockoidc.MockUser{Subject: "s1", Email: "auditor@example.com", EmailVerified: true, Groups: []string{"auditor"}}
	_, _, page := v.visit(run+"/steps/review/gate", nil)
	page = v.signIn(v.find(`href="(/signin/provider[^"]*)"`, page), auditor)
	s.expectText(page, "1 of 1 check passed", "2,000")

	if _, _, workbook := v.visit(run+"/steps/review/report.xlsx", nil); !strings.HasPrefix(workbook, "PK\x03\x04") {
		t.Errorf("the workbook starts with %.20q", workbook)
	}
	const lambdaLimit = 6 << 20
	status, header, rejects := v.visit(run+"/steps/land/rejects.csv", nil)
	if lines := strings.Count(rejects, "\n"); status != http.StatusOK || lines != 2001 || len(rejects) <= lambdaLimit || !strings.Contains(header.Get("Content-Disposition"), "rejects.csv") {
		t.Errorf("the rejected rows came with %d and %v, as %d lines and %d bytes: %.200s", status, header, lines, len(rejects), rejects)
	}

	_, _, page = v.visit(run+"/steps/review/gate", url.Values{
		"decision": {"approve"}, "csrf": {v.find(`name="csrf" value="(\w+)"`, page)}, "evidence": {v.find(`name="evidence" value="(\w+)"`, page)},
	})
	s.expectText(page, "You approved this data", "by auditor@example.com<br>")
	s.await(gatedRun, state.Succeeded)
}
