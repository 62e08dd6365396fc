package aws_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/tests/aws/emulator"
)

// The emulators skip much of the stack, so these tests read the template. cdk-nag runs in every synthesis.

func expect(t *testing.T, resource emulator.Node, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := resource.Get(path).Text(); got != value {
			t.Errorf("%s %s: got %s, want %s", resource.Get("Type").Text(), path, got, value)
		}
	}
}

// all returns the resources of a type, of which there must be so many.
func all(t *testing.T, template emulator.Template, kind string, count int) []emulator.Node {
	t.Helper()
	found := template.OfType("AWS::" + kind)
	if len(found) != count {
		t.Fatalf("got %d of %s, want %d", len(found), kind, count)
	}
	var resources []emulator.Node
	for _, id := range slices.Sorted(maps.Keys(found)) {
		resources = append(resources, found[id])
	}
	return resources
}

// holders names the roles that are allowed an action, each with the resources on which.
func holders(template emulator.Template, action string) map[string]string {
	found := map[string]string{}
	for id, policy := range template.OfType("AWS::IAM::Policy") {
		for _, statement := range policy.Get("Properties.PolicyDocument.Statement").List() {
			role, _, _ := strings.Cut(id, "Role")
			if statement.Get("Effect").Text() == "Allow" && strings.Contains(statement.Get("Action").Text(), action) {
				found[role] += statement.Get("Resource").Text()
			}
		}
	}
	return found
}

func expectHolders(t *testing.T, template emulator.Template, action string, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(holders(template, action))); !slices.Equal(got, want) {
		t.Errorf("%s is allowed to %v, want %v", action, got, want)
	}
}

