package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/weir-etl/weir/shared/cloud/names"
)

// stack holds the parts that others refer to. Construct IDs must stay as they are: a new ID replaces the resource.
type stack struct {
	awscdk.Stack
	settings settings

	table       awsdynamodb.Table
	bucket      awss3.Bucket
	signingKey  awskms.Key
	gateway     awsapigatewayv2.HttpApi
	topic       awssns.Topic
	deadLetters awssqs.Queue
	machineRole awsiam.Role
	functions   map[string]awslambda.Function
}

func newStack(app awscdk.App, settings settings) error {
	s := &stack{
		Stack:    awscdk.NewStack(app, &settings.stack, &awscdk.StackProps{Description: new("Weir: audited ETL")}),
		settings: settings,
	}
	s.addStorage()
	s.addRetention()
	s.addSigningKey()
	s.addGateway()
	s.addTopic()
	s.addDeadLetters()
	s.addMachineRole()
	signIn := s.addSignIn()
	if err := s.addFunctions(signIn); err != nil {
		return err
	}
	s.addTick()
	s.addRoutes(signIn)
	s.addMonitoring()
	return nil
}

func (s *stack) addStorage() {
	s.table = awsdynamodb.NewTable(s.Stack, new("State"), &awsdynamodb.TableProps{
		PartitionKey: &awsdynamodb.Attribute{
			Name: new(names.PartitionKey), Type: awsdynamodb.AttributeType_STRING,
		},
		SortKey: &awsdynamodb.Attribute{
			Name: new(names.SortKey), Type: awsdynamodb.AttributeType_STRING,
		},
		BillingMode: awsdynamodb.BillingMode_PAY_PER_REQUEST,
		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{
			PointInTimeRecoveryEnabled: new(true),
		},
		RemovalPolicy: awscdk.RemovalPolicy_RETAIN,
	})
	s.bucket = awss3.NewBucket(s.Stack, new("Records"), &awss3.BucketProps{
		Versioned:         new(true),
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		EnforceSSL:        new(true),
		RemovalPolicy:     awscdk.RemovalPolicy_RETAIN,
	})
	suppress(s.bucket, "AwsSolutions-S1",
		"Access logs need a second bucket. Versions keep every write, and no function may delete one.")
	s.output("Table", s.table.TableName(), "The table of runs and ledgers. It outlives the stack.")
	s.output("Bucket", s.bucket.BucketName(), "The bucket of definitions, logs and evidence. It outlives the stack.")
}

// The bucket's folders that a project's retention prunes, and those that nothing does.
var (
	prunedFolders = []string{"logs", "rejects"}
	keptFolders   = []string{"evidence", "versions"}
)

func (s *stack) objectsIn(folders []string) (arns []string) {
	for _, folder := range folders {
		arns = append(arns, *s.bucket.BucketArn()+"/"+folder+"/*")
	}
	return arns
}

// addRetention makes a deletion real. In a versioned bucket it only hides an object, and S3 then removes what is
// hidden.
func (s *stack) addRetention() {
	for _, folder := range prunedFolders {
		s.bucket.AddLifecycleRule(&awss3.LifecycleRule{
			Prefix: new(folder + "/"), NoncurrentVersionExpiration: awscdk.Duration_Days(new(1.0)),
			ExpiredObjectDeleteMarker: new(true),
		})
	}
	s.bucket.AddLifecycleRule(&awss3.LifecycleRule{
		Prefix: new(names.Downloads + "/"), Expiration: awscdk.Duration_Days(new(1.0)),
		NoncurrentVersionExpiration: awscdk.Duration_Days(new(1.0)),
	})
	s.bucket.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Effect: awsiam.Effect_DENY, Principals: &[]awsiam.IPrincipal{awsiam.NewAnyPrincipal()},
		Actions:   jsii.Strings("s3:DeleteObject", "s3:DeleteObjectVersion"),
		Resources: jsii.Strings(s.objectsIn(keptFolders)...),
	}))
}

func (s *stack) addDeadLetters() {
	s.deadLetters = awssqs.NewQueue(s.Stack, new("DeadLetters"), &awssqs.QueueProps{
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:      new(true),
		RetentionPeriod: awscdk.Duration_Days(new(14.0)),
	})
	suppress(s.deadLetters, "AwsSolutions-SQS3", "This is the dead-letter queue.")
}

func (s *stack) addTick() {
	awsevents.NewRule(s.Stack, new("Tick"), &awsevents.RuleProps{
		Description: new("Starts Weir's due runs, and repairs those under way"),
		Schedule:    awsevents.Schedule_Expression(new("cron(* * * * ? *)")),
		Targets: &[]awsevents.IRuleTarget{awseventstargets.NewLambdaFunction(s.functions[instantiate],
			&awseventstargets.LambdaFunctionProps{
				DeadLetterQueue: s.deadLetters,
				// The next tick does whatever this one missed.
				MaxEventAge: awscdk.Duration_Minutes(new(5.0)),
			})},
	})
}

func (s *stack) logGroup(id string) awslogs.LogGroup {
	group := awslogs.NewLogGroup(s.Stack, &id, &awslogs.LogGroupProps{RemovalPolicy: awscdk.RemovalPolicy_DESTROY})
	group.Node().DefaultChild().(awslogs.CfnLogGroup).SetRetentionInDays(jsii.Number(s.settings.logDays))
	return group
}

func (s *stack) output(id string, value *string, description string) {
	awscdk.NewCfnOutput(s.Stack, &id, &awscdk.CfnOutputProps{Value: value, Description: &description})
}

// arn names a resource in the stack's account and region.
func (s *stack) arn(service, resource string) string {
	return "arn:" + *s.Partition() + ":" + service + ":" + *s.Region() + ":" + *s.Account() + ":" + resource
}

// suppress sets one of cdk-nag's rules aside for a construct and its children.
func suppress(construct constructs.IConstruct, rule, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(construct,
		&[]*cdknag.NagPackSuppression{{Id: &rule, Reason: &reason}}, new(true))
}
