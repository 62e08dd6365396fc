// Package proof signs JSON documents with ECDSA P-256, and checks them.
//
// What is signed is a document's canonical form, without its "signature" member: no spaces, keys in order, and
// strings and numbers as Go's encoding/json writes them. So a document may be reformatted, but no value may change.
package proof

import (
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
)

// Signer holds a private key.
type Signer interface {
	// Sign returns the ASN.1 signature of a SHA-256 digest.
	Sign(ctx context.Context, digest []byte) ([]byte, error)
	PublicKey(ctx context.Context) (*ecdsa.PublicKey, error)
}

// ErrInvalid means that a document is not what the key signed.
var ErrInvalid = errors.New("the signature does not match")

// Digest is the SHA-256 of a value's canonical form.
func Digest(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return DigestJSON(encoded)
}

// DigestJSON is Digest for a value that has been encoded.
func DigestJSON(encoded []byte) ([]byte, error) {
	digest, _, err := canonical(encoded)
	return digest, err
}

// Sign returns the text of a value's signature member.
func Sign(ctx context.Context, signer Signer, value any) (string, error) {
	digest, err := Digest(value)
	if err != nil {
		return "", err
	}
	return SignDigest(ctx, signer, digest)
}

// SignDigest is Sign for a value whose Digest is known.
func SignDigest(ctx context.Context, signer Signer, digest []byte) (string, error) {
	signature, err := signer.Sign(ctx, digest)
	return base64.StdEncoding.EncodeToString(signature), err
}

// Check verifies a JSON object against the signature member that it holds.
func Check(key *ecdsa.PublicKey, document []byte) error {
	digest, text, err := canonical(document)
	if err != nil {
		return err
	}
	signature, err := base64.StdEncoding.DecodeString(text)
	// The decoder takes several spellings of the same bytes, and only the one that Sign wrote may pass.
	if err != nil || base64.StdEncoding.EncodeToString(signature) != text {
		return ErrInvalid
	}
	if !ecdsa.VerifyASN1(key, digest, signature) {
		return ErrInvalid
	}
	return nil
}

// SHA256 gives the digest of some bytes in hexadecimal, the form in which Weir names what it stores.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
