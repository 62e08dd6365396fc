package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/store"
)

// SessionPrefix starts the secret of every session and sign-in link.
const SessionPrefix = "session_"

const sessions = "sessions"

// Session is a person's stay in the console. Only the digest of its secret is stored.
type Session struct {
	stored
	Format int       `json:"format"`
	Actor  Actor     `json:"actor"`
	Roles  []string  `json:"roles"`
	Groups []string  `json:"groups,omitempty"`
	Ends   time.Time `json:"ends"`
	// RedeemBy is set for a sign-in link, which is good only for being exchanged, once, for a session.
	RedeemBy time.Time `json:"redeem_by,omitzero"`
	// Token is the digest of the bearer token that it came from, if Weir created that. It ends with the token.
	Token string `json:"token,omitempty"`
}

func sessionKey(secret string) store.Key {
	return store.Key{Partition: sessions, Sort: digestOf([]byte(secret))}
}

func (s Session) over() bool {
	return now().After(s.Ends) || !s.RedeemBy.IsZero() && now().After(s.RedeemBy)
}

// OpenSession stores a session for whoever presented a token, and returns its secret.
func (e *Engine) OpenSession(ctx context.Context, session Session, token string) (string, error) {
	if _, issued, err := e.FindToken(ctx, token); err != nil {
		return "", err
	} else if issued {
		session.Token = credentialKey(token).Sort
	}
	if err := e.sweepSessions(ctx); err != nil {
		return "", err
	}
	return e.putSession(ctx, &change{}, session)
}

func (e *Engine) putSession(ctx context.Context, c *change, session Session) (string, error) {
	secret := SessionPrefix + rand.Text()
	session.Format = format
	c.put(sessionKey(secret), store.Absent, session)
	return secret, e.commit(ctx, c)
}

// sweepSessions removes more than each sign-in adds. Digests are in no order, so any page is a fair sample.
func (e *Engine) sweepSessions(ctx context.Context) error {
	items, err := e.options.Store.List(ctx, store.Query{Partition: sessions, Limit: store.MaxWrites})
	if err != nil {
		return err
	}
	var c change
	for _, item := range items {
		var session Session
		if err := decode(item, &session); err != nil {
			return err
		}
		if session.over() {
			c.remove(item.Key)
		}
	}
	if len(c.writes) == 0 {
		return nil
	}
	return e.commitUnlessBeaten(ctx, &c)
}

// FindSession returns false for one that is unknown or over, or whose token has been revoked.
func (e *Engine) FindSession(ctx context.Context, secret string) (session Session, found bool, err error) {
	if err := e.get(ctx, sessionKey(secret), &session); err != nil || !session.exists() || session.over() {
		return Session{}, false, err
	}
	if session.Format > format {
		return Session{}, false, refuseNewer("this session", session.Format, format)
	}
	if session.Token == "" {
		return session, true, nil
	}
	var credential Credential
	err = e.get(ctx, store.Key{Partition: bearerTokens, Sort: session.Token}, &credential)
	return session, credential.exists(), err
}

// RedeemLink exchanges a link that FindSession returned for the secret of a session.
func (e *Engine) RedeemLink(ctx context.Context, secret string, link Session) (string, error) {
	var c change
	c.removeAt(sessionKey(secret), link.revision)
	link.RedeemBy = time.Time{}
	opened, err := e.putSession(ctx, &c, link)
	if errors.Is(err, store.ErrConflict) {
		return "", refuse(Conflict, "this link has been used")
	}
	return opened, err
}

// CloseSession ends a session, if there is one.
func (e *Engine) CloseSession(ctx context.Context, secret string) error {
	return e.discard(ctx, sessionKey(secret), store.Any)
}
