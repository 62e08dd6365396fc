// Package notify is the step that sends a message or a query's result.
package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/alerts/channels"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

// Run does a notify step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (result jobs.Result, err error) {
	if job.Rollback {
		return result, nil
	}
	definition := job.Step.Definition.(*Notify)
	alert, err := compose(job)
	if err != nil {
		return result, err
	}
	what := "the message"
	if definition.Query != "" {
		result.Source = definition.Connection
		found, err := query(ctx, site, job)
		if err != nil {
			return result, fmt.Errorf("query: %w", err)
		}
		if found.count == 0 && definition.SkipEmpty {
			result.Summary = "the query found no rows, so nothing was sent"
			return result, nil
		}
		what = found.extent()
		alert.Text = strings.TrimSpace(cmp.Or(alert.Text, alert.Subject) + "\n\n" + found.String())
	}
	to := definition.Channels(job.Project.Alerts)
	if len(to) == 0 {
		result.Warnings = []string{"this environment has no channel for messages, so nothing was sent"}
		return result, nil
	}
	var faults []error
	for i, channel := range to {
		if err := (channels.Sender{Resolve: site.Resolve}).Send(ctx, channel, alert); err != nil {
			faults = append(faults, fmt.Errorf("cannot send to channel %d of %d: %w", i+1, len(to), err))
			continue
		}
		fmt.Fprintf(job.Log, "Sent %s by %s.\n", what, channel.Kind())
		if !slices.Contains(strings.Split(result.Target, ", "), channel.Kind()) {
			result.Target = strings.TrimPrefix(result.Target+", "+channel.Kind(), ", ")
		}
	}
	result.Summary = fmt.Sprintf("sent %s to %s", what, steps.Count(int64(len(to)-len(faults)), "channel"))
	return result, errors.Join(faults...)
}

// compose gives every attempt at one piece of work the same ID, so that a receiver can drop repeats.
func compose(job jobs.Job) (alerts.Alert, error) {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", job.State, job.ID, job.FirstAttempt))
	subject, subjectErr := job.Macros.Text(cmp.Or(job.Step.Definition.(*Notify).Subject,
		job.Project.Name+": {{run}}/{{step}}"))
	text, textErr := job.Macros.Text(job.Step.Definition.(*Notify).Message)
	return alerts.Alert{
		ID: fmt.Sprintf("%x", id[:16]), Kind: spec.AlertNotify, Project: job.Project.Name, Run: job.ID.RunID.String(),
		Step: job.ID.Name,
		At:   time.Now().UTC(), Subject: subject, Text: text,
	}, errors.Join(subjectErr, textErr)
}
