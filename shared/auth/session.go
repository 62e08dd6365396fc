package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// SessionPrefix starts the secret of every session and sign-in link.
const SessionPrefix = "session_"

// sessionPartition holds the sessions and the sign-in links, by the digest of their secret.
const sessionPartition = "sessions"

// Session is a person's stay in the console. Only the digest of its secret is stored.
type Session struct {
	state.Stored
	Format int          `json:"format"`
	Actor  ledger.Actor `json:"actor"`
	Roles  []string     `json:"roles"`
	Groups []string     `json:"groups,omitempty"`
	Ends   time.Time    `json:"ends"`
	// RedeemBy is set for a sign-in link, which is good only for being exchanged, once, for a session.
	RedeemBy time.Time `json:"redeem_by,omitzero"`
	// Token is the digest of the bearer token that opened the session, if Weir created that token. Revoking the token
	// ends the session.
	Token string `json:"token,omitempty"`
}

func sessionKey(secret string) store.Key {
	return store.Key{Partition: sessionPartition, Sort: proof.SHA256([]byte(secret))}
}

func (s Session) expired() bool {
	now := state.Now()
	unredeemed := !s.RedeemBy.IsZero() && now.After(s.RedeemBy)
	return now.After(s.Ends) || unredeemed
}

// OpenSession stores a session for whoever presented a token, and returns its secret.
func (r *Registry) OpenSession(ctx context.Context, session Session, token string) (string, error) {
	_, issued, err := r.FindToken(ctx, token)
	if err != nil {
		return "", err
	}
	if issued {
		session.Token = credentialKey(token).Sort
	}
	if err := r.sweepSessions(ctx); err != nil {
		return "", err
	}
	return r.putSession(ctx, &state.Change{}, session)
}

// putSession commits a change together with a session, and returns the session's new secret.
func (r *Registry) putSession(ctx context.Context, c *state.Change, session Session) (string, error) {
	secret := SessionPrefix + rand.Text()
	session.Format = state.Format
	c.Put(sessionKey(secret), store.Absent, session)
	return secret, r.records.Commit(ctx, c)
}

// sweepSessions removes the expired sessions from one page of them. That keeps up with the sign-ins, each of which
// adds only one: digests are in no order, so the first page is a fair sample.
func (r *Registry) sweepSessions(ctx context.Context) error {
	items, err := r.records.ListItems(ctx, store.Query{Partition: sessionPartition, Limit: store.MaxWrites})
	if err != nil {
		return err
	}
	var c state.Change
	for _, item := range items {
		var session Session
		if err := state.Decode(item, &session); err != nil {
			return err
		}
		if session.expired() {
			c.Remove(item.Key)
		}
	}
	if c.Empty() {
		return nil
	}
	return r.records.CommitUnlessBeaten(ctx, &c)
}

// FindSession looks up a session or a sign-in link by its secret. It does not find one that has expired, or whose
// token has been revoked.
func (r *Registry) FindSession(ctx context.Context, secret string) (session Session, found bool, err error) {
	if err := r.records.Get(ctx, sessionKey(secret), &session); err != nil {
		return Session{}, false, err
	}
	if !session.Exists() || session.expired() {
		return Session{}, false, nil
	}
	if session.Format > state.Format {
		return Session{}, false, refusal.Newer("this session", session.Format, state.Format)
	}
	if session.Token == "" {
		return session, true, nil
	}
	var credential Credential
	err = r.records.Get(ctx, store.Key{Partition: tokenPartition, Sort: session.Token}, &credential)
	return session, credential.Exists(), err
}

// RedeemLink exchanges a link that FindSession returned for the secret of a session.
func (r *Registry) RedeemLink(ctx context.Context, secret string, link Session) (string, error) {
	var c state.Change
	c.RemoveAt(sessionKey(secret), link.Revision())
	link.RedeemBy = time.Time{}
	opened, err := r.putSession(ctx, &c, link)
	if errors.Is(err, store.ErrConflict) {
		return "", refusal.Conflictf("this link has been used")
	}
	return opened, err
}

// CloseSession ends a session, if there is one.
func (r *Registry) CloseSession(ctx context.Context, secret string) error {
	return r.records.Remove(ctx, sessionKey(secret), store.Any)
}
