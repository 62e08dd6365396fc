package attempts

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// execute does the work of a claimed attempt in this process.
func (e *Executor) execute(ctx context.Context, w *state.Work) ending {
	calm := context.WithoutCancel(ctx)
	switch attempt := w.Record.Latest; {
	case haltOf(w) != "":
		return conclude(calm, e.records, w, jobs.WorkReport{Error: string(haltOf(w)), Halt: haltOf(w)})
	case w.Graph.Publishes(w.ID.Name) && (w.StandsForSkip() || w.Record.Unconfirmed):
	case w.StandsForSkip():
		return ending{status: state.Skipped, reason: attempt.Decision.Account()}
	case !attempt.Rollback && state.PassedBy(w.Version, w.Run, w.Definition):
		return ending{status: state.Skipped, reason: "none of the files that arrived is for this step"}
	case *w.Definition.Enabled || attempt.Rollback:
	case w.Guard == nil:
		return ending{status: state.Skipped, reason: "disabled"}
	default:
		// A guarded audit that is disabled or removed has no checks to run, but it still needs an approval.
		return conclude(calm, e.records, w, jobs.WorkReport{Findings: &jobs.Findings{}})
	}
	assignment, err := assignments.For(ctx, e.records, w)
	if err != nil {
		return ending{status: state.Failed, reason: err.Error(), interrupted: true}
	}
	output := logs.NewOutput(calm, e.records.Blobs, w.ID, assignment.Attempt)
	report := jobs.Supervise(ctx, e.runner, assignment, jobs.Contact{
		Log: output, Reject: output.Reject, Close: output.Close, Interval: e.process.Heartbeat,
		Beat: func(pulse jobs.Pulse) jobs.Halt {
			// A beat that fails is made up by the next. If none succeeds, the lease expires and the attempt is superseded.
			halt, _ := e.beat(calm, w.ID, assignment.Lease, pulse)
			return halt
		},
	})
	return conclude(calm, e.records, w, report)
}

// conclude judges what a runner reported.
func conclude(ctx context.Context, records *state.Store, w *state.Work, report jobs.WorkReport) ending {
	end := ending{status: state.Succeeded, reason: report.Error, result: report.Result, unsettled: report.Unsettled, undoneLater: report.UndoneLater}
	end.result.Findings, end.result.Undone, end.result.Release = report.Findings, report.Undone, report.Release
	end.next = report.Next
	// The same held rows would be refused again.
	end.final = report.Release != nil && report.Release.Refused != ""
	switch {
	case report.Halt == jobs.HaltStopped:
		end.status = state.Stopped
	case report.Error != "":
		end.status, end.interrupted = state.Failed, report.Halt != ""
	case report.Checkpoint != nil:
		end.status, end.result.Checkpoint, end.result.ResumeAt = state.Running, report.Checkpoint, report.ResumeAt
		return end
	case w.StandsForSkip():
		end.status, end.reason = state.Skipped, w.Record.Latest.Decision.Account()
	case w.Definition.Audit != nil && !w.Record.Unconfirmed:
		end = judged(ctx, records, w, end.result)
	}
	end.breaches = breaches(ctx, records, w, end)
	return end
}

func judged(ctx context.Context, records *state.Store, w *state.Work, result jobs.Result) ending {
	judgement, err := gates.Judge(ctx, records, w, result)
	if err != nil {
		return ending{status: state.Failed, reason: err.Error(), result: result}
	}
	return ending{
		status: judgement.Status, reason: judgement.Reason.Text, next: judgement.Reason.Next,
		result: judgement.Result, evidence: judgement.Evidence, final: judgement.Final,
	}
}
