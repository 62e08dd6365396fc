package cloud

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"
)

// signer implements proof.Signer with a key that never leaves KMS.
type signer struct {
	client *kms.Client
	key    string
}

func (s signer) Sign(ctx context.Context, digest []byte) ([]byte, error) {
	signed, err := s.client.Sign(ctx, &kms.SignInput{
		KeyId:            &s.key,
		Message:          digest,
		MessageType:      types.MessageTypeDigest,
		SigningAlgorithm: types.SigningAlgorithmSpecEcdsaSha256,
	})
	if err != nil {
		return nil, err
	}
	return signed.Signature, nil
}

func (s signer) PublicKey(ctx context.Context) (*ecdsa.PublicKey, error) {
	found, err := s.client.GetPublicKey(ctx, &kms.GetPublicKeyInput{KeyId: &s.key})
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParsePKIXPublicKey(found.PublicKey)
	if err != nil {
		return nil, err
	}
	key, ok := parsed.(*ecdsa.PublicKey)
	if !ok {
		return nil, fmt.Errorf("%s is not an ECDSA key", s.key)
	}
	return key, nil
}
