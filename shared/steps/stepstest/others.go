package stepstest

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Begin runs statements in a transaction, which stays open until commit is called or the test ends.
func Begin(t testing.TB, db warehouse.Database, statements ...string) (commit func()) {
	t.Helper()
	begun := make(chan struct{})
	release := make(chan struct{})
	ended := make(chan error, 1)
	go func() {
		ended <- db.Transact(context.WithoutCancel(t.Context()), nil, func(tx warehouse.Tx) error {
			if err := warehouse.ExecAll(t.Context(), tx, statements...); err != nil {
				return err
			}
			close(begun)
			<-release
			return nil
		})
	}()
	select {
	case err := <-ended:
		t.Fatal(err)
	case <-begun:
	}
	commit = sync.OnceFunc(func() {
		close(release)
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(commit)
	return commit
}

// OrdinaryUser makes a user of PostgreSQL or MySQL who owns nothing, and gives the URL by which it reads the tables
// that a database has so far. On PostgreSQL it may also create tables.
func (s *Site) OrdinaryUser(t testing.TB) string {
	t.Helper()
	address, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	name := "weir_" + strings.ToLower(rand.Text())
	password := rand.Text()
	create := []string{
		"create user " + name + " password '" + password + "'",
		"grant select on all tables in schema public to " + name, "grant create on schema public to " + name,
	}
	drop := []string{"drop owned by " + name, "drop user " + name}
	if s.Is("mysql") {
		create = []string{
			"create user " + name + " identified by '" + password + "'",
			"grant select on " + address.Path[1:] + ".* to " + name,
		}
		drop = drop[1:]
	}
	s.Exec(t, create...)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		for _, statement := range drop {
			err := s.DB.Session(ctx, nil, func(w warehouse.Writer) error {
				_, err := w.Exec(ctx, statement)
				return err
			})
			if err != nil {
				t.Error(err)
			}
		}
	})
	address.User = url.UserPassword(name, password)
	return address.String()
}
