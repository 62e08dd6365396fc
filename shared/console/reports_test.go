package console

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/jobs"
)

// writeReport makes November's in many calls, and returns the last draft and the report.
func (f *fixture) writeReport() (draft, report string) {
	f.engine.Reports.Turn = 0
	request := reports.Request{From: "2026-11-01", To: "2026-11-30", NoData: true}
	for {
		progress, err := f.engine.Reports.Write(f.Context(), ledger.Actor{Name: "ann"}, request)
		must(f.T, err)
		if progress.Resume == "" {
			return request.Resume, progress.ID
		}
		request.Resume = progress.Resume
	}
}

func TestAReportGoesOnFromPageToPage(t *testing.T) {
	f := newFixture(t)
	f.engine.Reports.Turn = 0
	ann := f.session("ann", api.Auditor)
	f.expect(f.send(ann, http.MethodPost, "/reports", url.Values{"from": {"2026-11-30"}, "to": {"2026-11-01"}}),
		http.StatusBadRequest, "before it begins", `value="2026-11-30"`)

	answer := f.send(ann, http.MethodPost, "/reports", url.Values{"from": {"2026-11-01"}, "to": {"2026-11-30"}})
	f.expect(answer, http.StatusOK, "Listing the cycles: 0 of 1")
	for answer.Code == http.StatusOK {
		answer = f.send(ann, http.MethodGet, strings.TrimPrefix(answer.Header().Get("Refresh"), "0; url="), nil)
	}
	report := answer.Header().Get("Location")
	f.expect(f.send(ann, http.MethodGet, report, nil), http.StatusOK,
		"1 of 1 cycle did not finish, in daily", "The data was not checked", "Rejected rows")
	f.expect(f.send(ann, http.MethodGet, report+"/report.json", nil), http.StatusOK,
		"sales_2026-11-01_2026-11-30_report.json", `"signature"`)
	f.expect(f.send(ann, http.MethodGet, report+"/report.html", nil), http.StatusOK, "attachment", "land rejected 3")
	f.expect(f.send(ann, http.MethodGet, "/reports/"+strings.Repeat("A", 26), nil), http.StatusNotFound, "only a day")
}

func TestARunsPageHasTheExceptionsOfItsCertificate(t *testing.T) {
	f := newFixture(t)
	ann := f.session("ann", api.Auditor)
	f.send(ann, http.MethodPost, gateOfDay, f.decision("approve", "known"))
	certificate, err := f.engine.Certificates.Issue(f.Context(), jobs.RunID{Group: "daily", Cycle: "2026-11-30"})
	must(t, err)
	want := []string{"override: ann approved review"}
	for _, exception := range certificate.Exceptions {
		want = append(want, html.EscapeString(exception))
	}
	f.expect(f.send(f.session("vic", api.Viewer), http.MethodGet, "/runs/daily/2026-11-30", nil), http.StatusOK, want...)
}
