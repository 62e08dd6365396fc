// Package cloud assembles the engine from the AWS adapters, for the Lambda functions.
package cloud

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	s3blobs "github.com/weir-etl/weir/shared/blobs/s3"
	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/store/dynamo"
	"github.com/weir-etl/weir/statemachines"
)

// heartbeat gives a lease of half a minute, which is how long the step of a dead function stays unclaimed.
const heartbeat = 5 * time.Second

// tickWidth is as many connections as the SDK keeps open to one service.
const tickWidth = 10

// Function is what one Lambda process keeps between invocations.
type Function struct {
	config   aws.Config
	stack    string
	machines *statemachines.Orchestrator
}

// Start builds a handler once, and serves invocations with it. It does not return.
func Start[Handler any](build func(*Function) Handler) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil)))
	settings, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		slog.Error("cannot start", "error", err)
		os.Exit(1)
	}
	stack := statemachines.Stack{
		Name: os.Getenv(names.Stack),
		Role: os.Getenv(names.MachineRole),
		Functions: statemachines.Functions{
			Task:  os.Getenv(names.TaskFunction),
			Audit: os.Getenv(names.AuditFunction),
		},
	}
	lambda.Start(build(&Function{config: settings, stack: stack.Name, machines: statemachines.New(settings, stack)}))
}

// Runner returns a runner of steps in the only folder that a function can write. It resolves no ${env:NAME}, as the
// function's variables hold its credentials.
func (f *Function) Runner() *kinds.Runner {
	return kinds.New(kinds.Options{Dir: os.TempDir(), Secret: secrets{secretsmanager.NewFromConfig(f.config)}.get})
}

// Engine returns the engine on the stack's table, bucket and machines.
func (f *Function) Engine(runner engine.Runner) *engine.Engine {
	events := observer{stack: f.stack, topic: os.Getenv(names.Topic), sns: sns.NewFromConfig(f.config)}
	options := engine.Options{
		Store:        dynamo.New(f.config, os.Getenv(names.Table)),
		Blobs:        s3blobs.New(f.config, os.Getenv(names.Bucket)),
		Orchestrator: f.machines,
		Runner:       runner,
		Owner:        os.Getenv("AWS_LAMBDA_FUNCTION_NAME") + " " + os.Getenv("AWS_LAMBDA_LOG_STREAM_NAME"),
		Heartbeat:    heartbeat,
		TickWidth:    tickWidth,
		Observe:      events.observe,
		Announce:     events.announce,
		URL:          os.Getenv(names.URL),
	}
	if key := os.Getenv(names.SigningKey); key != "" {
		options.Signer = signer{kms.NewFromConfig(f.config), key}
	}
	return engine.New(options)
}
