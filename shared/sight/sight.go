// Package sight keeps values of the data from those who may not see them.
//
// A viewer sees what Weir has counted or computed, and no row, log or error. No one sees a value of a column that an
// audit hides. The API gives each call that reads a Sight, and the engine applies it to every record as that is read.
// So whatever is derived from the records, such as a run's reason, a search or a page, needs no rule of its own.
//
// Steps use the same rules, so that a hidden value is not stored in the first place.
package sight

import (
	"context"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Sight is what a caller may see. The zero value sees everything.
type Sight struct {
	// ResultsOnly is set for a viewer.
	ResultsOnly bool

	project *spec.Project
	hidden  Hidden
}

// Into returns the sight of someone who sees all of a project's data but its hidden columns.
func Into(project *spec.Project) Sight {
	return Sight{project: project, hidden: HiddenIn(project).withDerived(project)}
}

// Hidden gives the columns whose values no message may quote.
func (s Sight) Hidden() Hidden { return s.hidden }

// HiddenFrom gives those that are hidden in the databases that a step uses.
func (s Sight) HiddenFrom(step *spec.Step) Hidden { return HiddenFrom(s.project, step) }

// Roles ends each sentence that says what has been kept from a viewer.
const Roles = "the role operator or auditor"

const errorWithheld = "its error may quote data, so reading it needs " + Roles

type contextKey struct{}

// With has all that is read under the context limited to a sight. Such records must not be stored again.
func With(ctx context.Context, s Sight) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// Of returns the sight of a call.
func Of(ctx context.Context) Sight {
	s, _ := ctx.Value(contextKey{}).(Sight)
	return s
}

// Limited tells whether anything is kept from the caller.
func (s Sight) Limited() bool { return s.ResultsOnly || len(s.hidden) > 0 }

var (
	// ownReason matches the failures that the engine or a check has worded. Any other is a step's error.
	ownReason = regexp.MustCompile(`^(check .+ (failed|could not run): |(approved|passed), but |` +
		`(rejected|sent back) by |the gate expired|interrupted: |stopped: |timed out after )`)
	// errorFollows matches the words with which those bring in an error.
	errorFollows = regexp.MustCompile(` could not (run|be published|be read again): `)
	// serverCode matches what a database's message is known by.
	serverCode = regexp.MustCompile(`\(SQLSTATE (\w{5})\)|\(error (\d{3,6})(?:, [^)]*)?\)|ORA-(\d{5}):.*`)
)

// Failure gives what may be seen of the reason why an attempt failed.
func (s Sight) Failure(reason string) string {
	if s.ResultsOnly && reason != "" && !ownReason.MatchString(reason) {
		return errorWithheld
	}
	return s.Remark(reason)
}

// RunFailure is Failure for a run's reason, which names the failed steps first.
func (s Sight) RunFailure(reason string) string {
	if steps, cause, found := strings.Cut(reason, " failed: "); found {
		return steps + " failed: " + s.Failure(cause)
	}
	return reason
}

// Remark gives what may be seen of a text in Weir's own words that may end with an error, such as a warning.
func (s Sight) Remark(text string) string {
	if !s.ResultsOnly {
		return s.hidden.Text(text)
	}
	if at := errorFollows.FindStringIndex(text); at != nil {
		text = text[:at[1]] + errorWithheld
	}
	if serverCode.MatchString(text) {
		return "the database objected; " + errorWithheld
	}
	return s.hidden.Text(text)
}

// Remarks applies Remark to each text, in place.
func (s Sight) Remarks(texts []string) {
	for i, text := range texts {
		texts[i] = s.Remark(text)
	}
}

// Errors limits the messages of the checks that could not run, in place. Any other check's message is a result.
func (s Sight) Errors(checks []jobs.CheckResult) {
	for i, check := range checks {
		switch {
		case check.Status != jobs.CheckErred:
		case s.ResultsOnly:
			checks[i].Message = errorWithheld
		default:
			checks[i].Message = s.hidden.Text(check.Message)
		}
	}
}
