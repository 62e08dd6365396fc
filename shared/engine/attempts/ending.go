package attempts

import (
	"context"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// ending is how the work under one lease came out.
type ending struct {
	// status is Running if the attempt has only paused.
	status state.Status
	reason string
	// next holds the actions that reason names.
	next     []advice.Action
	result   jobs.Result
	evidence string
	// interrupted is set if the work was cut short, and did not fail by itself.
	interrupted bool
	// final is set if another attempt would find the same.
	final bool
	// unsettled is set if the work may have committed, although the attempt failed.
	unsettled bool
	// breaches are the limits of the step's monitor that it went past.
	breaches []string
	// undoneLater names the same step in each later cycle whose work the attempt has taken back.
	undoneLater []jobs.StepID
}

// uncertain tells whether only a receipt can say if the work was done.
func (end ending) uncertain() bool {
	return end.interrupted || end.unsettled || end.status == state.Stopped
}

// conclude turns what a runner reported into an ending. An audit's findings are judged on the way.
func conclude(ctx context.Context, records *state.Store, w *state.Work, report jobs.WorkReport) ending {
	end := ending{
		status: state.Succeeded, reason: report.Error, next: report.Next, result: report.Result,
		unsettled: report.Unsettled, undoneLater: report.UndoneLater,
		// The same held rows would be refused again.
		final: report.Release != nil && report.Release.Refused != "",
	}
	// A result's JSON leaves these out, so a worker's report carries them beside it.
	end.result.Findings = report.Findings
	end.result.Undone = report.Undone
	end.result.Release = report.Release
	end.result.Checkpoint = report.Checkpoint
	end.result.ResumeAt = report.ResumeAt

	switch {
	case report.Halt == jobs.HaltStopped:
		end.status = state.Stopped
	case report.Error != "":
		end.status = state.Failed
		end.interrupted = report.Halt != ""
	case report.Checkpoint != nil:
		end.status = state.Running
		return end
	case w.StandsForSkip():
		end.status = state.Skipped
		end.reason = w.Record.Latest.Decision.Account()
	case w.Definition.Audit != nil && !w.Record.Unconfirmed:
		end = judged(ctx, records, w, end.result)
	}
	end.breaches = breaches(ctx, records, w, end)
	return end
}

// halted is the ending of an attempt that was told to stop before its work began.
func halted(ctx context.Context, records *state.Store, w *state.Work, halt jobs.Halt) ending {
	return conclude(ctx, records, w, jobs.WorkReport{Error: string(halt), Halt: halt})
}

func judged(ctx context.Context, records *state.Store, w *state.Work, result jobs.Result) ending {
	judgement, err := gates.Judge(ctx, records, w, result)
	if err != nil {
		return ending{status: state.Failed, reason: err.Error(), next: advice.Of(err).Next, result: result}
	}
	return ending{
		status: judgement.Status, reason: judgement.Reason.Text, next: judgement.Reason.Next,
		result: judgement.Result, evidence: judgement.Evidence, final: judgement.Final,
	}
}
