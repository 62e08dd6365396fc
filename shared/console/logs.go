package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

// logsView holds one of the logs, as its Tab says.
type logsView struct {
	Tab     string
	Query   url.Values
	Results []state.ResultEntry
	Hits    []queries.LogHit
	Ledger  ledgerLines
	// Searched counts the attempts or runs that this page has looked at.
	Searched      int
	Newest, Older string
	Pager         pager
}

// Outcomes are the statuses in which an attempt can end.
func (logsView) Outcomes() []state.Status {
	return []state.Status{state.Succeeded, state.Failed, state.Waiting, state.Stopped, state.Skipped}
}

const resultsPerPage = 50

func showLogs(v *visit, page logsView, next string) error {
	page.Query = v.r.URL.Query()
	if next != "" {
		page.Older = v.with("after", next)
	}
	if v.query("after") != "" {
		page.Newest = v.with("after", "")
	}
	return v.show("logs", page.Tab, page)
}

func resultFilter(in input) (queries.ResultFilter, error) {
	typed := func(name string) string { return strings.TrimSpace(in.query(name)) }
	filter := queries.ResultFilter{
		Text: typed("q"), Group: typed("group"), Cycle: typed("cycle"), Step: typed("step"),
		Status: state.Status(typed("status")),
		After:  in.query("after"), Limit: resultsPerPage,
	}
	for name, bound := range map[string]*time.Time{"since": &filter.Since, "until": &filter.Until} {
		if typed(name) == "" {
			continue
		}
		day, err := time.Parse(time.DateOnly, typed(name))
		if err != nil {
			return filter, client.Refuse(http.StatusBadRequest, "%q is not a day such as 2027-01-31.", typed(name))
		}
		*bound = day
		if name == "until" {
			*bound = day.AddDate(0, 0, 1)
		}
	}
	return filter, nil
}

func resultsPage(v *visit) error {
	filter, err := resultFilter(v.input)
	if err != nil {
		return err
	}
	found, err := api.ListResults.Call(v.ctx, v.api, filter)
	if err != nil {
		return err
	}
	return showLogs(v, logsView{Tab: "Results", Results: found.Results}, found.Next)
}

func searchLogsPage(v *visit) error {
	filter, err := resultFilter(v.input)
	if err != nil {
		return err
	}
	found, err := api.SearchLogs.Call(v.ctx, v.api, filter)
	if err != nil {
		return err
	}
	return showLogs(v, logsView{Tab: "Step logs", Hits: found.Hits, Searched: found.Searched}, found.Next)
}

func searchLedgersPage(v *visit) error {
	found, err := api.SearchLedgers.Call(v.ctx, v.api, queries.LedgerFilter{
		Group: strings.TrimSpace(v.query("group")), Text: strings.TrimSpace(v.query("q")), After: v.query("after"),
	})
	if err != nil {
		return err
	}
	return showLogs(v, logsView{
		Tab: "Run ledgers", Ledger: ledgerLines{Entries: found.Entries}, Searched: found.Searched,
	}, found.Next)
}

func projectLedgerPage(v *visit) error {
	entries, err := api.GetProjectLedger.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry ledger.Entry) bool {
		return !entry.Mentions(strings.TrimSpace(v.query("q")))
	})
	slices.Reverse(entries)
	page := logsView{Tab: "Project ledger", Ledger: ledgerLines{OfProject: true}}
	page.Ledger.Entries, page.Pager = pageThrough(v, entries, entriesPerPage)
	return showLogs(v, page, "")
}
