package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/advice"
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
