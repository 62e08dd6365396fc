package statemachines

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/jobs"
)

// inputFormat is the version of what executions and machines send. They outlive an upgrade of the functions.
const inputFormat = 1

// passInput is an execution's input. It holds only names.
type passInput struct {
	Format int    `json:"format"`
	Group  string `json:"group"`
	Cycle  string `json:"cycle"`
	Number int    `json:"pass"`
}

// errand is what a state asks for, if not a step.
type errand string

const (
	// endPass asks for the end of the pass to be recorded.
	endPass errand = "end"
	// handOver asks for a new pass, when this one has used up its retries.
	handOver errand = "hand_over"
)

// Request is what a Task state sends its function.
type Request struct {
	Errand errand    `json:"errand"`
	Pass   passInput `json:"pass"`
	Step   string    `json:"step"`
	Token  string    `json:"token"`
}

// Serve puts a state's request to the engine, and gives the state the answer. An error makes the state ask again.
func (o *Orchestrator) Serve(ctx context.Context, e *engine.Engine, request Request) error {
	answer, err := askEngine(ctx, e, request)
	if err != nil {
		return err
	}
	return o.reply(ctx, request.Token, answer)
}

func askEngine(ctx context.Context, e *engine.Engine, request Request) (passes.Answer, error) {
	input := request.Pass
	if input.Format != inputFormat {
		return passes.Answer{}, fmt.Errorf(
			"the execution's input has format %d, and this release of Weir reads format %d; start runs with weir run",
			input.Format, inputFormat)
	}
	pass := jobs.Pass{RunID: jobs.RunID{Group: input.Group, Cycle: input.Cycle}, Number: input.Number}
	ask := passes.Ask{Pass: pass, Step: request.Step, Token: request.Token}
	switch request.Errand {
	case endPass:
		return finish(ctx, e, ask)
	case handOver:
		return passes.Answer{Outcome: passes.OutcomeDone}, e.Passes.HandOver(ctx, pass)
	}
	return e.Passes.Advance(ctx, ask)
}

// undoWindow is how long one invocation goes on beginning the steps of a rollback. Each then has nearly the whole of
// the function's time.
const undoWindow = 20 * time.Second

// finish asks for the end of a pass. While the steps of a rollback are quick, it asks again by itself, since a retry
// for each would soon use up the state's share of the history.
func finish(ctx context.Context, e *engine.Engine, ask passes.Ask) (passes.Answer, error) {
	began := time.Now()
	for {
		answer, err := e.Passes.EndPass(ctx, ask)
		if err != nil || answer.Outcome != passes.OutcomeAgain || time.Since(began) > undoWindow {
			return answer, err
		}
	}
}

// errorNames gives the error with which each outcome fails a token. A machine's retriers and catchers match these.
var errorNames = map[passes.Outcome]string{
	passes.OutcomeFailed:     errorFailed,
	passes.OutcomeBlocked:    errorBlocked,
	passes.OutcomeAgain:      errorAgain,
	passes.OutcomeSuperseded: errorSuperseded,
}

// maxCause keeps a cause, in characters, well within the service's 32,768.
const maxCause = 4000

// reply gives the engine's answer to the state that asked. A parked token gets none.
func (o *Orchestrator) reply(ctx context.Context, token string, answer passes.Answer) (err error) {
	switch answer.Outcome {
	case passes.OutcomeParked:
		return nil
	case passes.OutcomeDone:
		_, err = o.client.SendTaskSuccess(ctx, &sfn.SendTaskSuccessInput{TaskToken: &token, Output: new("{}")})
	default:
		_, err = o.client.SendTaskFailure(ctx, &sfn.SendTaskFailureInput{
			TaskToken: &token,
			Error:     new(errorNames[answer.Outcome]),
			Cause:     new(fmt.Sprintf("%.*s", maxCause, answer.Reason)),
		})
	}
	// The token was answered already, or its execution has ended. Either way nobody waits on it.
	if is[*types.TaskTimedOut](err) || is[*types.InvalidToken](err) || is[*types.TaskDoesNotExist](err) {
		return nil
	}
	return err
}

// Wake implements engine.Orchestrator.
func (o *Orchestrator) Wake(ctx context.Context, token string) error {
	again := passes.Answer{Outcome: passes.OutcomeAgain, Reason: "What the step waited for has changed."}
	return o.reply(ctx, token, again)
}
