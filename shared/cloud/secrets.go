package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/smithy-go"
)

// secrets resolves ${secret:NAME}. It keeps nothing, so a rotated secret takes effect with the next step.
type secrets struct{ client *secretsmanager.Client }

func (s secrets) get(ctx context.Context, name string) (string, error) {
	secret, err := s.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return "", fmt.Errorf("there is no such secret in Secrets Manager in %s", s.client.Options().Region)
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "AccessDeniedException" {
		return "", errors.New(
			"the stack may not read it: add it to the secrets setting, and any key of your own to kms_keys")
	}
	if err != nil {
		return "", err
	}
	if secret.SecretString == nil {
		return "", errors.New("the secret is binary; store it as text")
	}
	// A one-line secret that was stored from a file has that file's last line break.
	if line := strings.TrimRight(*secret.SecretString, "\r\n"); !strings.Contains(line, "\n") {
		return line, nil
	}
	return *secret.SecretString, nil
}
