package console

import (
	"net/http"
	"path"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/engine/queries"
)

type groupView struct {
	queries.GroupStatus
	Firings       []api.Firing
	Runs          []queries.RunStatus
	Newest, Older string
	// Verb is pause or resume.
	Verb string
}

const (
	runsPerPage  = 20
	shownFirings = 5
)

func readGroup(v *visit) (page groupView, err error) {
	if page.GroupStatus, err = api.GetGroup.Call(v.ctx, v.api, api.Group(v.r.PathValue("group"))); err != nil ||
		!page.Scheduled || page.Watches {
		return page, err
	}
	schedule, err := api.GetSchedule.Call(v.ctx, v.api, api.ScheduleQuery{
		GroupPath: api.Group(page.Group), Count: shownFirings,
	})
	page.Firings = schedule.Firings
	return page, err
}

func groupPage(v *visit) error {
	page, err := readGroup(v)
	if err != nil {
		return err
	}
	if page.Runs, err = api.ListRuns.Call(v.ctx, v.api,
		api.RunsQuery{Group: page.Group, Before: v.query("before"), Limit: runsPerPage + 1}); err != nil {
		return err
	}
	if len(page.Runs) > runsPerPage {
		page.Runs = page.Runs[:runsPerPage]
		page.Older = v.with("before", strings.TrimPrefix(page.Runs[runsPerPage-1].Run, page.Group+"/"))
	}
	if v.query("before") != "" {
		page.Newest = groupPath(page.Group)
	}
	return v.show("group", page.Group, page)
}

// switchPage pauses or resumes a schedule. Doing either twice changes nothing.
func switchPage(v *visit) error {
	page, err := readGroup(v)
	if err != nil {
		return err
	}
	page.Verb = path.Base(v.r.URL.Path)
	if v.r.Method != http.MethodPost {
		return v.show("switch", prose.Capital(page.Verb)+" "+page.Group, page)
	}
	route := api.ResumeSchedule
	if page.Verb == "pause" {
		route = api.PauseSchedule
	}
	if err := route.Do(v.ctx, v.api, api.GroupWith(page.Group, api.Switch{Note: v.field("note")})); err != nil {
		return err
	}
	return v.redirect(groupPath(page.Group), "The schedule is "+page.Verb+"d.")
}

func workersPage(v *visit) error {
	workers, err := api.ListWorkers.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	return v.show("workers", "Workers", workers)
}
