package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2authorizers"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2integrations"
	"github.com/aws/jsii-runtime-go"
)

const accessLogFormat = `{"request":"$context.requestId","time":"$context.requestTime",` +
	`"ip":"$context.identity.sourceIp","method":"$context.httpMethod","path":"$context.path",` +
	`"status":"$context.status","subject":"$context.authorizer.claims.sub"}`

// addGateway must be called before the functions are added, since they are given its address. addRoutes then points
// it at the api function.
func (s *stack) addGateway() {
	s.gateway = awsapigatewayv2.NewHttpApi(s.Stack, new("Api"),
		&awsapigatewayv2.HttpApiProps{ApiName: &s.settings.stack})
	stage := s.gateway.DefaultStage().Node().DefaultChild().(awsapigatewayv2.CfnStage)
	stage.SetDefaultRouteSettings(&awsapigatewayv2.CfnStage_RouteSettingsProperty{
		ThrottlingRateLimit: new(50.0), ThrottlingBurstLimit: new(100.0),
	})
	stage.SetAccessLogSettings(&awsapigatewayv2.CfnStage_AccessLogSettingsProperty{
		DestinationArn: s.logGroup("AccessLogs").LogGroupArn(), Format: new(accessLogFormat),
	})
	s.output("Url", s.gateway.ApiEndpoint(), "Open this for the console, and give it to weir as --url or WEIR_URL.")
}

func (s *stack) addRoutes(signIn signIn) {
	handler := awsapigatewayv2integrations.NewHttpLambdaIntegration(new("Handler"), s.functions[api], nil)
	s.gateway.AddRoutes(&awsapigatewayv2.AddRoutesOptions{
		Path: new("/api/{proxy+}"), Integration: handler,
		Authorizer: awsapigatewayv2authorizers.NewHttpJwtAuthorizer(new("Tokens"), &signIn.issuer,
			&awsapigatewayv2authorizers.HttpJwtAuthorizerProps{JwtAudience: jsii.Strings(signIn.audiences...)}),
	})
	login := *s.gateway.AddRoutes(&awsapigatewayv2.AddRoutesOptions{
		Path: new("/api/login"), Methods: &[]awsapigatewayv2.HttpMethod{awsapigatewayv2.HttpMethod_GET},
		Integration: handler,
	})
	suppress(login[0], "AwsSolutions-APIG4",
		"It tells weir login where to sign in: the issuer and a public client's ID.")
	pages := awsapigatewayv2.NewHttpRoute(s.Stack, new("Console"), &awsapigatewayv2.HttpRouteProps{
		HttpApi: s.gateway, RouteKey: awsapigatewayv2.HttpRouteKey_DEFAULT(),
		Integration: awsapigatewayv2integrations.NewHttpLambdaIntegration(new("Pages"), s.functions[api], nil),
	})
	suppress(pages, "AwsSolutions-APIG4",
		"A browser sends a cookie, which a JWT authorizer cannot read. The function checks the session on every page.")
}
