package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/api"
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
