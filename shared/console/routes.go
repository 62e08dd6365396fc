package console

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
)

// route is a page or a form's target. The API checks the role again on each call that the handler makes.
type route struct {
	pattern string
	role    api.Role
	// section is the label of the entry in the navigation that the page belongs under.
	section string
	handle  func(*visit) error
}

const (
	runPattern  = "/runs/{group}/{cycle}"
	stepPattern = runPattern + "/steps/{step}"
)

func routes() []route {
	return slices.Concat([]route{
		// Signing in
		{"GET /signin", api.Anyone, "", signInPage},
		{"POST /signin", api.Anyone, "", signInWithToken},
		{"GET /signin/link", api.Anyone, "", signInWithLink},
		{"GET /signin/provider", api.Anyone, "", goToProvider},
		{"GET " + callbackPath, api.Anyone, "", returnFromProvider},
		{"POST /signout", api.Viewer, "", signOut},
		{"GET /signout/provider", api.Anyone, "", leaveProvider},

		// For auditors
		{"GET /{$}", api.Viewer, "Inbox", inboxPage},
		{"GET /audits", api.Viewer, "Audits", auditsPage},
		{"GET " + stepPattern + "/gate", api.Viewer, "Audits", gatePage},
		{"POST " + stepPattern + "/gate", api.Auditor, "Audits", decide},
		{"GET " + stepPattern + "/send-back", api.Auditor, "Audits", sendBackPage},
		{"POST " + stepPattern + "/send-back", api.Auditor, "Audits", sendBackPage},
		{"GET " + stepPattern + "/trends", api.Viewer, "Audits", trendsPage},
		{"GET " + runPattern + "/certificate", api.Viewer, "", downloadCertificate},

		// For operators
		{"GET /runs", api.Viewer, "Runs", gridPage},
		{"GET /groups/{group}", api.Viewer, "Runs", groupPage},
		{"GET " + runPattern, api.Viewer, "Runs", runPage},
		{"GET " + runPattern + "/timeline", api.Viewer, "Runs", timelinePage},
		{"GET " + runPattern + "/ledger", api.Viewer, "Runs", ledgerPage},
		{"GET " + stepPattern, api.Viewer, "Runs", stepPage},
		{"GET " + stepPattern + "/rejects", api.RowReader, "Runs", rejectsPage},
		{"GET " + stepPattern + "/matches", api.Viewer, "Runs", matchesPage},
		{"POST /groups/{group}/backfill/stop", api.Operator, "Runs", stopBackfill},
		{"GET /logs", api.Viewer, "Logs", resultsPage},
		{"GET /logs/steps", api.RowReader, "Logs", searchLogsPage},
		{"GET /logs/ledgers", api.Viewer, "Logs", searchLedgersPage},
		{"GET /logs/project", api.Viewer, "Logs", projectLedgerPage},
		{"GET /workers", api.Viewer, "Workers", workersPage},

		// Seals
		{"GET " + runPattern + "/seal", api.Auditor, "Runs", sealPage},
		{"POST " + runPattern + "/seal", api.Auditor, "Runs", sealPage},
		{"GET " + runPattern + "/reopen", api.Auditor, "Runs", sealPage},
		{"POST " + runPattern + "/reopen", api.Auditor, "Runs", sealPage},
		{"POST " + runPattern + "/verify", api.Viewer, "Runs", verifyPage},

		// Reports
		{"GET /reports", api.Auditor, "Reports", reportsPage},
		{"POST /reports", api.Auditor, "Reports", beginReport},
		{"GET /report-drafts/{draft}", api.Auditor, "Reports", resumeReport},
		{"GET /reports/{report}", api.Auditor, "Reports", reportPage},

		// Definitions
		{"GET /catalogue", api.Viewer, "Catalogue", cataloguePage},
		{"GET /catalogue/table", api.Viewer, "Catalogue", tablePage},
		{"GET /definitions", api.Admin, "Definitions", definitionsPage},
		{"GET " + editorPath, api.Admin, "Definitions", editPage},
		{"POST " + editorPath, api.Admin, "Definitions", editSubmitted},
		{"GET /definitions/versions", api.Auditor, "Definitions", versionsPage},
		{"GET /definitions/versions/{version}", api.Auditor, "Definitions", versionPage},

		{"/", api.Viewer, "", notFound},
	}, previewedRoutes(), downloadRoutes())
}

// downloadRoutes pass the API's files on, each at the API's own address without its /api.
func downloadRoutes() (all []route) {
	for _, file := range slices.Concat(api.Downloads, api.ReportFiles) {
		all = append(all, route{file.Method + " " + strings.TrimPrefix(file.Path, "/api"), file.Role, "", download})
	}
	return all
}

// previewedRoutes are the operators' forms. Each shows a preview, and is sent back to its own address.
func previewedRoutes() (all []route) {
	form := func(path string, role api.Role, handle func(*visit) error) {
		all = append(all, route{"GET " + path, role, "Runs", handle}, route{"POST " + path, role, "Runs", handle})
	}
	form("/groups/{group}/start", api.Operator, startPage)
	form("/groups/{group}/backfill", api.Operator, backfillPage)
	form("/groups/{group}/pause", api.Operator, switchPage)
	form("/groups/{group}/resume", api.Operator, switchPage)
	for _, pattern := range []string{runPattern, stepPattern} {
		for choice := range wordsOfOperation {
			form(pattern+"/"+string(choice), api.Operator, operatePage)
		}
		form(pattern+"/skip-audit", api.Auditor, operatePage)
	}
	return all
}

// entry is a link in the navigation.
type entry struct{ Label, Path string }

// navigation leads to the first page of each section that the caller may open, in the order of the routes.
func navigation(all []route, caller api.Caller) (entries []entry) {
	for _, route := range all {
		listed := slices.ContainsFunc(entries, func(e entry) bool { return e.Label == route.section })
		if route.section != "" && !listed && caller.May(route.role) {
			path := strings.TrimSuffix(strings.TrimPrefix(route.pattern, "GET "), "{$}")
			entries = append(entries, entry{route.section, path})
		}
	}
	return entries
}
