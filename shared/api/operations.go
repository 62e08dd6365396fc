package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

// operationRoutes are the two routes of an operation.
type operationRoutes struct {
	onRun  Route[RunRequest[engine.OperationRequest], engine.Operated]
	onStep Route[StepRequest[engine.OperationRequest], engine.Operated]
}

var operations = map[engine.Choice]operationRoutes{
	engine.ChoiceRerun:    defineOperation(engine.ChoiceRerun, "Redo", ""),
	engine.ChoiceStop:     defineOperation(engine.ChoiceStop, "Stop", ""),
	engine.ChoiceRollback: defineOperation(engine.ChoiceRollback, "Roll back", ""),
	engine.ChoiceDelete:   defineOperation(engine.ChoiceDelete, "Delete", ""),
	// The engine says which of the two roles a skip needs.
	engine.ChoiceSkip: defineOperation(engine.ChoiceSkip, "Skip", Auditor),
}

func defineOperation(choice engine.Choice, verb string, orRole Role) operationRoutes {
	endpoint := func(noun, path string) Endpoint {
		return Endpoint{
			Name: string(choice) + "-" + noun, Method: http.MethodPost, Path: path + "/" + string(choice),
			Role: Operator, OrRole: orRole, Summary: verb + " a " + noun,
		}
	}
	onRun := func(ctx context.Context, c call, in RunRequest[engine.OperationRequest]) (engine.Operated, error) {
		return c.Engine.Operate(ctx, c.caller.requester(), choice, in.run().Step(""), in.Body)
	}
	onStep := func(ctx context.Context, c call, in StepRequest[engine.OperationRequest]) (engine.Operated, error) {
		return c.Engine.Operate(ctx, c.caller.requester(), choice, in.step(), in.Body)
	}
	return operationRoutes{define(endpoint("run", runPath), onRun), define(endpoint("step", stepPath), onStep)}
}

// Operate calls the route that reruns, stops, skips, rolls back or deletes a step or, with no step name, a run.
func Operate(
	ctx context.Context, via Transport, choice engine.Choice, id jobs.StepID, request engine.OperationRequest,
) (engine.Operated, error) {
	if id.Name == "" {
		return operations[choice].onRun.Call(ctx, via, RunRequest[engine.OperationRequest]{Run(id.RunID), request})
	}
	return operations[choice].onStep.Call(ctx, via, StepWith(id, request))
}
