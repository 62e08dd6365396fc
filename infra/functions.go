package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/weir-etl/weir/shared/cloud/names"
)

// The functions, named as their folders.
const (
	instantiate = "instantiate"
	task        = "task"
	audit       = "audit"
	api         = "api"
)

var functionNames = []string{instantiate, task, audit, api}

// deployedName is fixed, because the machines that weir apply has published go on calling it after any upgrade.
func (s *stack) deployedName(function string) string { return s.settings.stack + "-" + function }

func (s *stack) functionARN(function string) string {
	return s.arn("lambda", "function:"+s.deployedName(function))
}

func (s *stack) addFunctions(signIn signIn) error {
	built, err := os.MkdirTemp("", "weir-functions-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(built)
	network := s.addNetwork()
	s.functions = map[string]awslambda.Function{}
	for _, name := range functionNames {
		// Commands that deploy nothing, such as cdk destroy, need no binaries.
		code := filepath.Join("functions", name)
		if *s.BundlingRequired() {
			code = filepath.Join(built, name)
			if err := build(name, s.settings.architecture, code); err != nil {
				return err
			}
		}
		props := s.functionProps(name, signIn)
		props.Code = awslambda.Code_FromAsset(&code, nil)
		s.functions[name] = awslambda.NewFunction(s.Stack, new(title(name)+"Function"), props)
		if network != nil {
			s.functions[name].Node().DefaultChild().(awslambda.CfnFunction).SetVpcConfig(network)
		}
	}
	return nil
}

func (s *stack) functionProps(name string, signIn signIn) *awslambda.FunctionProps {
	logs := s.logGroup(title(name) + "Logs")
	environment := map[string]*string{
		names.Stack:  &s.settings.stack,
		names.Table:  s.table.TableName(),
		names.Bucket: s.bucket.BucketName(),
		names.Topic:  s.topic.TopicArn(),
		names.URL:    s.gateway.ApiEndpoint(),
	}
	props := &awslambda.FunctionProps{
		FunctionName: new(s.deployedName(name)),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Handler:      new("bootstrap"),
		Architecture: awslambda.Architecture_ARM_64(),
		Role:         s.functionRole(name, logs),
		LogGroup:     logs,
		Environment:  &environment,
	}
	if s.settings.architecture == "x86_64" {
		props.Architecture = awslambda.Architecture_X86_64()
	}
	switch name {
	case instantiate:
		// Memory buys processor time, which a tick over hundreds of runs needs.
		props.MemorySize = new(1024.0)
		props.Timeout = awscdk.Duration_Seconds(new(55.0))
		props.DeadLetterQueue = s.deadLetters
	case task, audit:
		props.MemorySize = jsii.Number(s.settings.memory)
		props.Timeout = awscdk.Duration_Minutes(new(15.0))
		if s.settings.concurrency > 0 {
			props.ReservedConcurrentExecutions = jsii.Number(s.settings.concurrency)
		}
	case api:
		// API Gateway waits for 30 seconds.
		props.MemorySize = new(1024.0)
		props.Timeout = awscdk.Duration_Seconds(new(29.0))
		environment[names.SigningKey] = s.signingKey.KeyArn()
		environment[names.MachineRole] = s.machineRole.RoleArn()
		environment[names.TaskFunction] = new(s.functionARN(task))
		environment[names.AuditFunction] = new(s.functionARN(audit))
		environment[names.Issuer] = &signIn.issuer
		environment[names.ClientID] = &signIn.clientID
		environment[names.Audiences] = new(strings.Join(signIn.audiences, ","))
		environment[names.RolesClaim] = &signIn.rolesClaim
	}
	return props
}

// addNetwork returns nil without a VPC. It takes IDs as they are, so that synthesis needs no credentials.
func (s *stack) addNetwork() *awslambda.CfnFunction_VpcConfigProperty {
	if s.settings.vpc == "" {
		return nil
	}
	group := awsec2.NewCfnSecurityGroup(s.Stack, new("Network"), &awsec2.CfnSecurityGroupProps{
		VpcId:            &s.settings.vpc,
		GroupDescription: new("The functions of Weir stack " + s.settings.stack),
	})
	s.output("SecurityGroup", group.AttrGroupId(), "Let this security group reach your databases.")
	return &awslambda.CfnFunction_VpcConfigProperty{
		SecurityGroupIds: jsii.Strings(*group.AttrGroupId()),
		SubnetIds:        jsii.Strings(s.settings.subnets...),
	}
}

// build gives the same bytes for the same source, so that cdk deploy leaves an unchanged function alone.
func build(function, architecture, dir string) error {
	command := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-tags=lambda.norpc",
		"-o", filepath.Join(dir, "bootstrap"), "./functions/"+function)
	goarch := map[string]string{"arm64": "arm64", "x86_64": "amd64"}[architecture]
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+goarch)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("building the %s function: %w", function, err)
	}
	return nil
}

func title(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
