package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"github.com/weir-etl/weir/shared/cloud/names"
)

func (s *stack) addTopic() {
	s.topic = awssns.NewTopic(s.Stack, new("Alerts"), &awssns.TopicProps{EnforceSSL: new(true)})
	// The policy that enforces TLS replaces the default one, through which alarms would publish.
	s.topic.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(new("cloudwatch.amazonaws.com"), nil)},
		Actions:    jsii.Strings("sns:Publish"),
		Resources:  jsii.Strings(*s.topic.TopicArn()),
		Conditions: &map[string]any{"StringEquals": map[string]*string{"aws:SourceAccount": s.Account()}},
	}))
	if s.settings.alarmEmail != "" {
		awssns.NewSubscription(s.Stack, new("AlarmEmail"), &awssns.SubscriptionProps{
			Topic: s.topic, Protocol: awssns.SubscriptionProtocol_EMAIL, Endpoint: &s.settings.alarmEmail,
		})
	}
	s.output("Topic", s.topic.TopicArn(), "Every alarm and alert is announced here.")
}

func (s *stack) addMonitoring() {
	alarms := []interfacesawscloudwatch.IAlarmRef{
		s.alarmOnAny("RunFailed", s.metric(names.RunsFailed), "A run failed. weir status shows which."),
		s.alarmOnAny("StepStalled", s.metric(names.StepsStalled),
			"A step has shown no progress within its stall_after. weir status shows which."),
		s.alarmOnAny("DeadlinePassed", s.metric(names.DeadlinesPassed),
			"A run has passed its deadline. weir status shows which."),
		s.alarmOnAny("WorkerMissing", s.metric(names.WorkersMissing),
			"A worker has fallen silent, or a step waits for a host that has none. See weir workers."),
		s.alarmOnAny("SealAltered", s.metric(names.SealsAltered),
			"Sealed data is no longer as it was sealed. The alert names the run, and weir status shows the rows."),
		s.alarm("TickStopped", s.metric(names.Ticks), &awscloudwatch.CreateAlarmOptions{
			AlarmDescription: new(
				"No tick has ended for ten minutes, so schedules do not fire. Read the instantiate function's log."),
			ComparisonOperator: awscloudwatch.ComparisonOperator_LESS_THAN_THRESHOLD,
			Threshold:          new(1.0), EvaluationPeriods: new(2.0),
			TreatMissingData: awscloudwatch.TreatMissingData_BREACHING,
		}),
		s.alarmOnAny("DeadLettersHeld", s.deadLetters.MetricApproximateNumberOfMessagesVisible(nil),
			"A tick was not delivered, or kept failing. Read the message in the dead-letter queue, then delete it."),
		s.alarmOnAny("ApiFaults", s.gateway.MetricServerError(nil),
			"The API answered with a server error. Read the api function's log."),
	}
	var failures, durations []awscloudwatch.IMetric
	for _, name := range functionNames {
		function := s.functions[name]
		alarms = append(alarms,
			s.alarmOnAny(title(name)+"Errors", function.MetricErrors(nil),
				"The "+name+" function erred or timed out. Read its log."),
			s.alarmOnAny(title(name)+"Throttles", function.MetricThrottles(nil),
				"The "+name+" function is short of concurrency."))
		failures = append(failures, function.MetricErrors(&awscloudwatch.MetricOptions{Label: &name}))
		durations = append(durations, function.MetricDuration(&awscloudwatch.MetricOptions{
			Label: &name, Statistic: new("Maximum"),
		}))
	}
	awscloudwatch.NewDashboard(s.Stack, new("Dashboard"), &awscloudwatch.DashboardProps{
		// Dashboards' names are shared by all regions.
		DashboardName: new(s.settings.stack + "-" + *s.Region()),
		Widgets: &[]*[]awscloudwatch.IWidget{
			{
				awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{
					Title: new("Alarms"), Alarms: &alarms, Width: new(24.0),
				}),
			},
			{
				graph("Failures and gates", s.metric(names.RunsFailed),
					s.metric(names.StepsFailed), s.metric(names.GatesOpened)),
				graph("Rows loaded", s.metric(names.RowsLoaded)),
				graph("Ticks and delays", s.metric(names.Ticks), s.metric(names.StepsStalled),
					s.metric(names.DeadlinesPassed), s.metric(names.WorkersMissing)),
			},
			{
				graph("Function errors", failures...),
				graph("Longest invocation", durations...),
				graph("API", s.gateway.MetricCount(&awscloudwatch.MetricOptions{Statistic: new("Sum")}),
					s.gateway.MetricClientError(nil), s.gateway.MetricServerError(nil)),
			},
		},
	})
}

func (s *stack) metric(name names.Metric) awscloudwatch.Metric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: new(names.MetricNamespace), MetricName: new(string(name)),
		DimensionsMap: &map[string]*string{names.MetricDimension: &s.settings.stack},
		Statistic:     new("Sum"), Period: awscdk.Duration_Minutes(new(5.0)),
	})
}

func (s *stack) alarmOnAny(id string, metric awscloudwatch.Metric, description string) awscloudwatch.Alarm {
	return s.alarm(id, metric, &awscloudwatch.CreateAlarmOptions{
		AlarmDescription:   &description,
		ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_THRESHOLD,
		Threshold:          new(0.0), EvaluationPeriods: new(1.0),
		TreatMissingData: awscloudwatch.TreatMissingData_NOT_BREACHING,
	})
}

func (s *stack) alarm(
	id string, metric awscloudwatch.Metric, options *awscloudwatch.CreateAlarmOptions,
) awscloudwatch.Alarm {
	options.AlarmName = new(s.settings.stack + " " + id)
	alarm := metric.CreateAlarm(s.Stack, &id, options)
	alarm.AddAlarmAction(awscloudwatchactions.NewSnsAction(s.topic))
	return alarm
}

func graph(title string, metrics ...awscloudwatch.IMetric) awscloudwatch.IWidget {
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &metrics, Width: new(8.0)})
}
