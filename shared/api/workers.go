package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
)

const workerPath = "/api/workers/{host}/{id}"

// WorkerPath holds the parameters of workerPath.
type WorkerPath struct {
	Host string `path:"host" maxLength:"200" pattern:"^[^/]+$"`
	ID   string `path:"id" maxLength:"300" pattern:"^[^/]+$"`
}

func (p WorkerPath) worker(actor ledger.Actor) workers.Worker {
	return workers.Worker{Host: p.Host, ID: p.ID, Name: actor.Name}
}

// Receipt answers a worker's dispatch.
type Receipt struct {
	Halt jobs.Halt `json:"halt,omitempty"`
}

var ListWorkers = define(Endpoint{
	Name: "list-workers", Method: http.MethodGet, Path: "/api/workers", Role: Viewer,
	Summary: "The workers, and when each was last heard from",
}, func(ctx context.Context, c call, _ None) ([]workers.Worker, error) {
	return c.Engine.Queries.Workers(ctx)
})

// WorkQuery is a worker's question for work.
type WorkQuery struct {
	WorkerPath
	Room bool `query:"room"`
}

// TakeWork and Dispatch have raw bodies. Only a worker uses them, so those stay out of the OpenAPI document.
var TakeWork = define(Endpoint{
	Name: "take-work", Method: http.MethodPost, Path: workerPath + "/take", Role: Worker,
	Summary: "Claim a step, if one is ready",
}, func(ctx context.Context, c call, in WorkQuery) (json.RawMessage, error) {
	assignment, err := c.Engine.Workers.TakeWork(ctx, in.worker(c.caller.Actor), in.Room)
	if err != nil {
		return nil, err
	}
	return json.Marshal(assignment)
})

// DispatchRequest carries a worker's heartbeat, output or result, as JSON.
type DispatchRequest struct {
	WorkerPath
	RawBody []byte
}

var Dispatch = define(Endpoint{
	Name: "dispatch", Method: http.MethodPost, Path: workerPath + "/dispatch", Role: Worker,
	Summary: "Send a step's heartbeat, output or result", MaxBytes: 128 << 20,
}, func(ctx context.Context, c call, in DispatchRequest) (Receipt, error) {
	var dispatch attempts.Dispatch
	if err := json.Unmarshal(in.RawBody, &dispatch); err != nil {
		return Receipt{}, invalid(err)
	}
	halt, err := c.Engine.Workers.Receive(ctx, in.worker(c.caller.Actor), dispatch)
	return Receipt{Halt: halt}, err
})

var SignOff = define(Endpoint{
	Name: "sign-off", Method: http.MethodDelete, Path: workerPath, Role: Worker,
	Summary: "Leave without being missed",
}, func(ctx context.Context, c call, in WorkerPath) (None, error) {
	return None{}, c.Engine.Workers.SignOff(ctx, in.worker(c.caller.Actor))
})

// AskForWork calls TakeWork. It returns nil if no step is ready.
func AskForWork(ctx context.Context, via Transport, in WorkQuery) (assignment *jobs.Assignment, err error) {
	encoded, err := TakeWork.Call(ctx, via, in)
	if err == nil {
		err = json.Unmarshal(encoded, &assignment)
	}
	return assignment, err
}

// SendDispatch calls Dispatch. The halt is empty while the step may go on.
func SendDispatch(ctx context.Context, via Transport, from WorkerPath, dispatch attempts.Dispatch) (jobs.Halt, error) {
	encoded, err := json.Marshal(dispatch)
	if err != nil {
		return "", err
	}
	receipt, err := Dispatch.Call(ctx, via, DispatchRequest{from, encoded})
	return receipt.Halt, err
}
