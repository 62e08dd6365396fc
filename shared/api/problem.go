package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Problem is the body of every answer but 200.
type Problem struct {
	huma.ErrorModel
	Next []advice.Action `json:"next,omitempty" doc:"The actions that detail names."`
}

// The router makes its own errors, and learns their schema, through this variable.
func init() {
	huma.NewError = func(status int, detail string, causes ...error) huma.StatusError {
		return newProblem(status, detail, causes...)
	}
}

func newProblem(status int, detail string, causes ...error) *Problem {
	problem := &Problem{ErrorModel: huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}}
	for _, cause := range causes {
		if cause != nil {
			problem.Add(cause)
		}
	}
	return problem
}

var statusOf = map[refusal.Ground]int{
	refusal.Invalid:   http.StatusBadRequest,
	refusal.NotFound:  http.StatusNotFound,
	refusal.Forbidden: http.StatusForbidden,
	refusal.Conflict:  http.StatusConflict,
}

func refusalFor(ground refusal.Ground, err error) error {
	return &refusal.Error{Ground: ground, Message: err.Error(), Next: advice.Of(err).Next}
}

func invalid(err error) error { return refusalFor(refusal.Invalid, err) }

// problemOf is the answer for an error. Any but a refusal is a fault, and is logged.
func problemOf(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*refusal.Error](err); ok {
		answer := newProblem(statusOf[refusal.Ground], refusal.Message)
		answer.Next = refusal.Next
		return answer
	}
	if problems, ok := errors.AsType[decode.Problems](err); ok {
		return huma.Error400BadRequest(problems.Error())
	}
	slog.ErrorContext(ctx, "fault", "error", err)
	return huma.Error500InternalServerError(err.Error())
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, detail)) // the caller has gone
}
