package proof

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// KeyFile is a Signer whose key is in the PEM file that it names. The first use creates that, for its owner alone.
type KeyFile string

// Sign implements Signer.
func (f KeyFile) Sign(_ context.Context, digest []byte) ([]byte, error) {
	key, err := f.load()
	if err != nil {
		return nil, err
	}
	return ecdsa.SignASN1(rand.Reader, key, digest)
}

// PublicKey implements Signer.
func (f KeyFile) PublicKey(context.Context) (*ecdsa.PublicKey, error) {
	key, err := f.load()
	if err != nil {
		return nil, err
	}
	return &key.PublicKey, nil
}

// load returns the key, having created it if there is none.
func (f KeyFile) load() (*ecdsa.PrivateKey, error) {
	text, err := f.readOrCreate()
	if err != nil {
		return nil, fmt.Errorf("cannot read the signing key: %w", err)
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, fmt.Errorf("the signing key %s is not in PEM form", f)
	}
	return x509.ParseECPrivateKey(block.Bytes)
}

func (f KeyFile) readOrCreate() ([]byte, error) {
	text, err := os.ReadFile(string(f))
	if !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if err := f.create(); err != nil {
		return nil, err
	}
	return os.ReadFile(string(f))
}

// create writes a new key to a draft, and links that into place, so that no reader sees half a file. If another process
// has just done the same, its key stands.
func (f KeyFile) create() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(string(f)), "key")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	writeErr := pem.Encode(draft, &pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded})
	if err := errors.Join(writeErr, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), string(f)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// PublicKey is a key in the form that people keep.
type PublicKey struct {
	// ID is the SHA-256 of the key's DER form.
	ID  string `json:"id"`
	PEM string `json:"pem"`
}

// Describe gives a key in the form that people keep.
func Describe(key *ecdsa.PublicKey) (PublicKey, error) {
	encoded, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return PublicKey{}, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: encoded})
	return PublicKey{ID: SHA256(encoded), PEM: string(text)}, nil
}

// ParsePublicKey reads what Describe wrote.
func ParsePublicKey(text []byte) (*ecdsa.PublicKey, error) {
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // anything else is refused below
		if key, ok := parsed.(*ecdsa.PublicKey); ok && key.Curve == elliptic.P256() {
			return key, nil
		}
	}
	return nil, errors.New("it is not an ECDSA P-256 public key in PEM form, as weir key prints")
}
