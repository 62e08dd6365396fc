package main

import (
	"cmp"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscognito"
	"github.com/aws/jsii-runtime-go"
)

// loginCallback is where weir login listens.
const loginCallback = "http://localhost:7421/callback"

var roles = []struct{ name, description string }{
	{"viewer", "Reads runs, logs and evidence"},
	{"operator", "Starts and operates runs"},
	{"auditor", "Decides at gates"},
	{"worker", "Runs the steps of a host"},
	{"admin", "Applies definitions, and may do all that the others may"},
}

// signIn says whose tokens the API accepts.
type signIn struct {
	issuer     string
	clientID   string
	audiences  []string
	rolesClaim string
}

func (s *stack) addSignIn() signIn {
	if own := s.settings; own.issuer != "" {
		return signIn{
			own.issuer, own.clientID, append([]string{own.clientID}, own.audiences...),
			cmp.Or(own.rolesClaim, "groups"),
		}
	}
	pool := s.addUserPool()
	people := pool.AddClient(new("People"), &awscognito.UserPoolClientOptions{
		AuthFlows:                  &awscognito.AuthFlow{UserSrp: new(true)},
		PreventUserExistenceErrors: new(true),
		RefreshTokenValidity:       awscdk.Duration_Hours(new(12.0)),
		OAuth: &awscognito.OAuthSettings{
			Flows: &awscognito.OAuthFlows{AuthorizationCodeGrant: new(true)},
			Scopes: &[]awscognito.OAuthScope{
				awscognito.OAuthScope_OPENID(), awscognito.OAuthScope_EMAIL(), awscognito.OAuthScope_PROFILE(),
			},
			CallbackUrls: jsii.Strings(loginCallback, *s.gateway.ApiEndpoint()+"/signin/callback"),
			LogoutUrls:   jsii.Strings(*s.gateway.ApiEndpoint() + "/signin"),
		},
	})
	jobs, workers := s.addProgramClients(pool)
	return signIn{
		issuer:     *pool.UserPoolProviderUrl(),
		clientID:   *people.UserPoolClientId(),
		audiences:  []string{*people.UserPoolClientId(), *jobs.UserPoolClientId(), *workers.UserPoolClientId()},
		rolesClaim: "cognito:groups",
	}
}

func (s *stack) addUserPool() awscognito.UserPool {
	pool := awscognito.NewUserPool(s.Stack, new("Users"), &awscognito.UserPoolProps{
		SelfSignUpEnabled:   new(false),
		SignInCaseSensitive: new(false),
		FeaturePlan:         awscognito.FeaturePlan_LITE,
		// The ledger names people, so nobody may take another's address.
		StandardAttributes: &awscognito.StandardAttributes{
			Email: &awscognito.StandardAttribute{Required: new(true), Mutable: new(false)},
		},
		AccountRecovery: awscognito.AccountRecovery_EMAIL_ONLY,
		Mfa:             awscognito.Mfa_REQUIRED,
		MfaSecondFactor: &awscognito.MfaSecondFactor{Otp: new(true), Sms: new(false)},
		PasswordPolicy: &awscognito.PasswordPolicy{
			MinLength: new(12.0), RequireLowercase: new(true), RequireUppercase: new(true),
			RequireDigits: new(true), RequireSymbols: new(true),
		},
		RemovalPolicy: awscdk.RemovalPolicy_RETAIN,
	})
	suppress(pool, "AwsSolutions-COG8",
		"Threat protection needs the Plus plan. Accounts are made by an administrator, and each has a second factor.")
	// A domain must be unique in its region, and so is the UUID that ends a stack's ID.
	stackUUID := awscdk.Fn_Select(new(2.0), awscdk.Fn_Split(new("/"), s.StackId(), nil))
	pool.AddDomain(new("Domain"), &awscognito.UserPoolDomainOptions{
		CognitoDomain: &awscognito.CognitoDomainOptions{DomainPrefix: new("weir-" + *stackUUID)},
	})
	for _, role := range roles {
		pool.AddGroup(new(title(role.name)), &awscognito.UserPoolGroupOptions{
			GroupName: &role.name, Description: &role.description,
		})
	}
	s.output("UserPool", pool.UserPoolId(), "The pool in which to create people's accounts.")
	return pool
}

// addProgramClients keeps workers apart from deployment jobs, so that a worker's secret cannot apply definitions.
// Neither client may have the auditor's scope.
func (s *stack) addProgramClients(pool awscognito.UserPool) (jobs, workers awscognito.UserPoolClient) {
	var scopes []awscognito.ResourceServerScope
	for _, role := range roles {
		scopes = append(scopes, awscognito.NewResourceServerScope(&awscognito.ResourceServerScopeProps{
			ScopeName: &role.name, ScopeDescription: &role.description,
		}))
	}
	server := pool.AddResourceServer(new("Scopes"), &awscognito.UserPoolResourceServerOptions{
		Identifier: new("weir"), Scopes: &scopes,
	})
	addClient := func(id string, held ...string) awscognito.UserPoolClient {
		var granted []awscognito.OAuthScope
		for i, role := range roles {
			if slices.Contains(held, role.name) {
				granted = append(granted, awscognito.OAuthScope_ResourceServer(server, scopes[i]))
			}
		}
		return pool.AddClient(&id, &awscognito.UserPoolClientOptions{
			GenerateSecret: new(true),
			AuthFlows:      &awscognito.AuthFlow{UserSrp: new(false)},
			OAuth: &awscognito.OAuthSettings{
				Flows: &awscognito.OAuthFlows{ClientCredentials: new(true)}, Scopes: &granted,
			},
		})
	}
	jobs = addClient("Jobs", "viewer", "operator", "admin")
	workers = addClient("Workers", "worker")
	s.output("JobClient", jobs.UserPoolClientId(), "The client ID with which a deployment job signs in.")
	s.output("WorkerClient", workers.UserPoolClientId(), "The client ID with which a worker signs in.")
	return jobs, workers
}
