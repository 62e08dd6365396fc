package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/jsii-runtime-go"
)

func (s *stack) addSigningKey() {
	s.signingKey = awskms.NewKey(s.Stack, new("Signing"), &awskms.KeyProps{
		Description:   new("Signs the decisions and certificates of Weir stack " + s.settings.stack),
		KeySpec:       awskms.KeySpec_ECC_NIST_P256,
		KeyUsage:      awskms.KeyUsage_SIGN_VERIFY,
		RemovalPolicy: awscdk.RemovalPolicy_RETAIN,
	})
	s.output("SigningKey", s.signingKey.KeyArn(),
		"The key that signs decisions and certificates. It outlives the stack.")
}

// allowSigning lets one role sign. The denial outweighs any IAM policy or grant that would let another.
func (s *stack) allowSigning(role awsiam.Role) {
	allow(role, "kms:Sign kms:GetPublicKey", *s.signingKey.KeyArn())
	s.signingKey.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Effect: awsiam.Effect_DENY, Principals: &[]awsiam.IPrincipal{awsiam.NewAnyPrincipal()},
		Actions: jsii.Strings("kms:Sign"), Resources: jsii.Strings("*"),
		Conditions: &map[string]any{"ArnNotEquals": map[string]*string{"aws:PrincipalArn": role.RoleArn()}},
	}), nil)
}
