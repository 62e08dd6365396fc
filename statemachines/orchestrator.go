package statemachines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Stack describes the stack whose machines these are. Only Plan and Publish need it.
type Stack struct {
	Name string
	// Role is the ARN of the role that machines assume.
	Role      string
	Functions Functions
}

// Orchestrator implements engine.Orchestrator. What the engine calls a machine is the ARN of a version.
type Orchestrator struct {
	client *sfn.Client
	stack  Stack
}

// New returns an orchestrator that uses Step Functions in the account and region of config.
func New(config aws.Config, stack Stack) *Orchestrator {
	client := sfn.NewFromConfig(config, func(options *sfn.Options) { options.Retryer = newRetryer() })
	return &Orchestrator{client: client, stack: stack}
}

// newRetryer waits out throttling. Past a burst of a few hundred, a tick may describe only ten executions a second.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = 8
		options.MaxBackoff = 2 * time.Second
		options.RateLimiter = ratelimit.None
	})
}

// Plan implements engine.Orchestrator.
func (o *Orchestrator) Plan(project *spec.Project, group string) (string, error) {
	return Compile(project, group, o.stack.Functions)
}

// Publish implements engine.Orchestrator.
func (o *Orchestrator) Publish(ctx context.Context, group, definition string) (string, error) {
	// A machine's ARN has the same partition, region and account as a function's.
	machine, err := arn.Parse(o.stack.Functions.Task)
	if err != nil {
		return "", err
	}
	name := machineName(o.stack.Name, group)
	machine.Service = "states"
	machine.Resource = "stateMachine:" + name
	updated, err := o.client.UpdateStateMachine(ctx, &sfn.UpdateStateMachineInput{
		StateMachineArn: new(machine.String()), Definition: &definition, RoleArn: &o.stack.Role, Publish: true,
	})
	if err == nil {
		return aws.ToString(updated.StateMachineVersionArn), nil
	}
	if !is[*types.StateMachineDoesNotExist](err) {
		return "", fmt.Errorf("updating the state machine %s: %w", name, err)
	}
	created, err := o.client.CreateStateMachine(ctx, &sfn.CreateStateMachineInput{
		Name:       &name,
		Type:       types.StateMachineTypeStandard,
		Definition: &definition,
		RoleArn:    &o.stack.Role,
		Publish:    true,
	})
	if err != nil {
		return "", fmt.Errorf("creating the state machine %s: %w", name, err)
	}
	return aws.ToString(created.StateMachineVersionArn), nil
}

// Retire implements engine.Orchestrator. Executions that run on the version go on.
func (o *Orchestrator) Retire(ctx context.Context, machine string) error {
	version := &sfn.DeleteStateMachineVersionInput{StateMachineVersionArn: &machine}
	_, err := o.client.DeleteStateMachineVersion(ctx, version)
	return err
}

// Start implements engine.Orchestrator. The execution's name is what makes it idempotent.
func (o *Orchestrator) Start(ctx context.Context, pass jobs.Pass, machine string) error {
	input, err := json.Marshal(passInput{
		Format: inputFormat, Group: pass.Group, Cycle: pass.Cycle, Number: pass.Number,
	})
	if err != nil {
		return err
	}
	_, err = o.client.StartExecution(ctx, &sfn.StartExecutionInput{
		StateMachineArn: &machine,
		Name:            new(executionName(pass)),
		Input:           new(string(input)),
	})
	if is[*types.ExecutionAlreadyExists](err) {
		return nil
	}
	return err
}

// Running implements engine.Orchestrator.
func (o *Orchestrator) Running(ctx context.Context, pass jobs.Pass, machine string) (bool, error) {
	execution, err := o.client.DescribeExecution(ctx, &sfn.DescribeExecutionInput{
		ExecutionArn: new(executionARN(pass, machine).String()),
	})
	if is[*types.ExecutionDoesNotExist](err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return execution.Status == types.ExecutionStatusRunning, nil
}

// consoleHosts gives the address of the AWS console in each partition.
var consoleHosts = map[string]string{
	"aws":        "console.aws.amazon.com",
	"aws-cn":     "console.amazonaws.cn",
	"aws-us-gov": "console.amazonaws-us-gov.com",
}

// Link implements engine.Orchestrator.
func (o *Orchestrator) Link(pass jobs.Pass, machine string) string {
	execution := executionARN(pass, machine)
	host := consoleHosts[execution.Partition]
	if host == "" {
		return ""
	}
	return fmt.Sprintf("https://%s/states/home?region=%s#/v2/executions/details/%s", host, execution.Region, execution)
}

// executionARN derives the ARN of a pass's execution from that of its machine's version, whose resource is
// stateMachine:NAME:NUMBER.
func executionARN(pass jobs.Pass, machine string) arn.ARN {
	execution, _ := arn.Parse(machine)
	name, _, _ := strings.Cut(strings.TrimPrefix(execution.Resource, "stateMachine:"), ":")
	execution.Resource = "execution:" + name + ":" + executionName(pass)
	return execution
}

// is tells whether an error is, or wraps, one of the type E.
func is[E error](err error) bool {
	_, matches := errors.AsType[E](err)
	return matches
}
