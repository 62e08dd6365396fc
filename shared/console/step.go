package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

type stepView struct {
	stepLine
	Head      runHead
	Actions   []operatorAction
	Followers []string
	Attempts  []state.Attempt
	// Shown is the attempt that the page is about. It is nil if there has been none.
	Shown   *state.Attempt
	Excerpt logs.Excerpt
	// Tail is set unless the visitor has asked for a part of the log.
	Tail bool
	// These link to other parts of the log, where it has them.
	Start, Earlier, Later, End string
	Rejects                    []jobs.Reject
}

func (s stepView) Path() string { return stepPath(s.Run, s.Name) }

// Void tells whether the shown attempt no longer stands.
func (s stepView) Void() bool { return s.Shown.Number != s.Attempt || s.Started.IsZero() }

const (
	sampledRejects = 5
	rejectsPerPage = 100
)

func readStep(v *visit) (page stepView, err error) {
	if page.Head, err = readRunHead(v, ""); err != nil {
		return page, err
	}
	id := v.step()
	steps := page.Head.Steps
	i := slices.IndexFunc(steps, func(step queries.StepStatus) bool { return step.Name == id.Name })
	if i < 0 {
		return page, client.Refuse(http.StatusNotFound, "%s has no step %q.", id.RunID, id.Name)
	}
	page.stepLine = stepLine{StepStatus: steps[i], Run: page.Head.Run}
	page.Actions = actionsOn(v.caller, page.Head.RunStatus, &steps[i])
	for _, step := range steps {
		if slices.Contains(step.Needs, id.Name) {
			page.Followers = append(page.Followers, step.Name)
		}
	}
	if page.Attempts, err = api.ListAttempts.Call(v.ctx, v.api, api.Step(id)); err != nil || len(page.Attempts) == 0 {
		return page, err
	}
	number := cmp.Or(v.number("attempt"), len(page.Attempts))
	if number > len(page.Attempts) {
		return page, client.Refuse(http.StatusNotFound, "%s has no attempt %d.", id, number)
	}
	shown := page.Attempts[number-1]
	page.Shown = &shown
	slices.Reverse(page.Attempts)
	return page, nil
}

func stepPage(v *visit) error {
	page, err := readStep(v)
	if err == nil && page.Shown != nil && v.caller.SeesRows() {
		err = page.readOutput(v)
	}
	if err != nil {
		return err
	}
	return v.show("step", v.step().String(), page)
}

func (s *stepView) readOutput(v *visit) (err error) {
	part := logs.Page{Attempt: s.Shown.Number, Offset: -1}
	s.Tail = v.query("offset") == ""
	if !s.Tail {
		part.Offset = int64(v.number("offset"))
	}
	if s.Excerpt, err = api.GetLogExcerpt.Call(v.ctx, v.api, api.Excerpt(v.step(), part)); err != nil {
		return err
	}
	from := func(offset int64) string { return v.with("offset", strconv.FormatInt(max(offset, 0), 10)) + "#log" }
	if s.Excerpt.Start > 0 {
		s.Start = from(0)
		s.Earlier = from(s.Excerpt.Start - logs.ExcerptBytes)
	}
	if s.Excerpt.More {
		s.Later = from(s.Excerpt.Next)
		s.End = v.with("offset", "") + "#log"
	}
	if rows := s.Shown.Rows; rows == nil || rows.Rejected == 0 {
		return nil
	}
	rejected, err := api.GetRejects.Call(v.ctx, v.api, api.Output(v.step(), logs.Page{
		Attempt: s.Shown.Number, Rows: sampledRejects,
	}))
	s.Rejects = rejected.Rejects
	return err
}

func rejectsPage(v *visit) error {
	page, err := readStep(v)
	if err != nil {
		return err
	}
	rejected, err := api.GetRejects.Call(v.ctx, v.api, api.Output(v.step(), logs.Page{
		Attempt: v.number("attempt"), Offset: int64(v.number("offset")), Rows: rejectsPerPage,
	}))
	if err != nil {
		return err
	}
	page.Rejects = rejected.Rejects
	if v.number("offset") > 0 {
		page.Start = v.with("offset", "")
	}
	if after, err := api.GetRejects.Call(v.ctx, v.api,
		api.Output(v.step(), logs.Page{Attempt: rejected.Attempt, Offset: rejected.Next, Rows: 1})); err != nil {
		return err
	} else if len(after.Rejects) > 0 {
		page.Later = v.with("attempt", strconv.Itoa(rejected.Attempt), "offset", strconv.FormatInt(rejected.Next, 10))
	}
	return v.show("rejects", "Rejected rows of "+v.step().String(), page)
}
