package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/filing"
)

const reportPath = "/api/reports/{report}"

// ReportPath names a finished report.
type ReportPath struct {
	Report string `path:"report" pattern:"^[A-Z2-7]{26}$"`
}

// A report holds the differences between versions, which an operator may not read.
var WriteReport = define(Endpoint{
	Name: "write-report", Method: http.MethodPost, Path: "/api/reports", Role: Auditor, OrRole: Admin,
	Summary: "Begin the signed record of a period, or go on with it",
}, func(ctx context.Context, c call, in Request[reports.Request]) (reports.Progress, error) {
	return c.Engine.Reports.Write(ctx, c.caller.Actor, in.Body)
})

var GetReportCover = define(Endpoint{
	Name: "report-cover", Method: http.MethodGet, Path: reportPath, Role: Auditor, OrRole: Admin,
	Summary: "The first page of a finished report",
}, func(ctx context.Context, c call, in ReportPath) (reports.Cover, error) {
	return c.Engine.Reports.CoverOf(ctx, in.Report)
})

// ReportFiles are the routes that answer with a finished report, in each of filing.Forms.
var ReportFiles = reportFiles()

// GetSignedReport is the first of them, for a caller that wants the JSON with CallRaw.
var GetSignedReport = Route[ReportPath, reports.Report]{ReportFiles[0]}

func reportFiles() (all []Endpoint) {
	for _, form := range filing.Forms {
		endpoint := Endpoint{
			Name: "period-" + form.Extension[1:], Method: http.MethodGet, Path: reportPath + "/report" + form.Extension,
			Role: Auditor, OrRole: Admin, Summary: "A finished report, as " + form.Extension, fileType: form.ContentType,
		}
		addRoute(endpoint, func(ctx context.Context, c call, in ReportPath) (*huma.StreamResponse, error) {
			cover, err := c.Engine.Reports.CoverOf(ctx, in.Report)
			if err != nil {
				return nil, err
			}
			signed, err := c.Engine.Reports.Signed(ctx, in.Report)
			if err != nil {
				return nil, err
			}
			name := Attachment(cover.Project, cover.Period.From, cover.Period.To, "report"+form.Extension)
			return stream(ctx, form.ContentType, name, func(to io.Writer) error { return form.Write(to, signed) }), nil
		})
		all = append(all, endpoint)
	}
	return all
}
