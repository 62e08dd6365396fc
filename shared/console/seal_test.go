package console

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/seals"
)

func TestARefusedSealOrReopeningKeepsItsNote(t *testing.T) {
	f := newFixture(t)
	auditor := f.session("desk", api.Auditor)
	if page := f.send(auditor, http.MethodGet, runOfDay, nil).Body.String(); strings.Contains(page, runOfDay+"/seal") {
		t.Errorf("a run that waits is offered a seal:\n%s", page)
	}
	f.expect(f.send(auditor, http.MethodPost, runOfDay+"/seal", url.Values{"note": {"<b>closed</b>"}}),
		http.StatusConflict, "has not finished", `<a href="`+runOfDay+`">open`, "&lt;b&gt;closed&lt;/b&gt;</textarea>")
	f.expect(f.send(auditor, http.MethodPost, runOfDay+"/reopen", url.Values{"note": {"why"}}),
		http.StatusConflict, "is not sealed", "why</textarea>")
}

func TestASealThatOutlastsARequestGoesOnWithItsNote(t *testing.T) {
	f := newFixture(t)
	options := f.options
	options.API = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/seal") {
			f.options.API.ServeHTTP(w, r)
			return
		}
		must(t, json.NewEncoder(w).Encode(seals.SealProgress{Slices: 90, Data: seals.DataCheck{Slices: 32}}))
	})
	f.handler = New(options)
	f.expect(f.send(f.session("desk", api.Auditor), http.MethodPost, runOfDay+"/seal", url.Values{"note": {"closed"}}),
		http.StatusOK, `id="unfinished"`, "32 of 90 slices", `name="note" value="closed"`)
}

func TestOnlyThoseWhoMayReadRowsVerifyThem(t *testing.T) {
	f := newFixture(t)
	verify := func(role api.Role) *httptest.ResponseRecorder {
		return f.send(f.session("someone", role), http.MethodPost, runOfDay+"/verify", url.Values{})
	}
	f.expect(verify(api.Viewer), http.StatusConflict, "needs the role")
	f.expect(verify(api.Operator), http.StatusOK, "No rows to verify")
}
