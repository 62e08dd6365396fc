// Package auth keeps the bearer tokens that Weir creates, and the sessions of the console. It stores only the digests
// of their secrets.
package auth

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Registry holds the tokens and the sessions of a store.
type Registry struct{ records *state.Store }

// New returns the registry of a store.
func New(records *state.Store) *Registry { return &Registry{records: records} }

// tokenPartition is the partition of the credentials, by the digest of their token.
const tokenPartition = "tokens"

// Credential is what a bearer token stands for. Only the token's digest is stored.
type Credential struct {
	state.Stored
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Groups  []string  `json:"groups,omitempty"`
	Created time.Time `json:"created"`
}

// TokenPrefix starts every bearer token that Weir creates.
const TokenPrefix = "weir_"

func credentialKey(token string) store.Key {
	return store.Key{Partition: tokenPartition, Sort: proof.SHA256([]byte(token))}
}

// CreateToken returns a new bearer token, which cannot be shown again.
func (r *Registry) CreateToken(
	ctx context.Context, actor ledger.Actor, name, role string, groups []string,
) (string, error) {
	token := TokenPrefix + rand.Text()
	var c state.Change
	c.Put(credentialKey(token), store.Absent, Credential{Name: name, Role: role, Groups: groups, Created: state.Now()})
	detail := strings.Join(append([]string{name, "as " + role}, groups...), ", ")
	return token, r.commitToProject(ctx, c, ledger.Entry{Actor: actor, Event: "token created", Detail: detail})
}

// RevokeTokens ends every token that was created under a name.
func (r *Registry) RevokeTokens(ctx context.Context, actor ledger.Actor, name string) error {
	items, err := r.records.ListItems(ctx, store.Query{Partition: tokenPartition})
	if err != nil {
		return err
	}
	revoked := false
	for _, item := range items {
		var credential Credential
		if err := state.Decode(item, &credential); err != nil {
			return err
		}
		if credential.Name != name {
			continue
		}
		var c state.Change
		c.Remove(item.Key)
		entry := ledger.Entry{Actor: actor, Event: "token revoked", Detail: name + ", as " + credential.Role}
		if err := r.commitToProject(ctx, c, entry); err != nil {
			return err
		}
		revoked = true
	}
	if !revoked {
		return refusal.NotFoundf("there is no token for %q", name)
	}
	return nil
}

// Credentials lists what the tokens stand for.
func (r *Registry) Credentials(ctx context.Context) ([]Credential, error) {
	return state.List[Credential](ctx, r.records, store.Query{Partition: tokenPartition})
}

// FindToken returns what a token stands for. It does not find one that Weir did not create, or has revoked.
func (r *Registry) FindToken(ctx context.Context, token string) (Credential, bool, error) {
	var credential Credential
	err := r.records.Get(ctx, credentialKey(token), &credential)
	return credential, credential.Exists(), err
}

// commitToProject commits a change together with its entry in the project's ledger. Each try starts from a copy of it.
func (r *Registry) commitToProject(ctx context.Context, base state.Change, entry ledger.Entry) error {
	return state.RetryConflicts(func() error {
		head, err := r.records.Head(ctx)
		if err != nil {
			return err
		}
		c := base
		c.PutHead(head, entry)
		return r.records.Commit(ctx, &c)
	})
}
