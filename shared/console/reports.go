package console

import (
	"html/template"
	"net/http"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/filing"
)

// reportsView is the form that asks for a report.
type reportsView struct {
	reports.Request
	Problem template.HTML
}

func reportsPage(v *visit) error {
	today := time.Now()
	thisMonth := today.AddDate(0, 0, 1-today.Day())
	return v.show("reports", "Reports", reportsView{Request: reports.Request{
		From: thisMonth.AddDate(0, -1, 0).Format(time.DateOnly),
		To:   thisMonth.AddDate(0, 0, -1).Format(time.DateOnly),
	}})
}

func beginReport(v *visit) error {
	page := reportsView{Request: reports.Request{
		From: v.enteredWord("from"), To: v.enteredWord("to"), Group: v.enteredWord("group"),
		NoData: v.field("data") == "",
	}}
	progress, err := api.WriteReport.Call(v.ctx, v.api, api.With(page.Request))
	if err == nil {
		return showProgress(v, progress)
	}
	if err := v.linker().explain(&page.Problem, err); err != nil {
		return err
	}
	return v.showAs(http.StatusBadRequest, "reports", "Reports", page)
}

// resumeReport may follow a link, since a draft never changes and a report changes nothing.
func resumeReport(v *visit) error {
	progress, err := api.WriteReport.Call(v.ctx, v.api, api.With(reports.Request{Resume: v.r.PathValue("draft")}))
	if err != nil {
		return err
	}
	return showProgress(v, progress)
}

// showProgress leads to a finished report, or has the browser ask for the next part of the work.
func showProgress(v *visit, progress reports.Progress) error {
	if progress.Resume == "" {
		return v.redirect("/reports/"+progress.ID, "")
	}
	v.w.Header().Set("Refresh", "0; url=/report-drafts/"+progress.Resume)
	return v.show("report_draft", "Writing the report", progress)
}

func reportPage(v *visit) error {
	id := v.r.PathValue("report")
	cover, err := api.GetReportCover.Call(v.ctx, v.api, api.ReportPath{Report: id})
	if err != nil {
		return err
	}
	page := filing.FirstPageOf(cover)
	return v.show("report", page.Title, struct {
		filing.FirstPage
		ID string
	}{page, id})
}
