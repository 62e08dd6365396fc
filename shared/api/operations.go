package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/jobs"
)

// operationRoutes are the two routes of an operation.
type operationRoutes struct {
	onRun  Route[RunRequest[operations.OperationRequest], operations.Operated]
	onStep Route[StepRequest[operations.OperationRequest], operations.Operated]
}

var routesByChoice = map[ledger.Choice]operationRoutes{
	ledger.ChoiceRerun:    defineOperation(ledger.ChoiceRerun, "Redo", ""),
	ledger.ChoiceStop:     defineOperation(ledger.ChoiceStop, "Stop", ""),
	ledger.ChoiceRollback: defineOperation(ledger.ChoiceRollback, "Roll back", ""),
	ledger.ChoiceDelete:   defineOperation(ledger.ChoiceDelete, "Delete", ""),
	// The engine says which of the two roles a skip needs.
	ledger.ChoiceSkip: defineOperation(ledger.ChoiceSkip, "Skip", Auditor),
}

func defineOperation(choice ledger.Choice, verb string, orRole Role) operationRoutes {
	endpoint := func(noun, path string) Endpoint {
		return Endpoint{
			Name: string(choice) + "-" + noun, Method: http.MethodPost, Path: path + "/" + string(choice),
			Role: Operator, OrRole: orRole, Summary: verb + " a " + noun,
		}
	}
	onRun := func(ctx context.Context, c call, in RunRequest[operations.OperationRequest]) (operations.Operated,
		error) {
		return c.Engine.Operations.Operate(ctx, c.caller.requester(), choice, in.run().Step(""), in.Body)
	}
	onStep := func(ctx context.Context, c call, in StepRequest[operations.OperationRequest]) (operations.Operated,
		error) {
		return c.Engine.Operations.Operate(ctx, c.caller.requester(), choice, in.step(), in.Body)
	}
	return operationRoutes{define(endpoint("run", runPath), onRun), define(endpoint("step", stepPath), onStep)}
}

// Operate calls the route that reruns, stops, skips, rolls back or deletes a step or, with no step name, a run.
func Operate(
	ctx context.Context, via Transport, choice ledger.Choice, id jobs.StepID, request operations.OperationRequest,
) (operations.Operated, error) {
	if id.Name == "" {
		return routesByChoice[choice].onRun.Call(ctx, via,
			RunRequest[operations.OperationRequest]{Run(id.RunID), request})
	}
	return routesByChoice[choice].onStep.Call(ctx, via, StepWith(id, request))
}
