package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

type startView struct {
	confirmation
	Group  queries.GroupStatus
	Cycle  string
	Early  bool
	Params []paramField
	Plan   *starts.StartPlan
}

func startPage(v *visit) error {
	group, err := api.GetGroup.Call(v.ctx, v.api, api.Group(v.r.PathValue("group")))
	if err != nil {
		return err
	}
	page := startView{
		Group: group, Cycle: cmp.Or(strings.TrimSpace(v.field("cycle")), v.query("cycle"), group.LastComplete),
		Early: v.field("early") != "",
	}
	request := starts.StartRequest{Group: group.Group, Cycle: page.Cycle, Early: page.Early}
	// The form of a run that exists begins with its own values. Whatever else is wrong, the preview says.
	existing, _ := api.GetRun.Call(v.ctx, v.api, api.Run(jobs.RunID{Group: group.Group, Cycle: page.Cycle}))
	if existing.Status == state.Deleted {
		existing.Params = nil
	}
	page.Params, request.Params = v.readParams(group.Params, existing.Params)
	request.Previewed = v.confirmed()
	if request.Previewed != "" {
		started, err := api.StartRun.Call(v.ctx, v.api, api.With(request))
		if err == nil {
			return v.redirect(runPath(started.Run), started.Run+" has been started.")
		}
		if err := v.linker().explain(&page.Refused, err); err != nil {
			return err
		}
	}
	if v.r.Method == http.MethodPost || !slices.ContainsFunc(page.Params, func(field paramField) bool {
		return field.Required
	}) {
		if plan, err := api.PreviewStart.Call(v.ctx, v.api, api.With(request)); err == nil {
			page.Plan = &plan
		} else if err := v.linker().explain(&page.Problem, err); err != nil {
			return err
		}
	}
	return v.showAs(page.status(), "start", "Start "+group.Group, page)
}

type backfillView struct {
	confirmation
	Group   queries.GroupStatus
	Request backfills.BackfillRequest
	Params  []paramField
	Plan    *backfills.BackfillPlan
}

func backfillPage(v *visit) error {
	group, err := api.GetGroup.Call(v.ctx, v.api, api.Group(v.r.PathValue("group")))
	if err != nil {
		return err
	}
	parallel, _ := strconv.Atoi(v.field("parallel")) // anything else is the default
	page := backfillView{Group: group, Request: backfills.BackfillRequest{
		From: v.enteredWord("from"), To: cmp.Or(v.enteredWord("to"), group.LastComplete), All: v.field("all") != "",
		Early: v.field("early") != "", Parallel: max(parallel, 1),
	}}
	page.Params, page.Request.Params = v.readParams(group.Params, nil)
	request := page.Request
	if v.confirmed() != "" {
		request.Previewed = v.confirmed()
		if _, err := api.StartBackfill.Call(v.ctx, v.api, api.GroupWith(group.Group, request)); err == nil {
			return v.redirect(groupPath(group.Group), "The backfill has begun. It goes on if you close this page.")
		} else if err := v.linker().explain(&page.Refused, err); err != nil {
			return err
		}
	}
	if trial := page.Request; trial.From != "" {
		trial.DryRun = true
		if plan, err := api.StartBackfill.Call(v.ctx, v.api, api.GroupWith(group.Group, trial)); err == nil {
			page.Plan = &plan
		} else if err := v.linker().explain(&page.Problem, err); err != nil {
			return err
		}
	}
	return v.showAs(page.status(), "backfill", "Backfill "+group.Group, page)
}

func stopBackfill(v *visit) error {
	group := v.r.PathValue("group")
	if err := api.StopBackfill.Do(v.ctx, v.api, api.Group(group)); err != nil {
		return err
	}
	return v.redirect(groupPath(group), "The backfill starts no more runs.")
}
