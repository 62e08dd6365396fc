// Command api is the Lambda function that serves Weir's console and API behind API Gateway.
package main

import (
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/awslabs/aws-lambda-go-api-proxy/httpadapter"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/cloud"
	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/console"
)

// maxAnswerBytes leaves room, in Lambda's 6 MB, for being quoted as JSON twice.
const maxAnswerBytes = 2 << 20

func main() {
	cloud.Start(func(f *cloud.Function) lambda.Handler {
		runner := f.Runner()
		issuer := os.Getenv(names.Issuer)
		login := &api.Login{Issuer: issuer, ClientID: os.Getenv(names.ClientID)}
		handler := api.New(api.Options{
			Engine: f.Engine(runner),
			Runner: runner,
			Identify: api.OIDC(api.OIDCSettings{
				Issuer:     issuer,
				Audiences:  strings.Split(os.Getenv(names.Audiences), ","),
				RolesClaim: os.Getenv(names.RolesClaim),
			}),
			Login:          login,
			MaxAnswerBytes: maxAnswerBytes,
		})
		pages := console.New(console.Options{API: handler, URL: os.Getenv(names.URL), Login: login})
		return lambda.NewHandler(httpadapter.NewV2(f.Overflow(pages)).ProxyWithContext)
	})
}
