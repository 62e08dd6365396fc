package console

import (
	"fmt"
	"net/http"
	"path"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// sealActions lists what an auditor may do about a run's seal.
func sealActions(caller api.Caller, run queries.RunStatus) []operatorAction {
	path := runPath(run.Run)
	switch {
	case !caller.May(api.Auditor):
	case run.Sealing == run.Run:
		return []operatorAction{{"Finish sealing", path + "/seal", true}, {"Give up sealing", path + "/reopen", true}}
	case run.Seal != nil && run.Seal.On == run.Run:
		return []operatorAction{{"Reopen", path + "/reopen", true}}
	case run.Status == state.Succeeded:
		// One that is under another's seal seldom needs its own.
		return []operatorAction{{"Seal", path + "/seal", !run.Locked()}}
	}
	return nil
}

// sealView is the form that seals a run, or reopens it.
type sealView struct {
	runHead
	confirmation
	Reopens bool
	Note    string
	// Progress is set if the work has begun, and the form must be sent again for it to go on.
	Progress string
}

func sealPage(v *visit) (err error) {
	page := sealView{Reopens: path.Base(v.r.URL.Path) == "reopen", Note: v.field("note")}
	if v.r.Method == http.MethodPost {
		notice, refused := page.carryOut(v)
		if notice != "" {
			return v.redirect(runPath(v.run().String()), notice)
		}
		if err := v.linker().explain(&page.Refused, refused); err != nil {
			return err
		}
	}
	if page.runHead, err = readRunHead(v, ""); err != nil {
		return err
	}
	return v.showAs(page.status(), "seal", page.Verb()+" "+page.Run, page)
}

// Verb is what the form does.
func (s sealView) Verb() string {
	if s.Reopens {
		return "Reopen"
	}
	return "Seal"
}

// carryOut makes one call. It returns a notice once the work is done, and otherwise notes how far that has come.
func (s *sealView) carryOut(v *visit) (notice string, err error) {
	request := api.SealOf(v.run(), s.Note)
	if s.Reopens {
		done, err := api.ReopenRun.Call(v.ctx, v.api, request)
		switch {
		case err != nil:
			return "", err
		case !done.Done:
			s.Progress = "The seal is being lifted."
			return "", nil
		case done.Reopened == nil:
			return "The unfinished seal of " + done.Run + " was given up.", nil
		}
		return done.Run + " was reopened.", nil
	}
	done, err := api.SealRun.Call(v.ctx, v.api, request)
	switch {
	case err != nil:
		return "", err
	case !done.Done:
		s.Progress = fmt.Sprintf("%d of %d slices have been verified.", done.Data.Slices, done.Slices)
		return "", nil
	}
	return done.Run + " was sealed.", nil
}

// verdictLooks gives each status of a slice its tone, its icon and its words.
var verdictLooks = map[jobs.DataStatus]verdictLook{
	jobs.DataUnchanged:    {"good", "succeeded", "unchanged"},
	jobs.DataChangedByRun: {"info", "running", "changed by a run"},
	jobs.DataAltered:      {"bad", "failed", "altered"},
	jobs.DataUncovered:    {"doubt", "warning", "not covered"},
}

type verdictLook struct{ Tone, Icon, Words string }

type verifyView struct {
	runHead
	confirmation
	seals.VerdictPage
	// Offset counts the slices that earlier pages had, and Counts sums up this one's.
	Offset int
	Counts seals.DataCheck
}

// Look says how a verdict is shown.
func (verifyView) Look(verdict jobs.Verdict) verdictLook { return verdictLooks[verdict.Status] }

// verifyPage compares the warehouse with as many of a run's slices as one call has time for.
func verifyPage(v *visit) (err error) {
	page := verifyView{Offset: v.number("offset")}
	query := api.VerdictsQuery{RunPath: api.Run(v.run()), Offset: page.Offset}
	page.VerdictPage, err = api.VerifyRun.Call(v.ctx, v.api, query)
	if err := v.linker().explain(&page.Refused, err); err != nil {
		return err
	}
	page.Counts.Add(page.Verdicts)
	if page.runHead, err = readRunHead(v, ""); err != nil {
		return err
	}
	return v.showAs(page.status(), "verify", "The data of "+page.Run, page)
}
