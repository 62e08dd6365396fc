package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/alerts/channels"
	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
)

// observer logs each event, counts some, and announces those that need a person.
type observer struct {
	stack string
	topic string
	sns   *sns.Client
}

func (o observer) observe(ctx context.Context, event state.Event) {
	log := slog.Default()
	if event.ID.Cycle != "" {
		log = log.With("run", event.ID.RunID.String())
	}
	if event.Alert != "" {
		log = log.With("alert", event.Alert)
	}
	if event.ID.Name != "" {
		log = log.With("step", event.ID.Name, "attempt", event.Attempt)
	}
	detail := commands.Flags{}.Word(event.Detail())
	fields := []any{"status", event.Status, "detail", detail, "seconds", event.Took.Seconds()}
	if name, value := measure(event); name != "" {
		fields = append(fields, metric(o.stack, name, value)...)
	}
	log.InfoContext(ctx, string(event.Kind), fields...)
}

// announce sends an alert to the stack's topic.
func (o observer) announce(ctx context.Context, alert alerts.Alert) error {
	message := strings.TrimSpace(channels.WithCommands(alert) + "\n" + alert.Link)
	_, err := o.sns.Publish(ctx, &sns.PublishInput{
		TopicArn: &o.topic,
		Subject:  new(subject(o.stack + ": " + alert.Subject)),
		Message:  &message,
	})
	return err
}

var alertMetrics = map[spec.AlertKind]names.Metric{
	spec.AlertStalled:  names.StepsStalled,
	spec.AlertDeadline: names.DeadlinesPassed,
	spec.AlertWorker:   names.WorkersMissing,
	spec.AlertAltered:  names.SealsAltered,
}

// measure returns the metric that an event adds to, and by how much. The name is empty if the event is not counted.
func measure(event state.Event) (names.Metric, int64) {
	switch {
	case event.Kind == state.EventAlert:
		return alertMetrics[event.Alert], 1
	case event.Kind == state.EventRunEnded && event.Status == state.Failed:
		return names.RunsFailed, 1
	case event.Kind == state.EventGateWaits:
		return names.GatesOpened, 1
	case event.Kind == state.EventStepEnded && event.Status == state.Failed:
		return names.StepsFailed, 1
	case event.Kind == state.EventStepEnded && event.Rows != nil:
		return names.RowsLoaded, event.Rows.Loaded
	}
	return "", 0
}

var unprintable = regexp.MustCompile(`[^ -~]`)

// subject keeps to what every SNS protocol takes: printable ASCII, under 100 characters.
func subject(headline string) string {
	return fmt.Sprintf("%.99s", unprintable.ReplaceAllString(headline, "?"))
}

// metric returns the fields that make a log line a metric, in CloudWatch's embedded format.
func metric(stack string, name names.Metric, value int64) []any {
	type definition struct {
		Name names.Metric
		Unit string
	}
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []definition
	}
	directives := []directive{{
		Namespace:  names.MetricNamespace,
		Dimensions: [][]string{{names.MetricDimension}},
		Metrics:    []definition{{Name: name, Unit: "Count"}},
	}}
	return []any{
		slog.Group("_aws", "Timestamp", time.Now().UnixMilli(), "CloudWatchMetrics", directives),
		names.MetricDimension, stack, string(name), value,
	}
}