func TestTemplates(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	plain, err := account(t).Synth(filepath.Join(out, "plain"), "weir")
	must(t, err)
	custom, err := account(t).Synth(filepath.Join(out, "custom"), "Weir-Prod", "alarm_email=ops@example.com", "secrets=prod/*, dw",
		"buckets=landing", "writable_buckets=outbox", "vpc=vpc-0a1b2c3d", "subnets=subnet-0a1b2c3d,subnet-1a1b2c3d", "issuer=https://login.example.com", "client_id=cli",
		"topics=arn:aws:sns:eu-west-1:123456789012:pages", "audiences=jobs", "concurrency=20", "log_days=400", "kms_keys=arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab")
	must(t, err)

	t.Run("cfn-lint", func(t *testing.T) {
		python, err := emulator.Python()
		must(t, err)
		// cfn-lint is installed with moto. conda-forge's build lacks the module that its command starts.
		command := exec.CommandContext(t.Context(), python, "-c", "from cfnlint.runner import main; main()",
			filepath.Join(out, "plain", "weir.template.json"), filepath.Join(out, "custom", "Weir-Prod.template.json"))
		command.Dir = emulator.Root()
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	})
	t.Run("data outlives the stack", func(t *testing.T) {
		expect(t, all(t, plain, "DynamoDB::Table", 1)[0], map[string]string{
			"DeletionPolicy": "Retain", "Properties.BillingMode": "PAY_PER_REQUEST",
			"Properties.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled": "true",
		})
		expect(t, all(t, plain, "S3::Bucket", 1)[0], map[string]string{
			"DeletionPolicy": "Retain", "Properties.VersioningConfiguration.Status": "Enabled",
			"Properties.PublicAccessBlockConfiguration.RestrictPublicBuckets": "true",
		})
		for _, id := range []string{"State1C20CC9A", "Records091F6ECA", "Users0A0EEA89"} {
			if !plain.Get("Resources." + id).Exists() {
				t.Errorf("%s has another logical ID, so an upgrade would replace it", id)
			}
		}
	})
	t.Run("only the api function signs", func(t *testing.T) {
		key := all(t, plain, "KMS::Key", 1)[0]
		expect(t, key, map[string]string{"DeletionPolicy": "Retain", "Properties.KeySpec": "ECC_NIST_P256", "Properties.KeyUsage": "SIGN_VERIFY"})
		denial := key.Get("Properties.KeyPolicy.Statement.1")
		expect(t, denial, map[string]string{"Effect": "Deny", "Action": "kms:Sign", "Principal.AWS": "*"})
		if exempt := denial.Get("Condition.ArnNotEquals.aws:PrincipalArn.Fn::GetAtt.0").Text(); !strings.HasPrefix(exempt, "ApiRole") {
			t.Errorf("the key lets %q sign", exempt)
		}
		expectHolders(t, custom, "kms:Sign", "Api")
	})
	t.Run("only logs, rejects and files in writable buckets are deleted", func(t *testing.T) {
		expectHolders(t, custom, "s3:DeleteObjectVersion")
		expectHolders(t, plain, "s3:Delete", "Instantiate")
		expectHolders(t, custom, "s3:Delete", "Instantiate", "Task")
		if got := holders(custom, "s3:Delete")["Task"]; !strings.Contains(got, ":s3:::outbox/*") || strings.Count(got, "*") != 1 {
			t.Errorf("a step may delete %s", got)
		}
		folders := func(resources string) string {
			return strings.Join(regexp.MustCompile(`/\w*/?\*`).FindAllString(resources, -1), " ")
		}
		if got := folders(holders(custom, "s3:Delete")["Instantiate"]); got != "/logs/* /rejects/*" {
			t.Errorf("the tick may delete %s", got)
		}
		denial := all(t, plain, "S3::BucketPolicy", 1)[0].Get("Properties.PolicyDocument.Statement.1")
		expect(t, denial, map[string]string{"Effect": "Deny", "Action": `["s3:DeleteObject","s3:DeleteObjectVersion"]`, "Principal.AWS": "*"})
		if got := folders(denial.Get("Resource").Text()); got != "/evidence/* /versions/*" {
			t.Errorf("the bucket protects %s", got)
		}
		const downloads = `{"ExpirationInDays":1,"NoncurrentVersionExpiration":{"NoncurrentDays":1},"Prefix":"downloads/","Status":"Enabled"}`
		const rule = `{"ExpiredObjectDeleteMarker":true,"NoncurrentVersionExpiration":{"NoncurrentDays":1},"Prefix":"%s/","Status":"Enabled"}`
		expect(t, all(t, plain, "S3::Bucket", 1)[0], map[string]string{
			"Properties.LifecycleConfiguration.Rules": fmt.Sprintf("["+rule+","+rule+","+downloads+"]", "logs", "rejects"),
		})
	})
	t.Run("nothing depends on itself", func(t *testing.T) {
		for _, template := range []emulator.Template{plain, custom} {
			if loop := template.Loop(); loop != nil {
				t.Errorf("CloudFormation would refuse the loop %v", loop)
			}
		}
	})
	t.Run("functions", func(t *testing.T) {
		roles := map[string]bool{}
		for _, function := range all(t, plain, "Lambda::Function", 4) {
			expect(t, function, map[string]string{"Properties.Runtime": "provided.al2023", "Properties.Architectures.0": "arm64"})
			roles[function.Get("Properties.Role").Text()] = true
		}
		if len(roles) != 4 {
			t.Errorf("four functions have %d roles", len(roles))
		}
		for _, group := range all(t, plain, "Logs::LogGroup", 5) {
			expect(t, group, map[string]string{"Properties.RetentionInDays": "90"})
		}
		if strings.Contains(plain.Get("Resources").Text(), "secretsmanager:Get") {
			t.Error("a function may read secrets that no setting names")
		}
	})
	t.Run("tick", func(t *testing.T) {
		rule := all(t, plain, "Events::Rule", 1)[0]
		expect(t, rule, map[string]string{"Properties.ScheduleExpression": "cron(* * * * ? *)"})
		if target := rule.Get("Properties.Targets.0"); !target.Get("DeadLetterConfig").Exists() || !strings.Contains(target.Get("Arn").Text(), "Instantiate") {
			t.Errorf("the tick goes to %s", target.Text())
		}
	})
	t.Run("sign-in", func(t *testing.T) {
		for _, route := range all(t, plain, "ApiGatewayV2::Route", 3) {
			if key := route.Get("Properties.RouteKey").Text(); key != "GET /api/login" && key != "$default" {
				expect(t, route, map[string]string{"Properties.RouteKey": "ANY /api/{proxy+}", "Properties.AuthorizationType": "JWT"})
			}
		}
		expect(t, all(t, plain, "ApiGatewayV2::Stage", 1)[0], map[string]string{"Properties.DefaultRouteSettings.ThrottlingRateLimit": "50"})
		expect(t, all(t, plain, "Cognito::UserPool", 1)[0], map[string]string{"Properties.AdminCreateUserConfig.AllowAdminCreateUserOnly": "true"})
		all(t, plain, "Cognito::UserPoolGroup", 5)
		expect(t, plain.Get("Outputs.Url"), map[string]string{"Value.Fn::GetAtt.1": "ApiEndpoint"})
		clients := all(t, plain, "Cognito::UserPoolClient", 3)
		expect(t, clients[0], map[string]string{"Properties.GenerateSecret": "true", "Properties.AllowedOAuthFlows": `["client_credentials"]`})
		expect(t, clients[1], map[string]string{
			"Properties.GenerateSecret": "", "Properties.CallbackURLs.0": "http://localhost:7421/callback",
			"Properties.CallbackURLs.1.Fn::Join.1.0.Fn::GetAtt.1": "ApiEndpoint", "Properties.CallbackURLs.1.Fn::Join.1.1": "/signin/callback",
		})
		for i, want := range map[int]string{0: "/viewer /operator /admin", 2: "/worker"} {
			scopes := regexp.MustCompile(`/\w+`).FindAllString(clients[i].Get("Properties.AllowedOAuthScopes").Text(), -1)
			if got := strings.Join(scopes, " "); got != want {
				t.Errorf("a client has the scopes %s, want %s", got, want)
			}
		}
	})
	t.Run("alarms", func(t *testing.T) {
		watched := map[string]int{}
		for _, alarm := range all(t, plain, "CloudWatch::Alarm", 16) {
			metric, missing := alarm.Get("Properties.MetricName").Text(), "notBreaching"
			watched[metric]++
			if metric == "Ticks" {
				missing = "breaching"
			}
			expect(t, alarm, map[string]string{"Properties.TreatMissingData": missing, "Properties.AlarmActions.0.Ref": "Alerts91F83244"})
		}
		want := map[string]int{
			"RunsFailed": 1, "StepsStalled": 1, "DeadlinesPassed": 1, "WorkersMissing": 1, "SealsAltered": 1,
			"Ticks": 1, "Errors": 4, "Throttles": 4, "ApproximateNumberOfMessagesVisible": 1, "5xx": 1,
		}
		if !maps.Equal(watched, want) {
			t.Errorf("got alarms on %v, want %v", watched, want)
		}
		all(t, plain, "CloudWatch::Dashboard", 1)
	})
	t.Run("settings", func(t *testing.T) {
		all(t, custom, "Cognito::UserPool", 0)
		expect(t, all(t, custom, "ApiGatewayV2::Authorizer", 1)[0], map[string]string{
			"Properties.JwtConfiguration": `{"Audience":["cli","jobs"],"Issuer":"https://login.example.com"}`,
		})
		expect(t, all(t, custom, "SNS::Subscription", 1)[0], map[string]string{"Properties.Endpoint": "ops@example.com"})
		expect(t, all(t, custom, "Lambda::Function", 4)[3], map[string]string{
			"Properties.FunctionName": "Weir-Prod-task", "Properties.ReservedConcurrentExecutions": "20",
		})
		for _, function := range all(t, custom, "Lambda::Function", 4) {
			expect(t, function, map[string]string{"Properties.VpcConfig.SubnetIds": `["subnet-0a1b2c3d","subnet-1a1b2c3d"]`})
		}
		expectHolders(t, custom, "s3:GetObjectVersion", "Api", "Instantiate", "Task")
		expectHolders(t, custom, "s3:AbortMultipartUpload", "Task")
		for _, resource := range []string{"secret:prod/*", "secret:dw-??????", ":s3:::landing/*", ":s3:::outbox/*", ":123456789012:pages"} {
			if !strings.Contains(custom.Get("Resources").Text(), resource) {
				t.Errorf("no policy names %s", resource)
			}
		}
	})
	t.Run("two stacks share no name", func(t *testing.T) {
		for kind, key := range map[string]string{
			"Lambda::Function": "FunctionName", "CloudWatch::Alarm": "AlarmName", "CloudWatch::Dashboard": "DashboardName", "Logs::LogGroup": "LogGroupName",
			"DynamoDB::Table": "TableName", "S3::Bucket": "BucketName", "IAM::Role": "RoleName", "SNS::Topic": "TopicName", "SQS::Queue": "QueueName",
		} {
			for id, resource := range plain.OfType("AWS::" + kind) {
				if name := resource.Get("Properties." + key).Text(); name != "" && name == custom.Get("Resources."+id+".Properties."+key).Text() {
					t.Errorf("both stacks have the %s %s", kind, name)
				}
			}
		}
	})
}

func TestWrongSettingsAreReportedTogether(t *testing.T) {
	t.Parallel()
	_, err := account(t).Synth(t.TempDir(), "my_stack", "alarm_emial=ops@example.com", "buckets=s3://landing", "vpc=vpc-0a1b2c3d")
	if _, missing := emulator.Tool("cdk"); missing != nil {
		must(t, missing)
	}
	for _, want := range []string{`stack: "my_stack" is not`, "there is no setting alarm_emial", "without s3://", "vpc and subnets go together"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
