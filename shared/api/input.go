package api

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
)

// The addresses that several routes begin with.
const (
	groupPath = "/api/groups/{group}"
	runPath   = "/api/runs/{group}/{cycle}"
	stepPath  = runPath + "/steps/{step}"
)

// None is the input or the answer of a route that has none.
type None = struct{}

// GroupPath names a group.
type GroupPath struct {
	Group string `path:"group" maxLength:"200" pattern:"^[^/]+$"`
}

// Group is the input that names a group.
func Group(name string) GroupPath { return GroupPath{name} }

// RunPath names a run.
type RunPath struct {
	Group string `path:"group" maxLength:"200" pattern:"^[^/]+$"`
	Cycle string `path:"cycle" maxLength:"200" pattern:"^[^/]+$"`
}

// Run is the input that names a run.
func Run(id jobs.RunID) RunPath { return RunPath{id.Group, id.Cycle} }

func (p RunPath) run() jobs.RunID { return jobs.RunID{Group: p.Group, Cycle: p.Cycle} }

// StepPath names a step.
type StepPath struct {
	RunPath
	Step string `path:"step" maxLength:"200"`
}

// Step is the input that names a step.
func Step(id jobs.StepID) StepPath { return StepPath{Run(id.RunID), id.Name} }

func (p StepPath) step() jobs.StepID { return p.run().Step(p.Step) }

// AttemptPath names one attempt of a step.
type AttemptPath struct {
	StepPath
	Attempt int `query:"attempt" minimum:"0" doc:"Default: the latest."`
}

// Attempt is the input that names an attempt. Number zero is the latest.
func Attempt(id jobs.StepID, number int) AttemptPath { return AttemptPath{Step(id), number} }

// Request is an input that is only a body.
type Request[T any] struct{ Body T }

// With makes a Request.
func With[T any](body T) Request[T] { return Request[T]{body} }

// GroupRequest is a body that is sent to a group.
type GroupRequest[T any] struct {
	GroupPath
	Body T
}

// GroupWith makes a GroupRequest.
func GroupWith[T any](name string, body T) GroupRequest[T] { return GroupRequest[T]{Group(name), body} }

// RunRequest is a body that is sent to a run.
type RunRequest[T any] struct {
	RunPath
	Body T
}

// StepRequest is a body that is sent to a step.
type StepRequest[T any] struct {
	StepPath
	Body T
}

// StepWith makes a StepRequest.
func StepWith[T any](id jobs.StepID, body T) StepRequest[T] { return StepRequest[T]{Step(id), body} }

// encodeRequest writes an input by the same tags that the router reads it by. An empty text or time is left out of
// the query. A number is always sent, since zero need not be its default.
func encodeRequest(path string, in any) (address string, body []byte, err error) {
	input := reflect.ValueOf(in)
	query := url.Values{}
	for _, field := range reflect.VisibleFields(input.Type()) {
		value := input.FieldByIndex(field.Index)
		inPath, inQuery := field.Tag.Get("path"), field.Tag.Get("query")
		switch {
		case inPath != "":
			path = strings.Replace(path, "{"+inPath+"}", url.PathEscape(value.String()), 1)
		case inQuery != "" && parameterText(value.Interface()) != "":
			query.Set(inQuery, parameterText(value.Interface()))
		case field.Name == "RawBody":
			body = value.Bytes()
		case field.Name == "Body":
			if body, err = json.Marshal(value.Interface()); err != nil {
				return "", nil, err
			}
		}
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return path, body, nil
}

func parameterText(value any) string {
	at, isTime := value.(time.Time)
	switch {
	case !isTime:
		return fmt.Sprint(value)
	case at.IsZero():
		return ""
	}
	return at.Format(time.RFC3339Nano)
}
