package main

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/weir-etl/weir/shared/cloud/names"
)

func (s *stack) addMachineRole() {
	s.machineRole = awsiam.NewRole(s.Stack, new("MachineRole"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(new("states.amazonaws.com"), &awsiam.ServicePrincipalOpts{
			Conditions: &map[string]any{"StringEquals": map[string]*string{"aws:SourceAccount": s.Account()}},
		}),
	})
	allow(s.machineRole, "lambda:InvokeFunction", s.functionARN(task), s.functionARN(audit))
}

// functionRole allows what one function does, and no more. The AWS suite checks each call against it.
func (s *stack) functionRole(function string, logs awslogs.LogGroup) awsiam.Role {
	role := awsiam.NewRole(s.Stack, new(title(function)+"Role"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil),
	})
	allow(role, "logs:CreateLogStream logs:PutLogEvents", *logs.LogGroupArn())
	s.allowEngine(role, function)
	if function == api {
		s.allowPublishing(role)
		s.allowSigning(role)
	}
	s.allowData(role, function)
	explainWildcards(role)
	return role
}

func (s *stack) machines() string {
	return s.arn("states", "stateMachine:"+names.MachinePrefix(s.settings.stack)+"*")
}

// writtenFolders says where in the bucket each function writes. Whoever starts a pass may have to open the gate of an
// audit that was removed, which takes evidence. Workers' output comes in through the API.
var writtenFolders = map[string][]string{
	instantiate: {"evidence"},
	task:        {"evidence", "logs", "rejects"},
	audit:       {"evidence", "logs"},
	api:         {"evidence", "logs", "rejects", "versions", names.Downloads},
}

func (s *stack) allowEngine(role awsiam.Role, function string) {
	allow(role, "dynamodb:GetItem dynamodb:Query dynamodb:PutItem dynamodb:DeleteItem", *s.table.TableArn())
	allow(role, "s3:ListBucket", *s.bucket.BucketArn())
	allow(role, "s3:GetObject", *s.bucket.BucketArn()+"/*")
	allow(role, "s3:PutObject", s.objectsIn(writtenFolders[function])...)
	// Whichever function stores an alert sends it.
	allow(role, "sns:Publish", append([]string{*s.topic.TopicArn()}, s.settings.topics...)...)
	if function != audit {
		allow(role, "states:StartExecution", s.machines())
	}
	if function == instantiate {
		allow(role, "s3:DeleteObject", s.objectsIn(prunedFolders)...)
		allow(role, "states:DescribeExecution", s.arn("states", "execution:"+names.MachinePrefix(s.settings.stack)+"*"))
	}
	allow(role, "states:SendTaskFailure", "*")
	if function == task || function == audit {
		allow(role, "states:SendTaskSuccess", "*")
	}
}

func (s *stack) allowPublishing(role awsiam.Role) {
	allow(role, "states:CreateStateMachine states:UpdateStateMachine states:PublishStateMachineVersion "+
		"states:DeleteStateMachineVersion", s.machines())
	allow(role, "iam:PassRole", *s.machineRole.RoleArn())
}

// allowData grants the operator's secrets, buckets, keys and network. Every function gets it, since any may send an
// alert, whose channel may need them.
func (s *stack) allowData(role awsiam.Role, function string) {
	for _, secret := range s.settings.secrets {
		switch {
		case strings.HasPrefix(secret, "arn:"):
		case strings.HasSuffix(secret, "*"):
			secret = s.arn("secretsmanager", "secret:"+secret)
		default:
			// A secret's ARN ends in six random characters.
			secret = s.arn("secretsmanager", "secret:"+secret+"-??????")
		}
		allow(role, "secretsmanager:GetSecretValue", secret)
	}
	s.allowBuckets(role, function)
	for _, key := range s.settings.kmsKeys {
		allow(role, "kms:Decrypt", key)
		if len(s.settings.topics) > 0 || function == task && len(s.settings.writable) > 0 {
			// Writing to an encrypted topic or bucket takes a data key.
			allow(role, "kms:GenerateDataKey", key)
		}
	}
	if s.settings.vpc != "" {
		allow(role, "ec2:CreateNetworkInterface ec2:DescribeNetworkInterfaces ec2:DescribeSubnets "+
			"ec2:DeleteNetworkInterface ec2:AssignPrivateIpAddresses ec2:UnassignPrivateIpAddresses", "*")
		// Lambda needs those rights to attach the function. The function's own code does not.
		role.AddToPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Effect: awsiam.Effect_DENY, Actions: jsii.Strings("ec2:*"), Resources: jsii.Strings("*"),
			Conditions: &map[string]any{
				"ArnEquals": map[string]string{"lambda:SourceFunctionArn": s.functionARN(function)},
			},
		}))
	}
}

// allowBuckets lets steps use the operator's buckets. The tick and the API read them to watch for files, and for
// samples.
func (s *stack) allowBuckets(role awsiam.Role, function string) {
	if function == audit {
		return
	}
	for _, name := range slices.Concat(s.settings.buckets, s.settings.writable) {
		bucket := "arn:" + *s.Partition() + ":s3:::" + name
		// Without the right to list, a missing file looks like a forbidden one.
		allow(role, "s3:ListBucket", bucket)
		allow(role, "s3:GetObject s3:GetObjectVersion", bucket+"/*")
		if function == task && slices.Contains(s.settings.writable, name) {
			allow(role, "s3:PutObject s3:DeleteObject s3:AbortMultipartUpload", bucket+"/*")
		}
	}
}

func allow(role awsiam.Role, actions string, resources ...string) {
	role.AddToPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions:   jsii.Strings(strings.Fields(actions)...),
		Resources: jsii.Strings(resources...),
	}))
}

func explainWildcards(role awsiam.Role) {
	var suppressions []*cdknag.NagPackSuppression
	for _, wildcard := range []struct{ resource, reason string }{
		{
			`\*`, "Task tokens and Lambda's network interfaces have no ARN to name. " +
				"A token is itself the right to answer it.",
		},
		{`.*:states:.*_\*`, "weir apply creates the machines, under the stack's own prefix."},
		{
			`(<Records.*|.*:s3:::.*)\/\*`,
			"The objects of the stack's bucket, and of those in the buckets and writable_buckets settings.",
		},
		{`.*:secretsmanager:.*`, "A prefix that the operator gave in the secrets setting."},
	} {
		suppressions = append(suppressions, &cdknag.NagPackSuppression{
			Id: new("AwsSolutions-IAM5"), Reason: &wildcard.reason,
			AppliesTo: &[]any{&cdknag.RegexAppliesTo{Regex: new("/^Resource::" + wildcard.resource + "$/")}},
		})
	}
	cdknag.NagSuppressions_AddResourceSuppressions(role, &suppressions, new(true))
}
