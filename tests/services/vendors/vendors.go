// Package vendors gives tests an empty database on SQL Server or Oracle, neither of which make test can start.
package vendors

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
	"github.com/weir-etl/weir/tests/skip"
)

// Given returns, for each engine whose server the environment names, the function that makes a database on it.
func Given() map[string]func(testing.TB) string {
	given := map[string]func(testing.TB) string{}
	for engine, open := range map[string]func(testing.TB) string{sqltext.SQLServer: SQLServer, sqltext.Oracle: Oracle} {
		if os.Getenv(variable(engine)) != "" {
			given[engine] = open
		}
	}
	return given
}

func variable(engine string) string { return "WEIR_TEST_" + strings.ToUpper(engine) }

// SQLServer returns the URL of an empty database, which is dropped when the test ends.
func SQLServer(t testing.TB) string {
	t.Helper()
	address, name, administer := reach(t, sqltext.SQLServer)
	administer("create database "+name, "alter database "+name+" set allow_snapshot_isolation on")
	t.Cleanup(func() {
		administer("alter database "+name+" set single_user with rollback immediate", "drop database "+name)
	})
	address.Path = "/" + name
	return address.String()
}

// Oracle returns the URL of a user with an empty schema, who is dropped when the test ends.
func Oracle(t testing.TB) string {
	t.Helper()
	address, name, administer := reach(t, sqltext.Oracle)
	password := "W1_" + rand.Text()
	administer("create user "+name+" identified by "+password,
		"grant create session, create table, create view, create procedure, create trigger, create sequence, "+
			"unlimited tablespace to "+name,
		"grant execute on sys.dbms_lock to "+name)
	t.Cleanup(func() { administer("drop user " + name + " cascade") })
	address.User = url.UserPassword(name, password)
	return address.String()
}

func reach(t testing.TB, engine string) (address *url.URL, newName string, administer func(...string)) {
	t.Helper()
	server := os.Getenv(variable(engine))
	if server == "" {
		suite := map[string]string{sqltext.SQLServer: "SQL Server", sqltext.Oracle: "Oracle"}[engine]
		skip.Missing(t, suite, "set "+variable(engine)+" to a server's URL")
	}
	db, err := engines.Open(t.Context(), server, "")
	if err != nil {
		t.Fatal(err)
	}
	address, _ = url.Parse(server) // Open has read it
	return address, "weir_test_" + strings.ToLower(rand.Text()), func(statements ...string) {
		ctx := context.Background()
		if err := db.Session(ctx, nil,
			func(w warehouse.Writer) error { return warehouse.ExecAll(ctx, w, statements...) }); err != nil {
			t.Fatal(err)
		}
	}
}
