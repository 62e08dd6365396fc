// Package proof signs JSON documents with ECDSA P-256, and checks them.
//
// What is signed is a document's canonical form, without its "signature" member: no spaces, keys in order, and
// strings and numbers as Go's encoding/json writes them. So a document may be reformatted, but no value may change.
package proof

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Signer holds a private key.
type Signer interface {
	// Sign returns the ASN.1 signature of a SHA-256 digest.
	Sign(ctx context.Context, digest []byte) ([]byte, error)
	PublicKey(ctx context.Context) (*ecdsa.PublicKey, error)
}

// ErrInvalid means that a document is not what the key signed.
var ErrInvalid = errors.New("the signature does not match")

const (
	signatureMember = "signature"
	maxDepth        = 64
)

// Digest is the SHA-256 of a value's canonical form.
func Digest(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	digest, _, err := canonical(encoded)
	return digest, err
}

// Sign returns the text of a value's signature member.
func Sign(ctx context.Context, signer Signer, value any) (string, error) {
	digest, err := Digest(value)
	if err != nil {
		return "", err
	}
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

// canonical returns the digest of a document's canonical form, and the signature member that this leaves out.
func canonical(document []byte) (digest []byte, signature string, err error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	value, err := readValue(decoder, 0)
	if err != nil {
		return nil, "", fmt.Errorf("it is not JSON as Weir writes it: %w", err)
	}
	object, isObject := value.(map[string]any)
	_, err = decoder.Token()
	atEnd := errors.Is(err, io.EOF)
	if !isObject || !atEnd {
		return nil, "", errors.New("it is not one JSON object")
	}
	signature, _ = object[signatureMember].(string)
	delete(object, signatureMember)
	encoded, err := json.Marshal(object)
	sum := sha256.Sum256(encoded)
	return sum[:], signature, err
}

// readValue is json.Unmarshal, but refuses a repeated key: readers differ on which of its values counts.
func readValue(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	switch {
	case err != nil:
		return nil, err
	case token != json.Delim('{') && token != json.Delim('['):
		return token, nil
	case depth == maxDepth:
		return nil, errors.New("it is nested too deeply")
	case token == json.Delim('{'):
		return readObject(decoder, depth+1)
	}
	return readArray(decoder, depth+1)
}

// readObject reads what follows an opening brace, up to and with the closing one.
func readObject(decoder *json.Decoder, depth int) (map[string]any, error) {
	object := map[string]any{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // the decoder refuses any other key
		if _, repeated := object[key]; repeated {
			return nil, fmt.Errorf("the key %q is repeated", key)
		}
		object[key], err = readValue(decoder, depth)
		if err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return object, err
}

// readArray reads what follows an opening bracket, up to and with the closing one.
func readArray(decoder *json.Decoder, depth int) ([]any, error) {
	array := []any{}
	for decoder.More() {
		item, err := readValue(decoder, depth)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := decoder.Token()
	return array, err
}

// SHA256 gives the digest of some bytes in hexadecimal, the form in which Weir names what it stores.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
