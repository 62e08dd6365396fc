package call

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// Render logs a call step's routine.
func Render(_ context.Context, _ steps.Site, job jobs.Job) error {
	return job.Step.Definition.(*Call).Render(job)
}

// Render logs the routine and its arguments. Those are sent as parameters, so there is no SQL to show.
func (call *Call) Render(job jobs.Job) error {
	name, err := job.Macros.Name(call.Routine())
	if err != nil {
		return err
	}
	arguments := make([]string, len(call.Args))
	for i, argument := range call.Args {
		arguments[i] = "null"
		if argument == nil {
			continue
		}
		text, err := job.Macros.Text(string(*argument))
		if err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
		arguments[i] = strconv.Quote(text)
	}
	fmt.Fprintf(job.Log, "-- calls %s(%s)\n", name, strings.Join(arguments, ", "))
	return nil
}
