package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

const workerPath = "/api/workers/{host}/{id}"

// WorkerPath holds the parameters of workerPath.
type WorkerPath struct {
	Host string `path:"host" maxLength:"200" pattern:"^[^/]+$"`
	ID   string `path:"id" maxLength:"300" pattern:"^[^/]+$"`
}

func (p WorkerPath) worker(actor engine.Actor) engine.Worker {
	return engine.Worker{Host: p.Host, ID: p.ID, Name: actor.Name}
}

// Receipt answers a worker's dispatch.
type Receipt struct {
	Halt jobs.Halt `json:"halt,omitempty"`
}

// Only weir worker uses these calls, so their bodies are left out of the OpenAPI document.
func (s *server) routeWorkers() {
	route(s, call{name: "list-workers", method: http.MethodGet, path: "/api/workers", summary: "The workers, and when each was last heard from", role: Viewer},
		func(ctx context.Context, _ engine.Actor, _ *struct{}) ([]engine.Worker, error) {
			return s.Engine.Workers(ctx)
		})
	type asking struct {
		WorkerPath
		Room bool `query:"room"`
	}
	route(s, call{name: "take-work", method: http.MethodPost, path: workerPath + "/take", summary: "Claim a step, if one is ready", role: Worker},
		func(ctx context.Context, actor engine.Actor, in *asking) (json.RawMessage, error) {
			assignment, err := s.Engine.TakeWork(ctx, in.worker(actor), in.Room)
			if err != nil {
				return nil, err
			}
			return json.Marshal(assignment)
		})
	type dispatching struct {
		WorkerPath
		RawBody []byte
	}
	route(s, call{name: "dispatch", method: http.MethodPost, path: workerPath + "/dispatch", summary: "Send a step's heartbeat, output or result", role: Worker, maxBytes: 128 << 20},
		func(ctx context.Context, actor engine.Actor, in *dispatching) (Receipt, error) {
			var dispatch engine.Dispatch
			if err := json.Unmarshal(in.RawBody, &dispatch); err != nil {
				return Receipt{}, invalid(err)
			}
			halt, err := s.Engine.Receive(ctx, in.worker(actor), dispatch)
			return Receipt{Halt: halt}, err
		})
	route(s, call{name: "sign-off", method: http.MethodDelete, path: workerPath, summary: "Leave without being missed", role: Worker},
		func(ctx context.Context, actor engine.Actor, in *WorkerPath) (struct{}, error) {
			return struct{}{}, s.Engine.SignOff(ctx, in.worker(actor))
		})
}
