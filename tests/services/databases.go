package services

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"

	"github.com/weir-etl/weir/tests/skip"
)

// remedies say how to get each database's server.
var remedies = map[string]string{
	"PostgreSQL": "run make test with PostgreSQL or micromamba on PATH, or set WEIR_TEST_POSTGRES to a server's URL",
	"MySQL":      "run make test with mysqld or micromamba on PATH, or set WEIR_TEST_MYSQL to a server's URL",
	"MariaDB":    "run make test with mariadbd on PATH, or set WEIR_TEST_MARIADB to a server's URL",
}

// Postgres returns the URL of an empty database, which is dropped when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	address := serverURL(t, "PostgreSQL", "WEIR_TEST_POSTGRES")
	return newDatabase(t, address, "", " with (force)", func(statement string) {
		conn, err := pgx.Connect(context.Background(), address.String())
		must(t, err)
		defer conn.Close(context.Background())
		_, err = conn.Exec(context.Background(), statement)
		must(t, err)
	})
}

// MySQL returns the URL of an empty database on MySQL or MariaDB, which is dropped when the test ends.
func MySQL(t testing.TB) string {
	t.Helper()
	address := serverURL(t, "MySQL", "WEIR_TEST_MYSQL")
	return newDatabase(t, address, " character set utf8mb4", "", func(statement string) {
		db := connectMySQL(t, address)
		defer db.Close()
		_, err := db.ExecContext(context.Background(), statement)
		must(t, err)
	})
}

// serverURL skips the test unless the variable names a server.
func serverURL(t testing.TB, suite, variable string) url.URL {
	t.Helper()
	if os.Getenv(variable) == "" {
		skip.Missing(t, suite, remedies[suite])
	}
	address, err := url.Parse(os.Getenv(variable))
	if err != nil {
		t.Fatal(variable + " is not a URL")
	}
	return *address
}

func newDatabase(t testing.TB, server url.URL, createOptions, dropOptions string, execute func(string)) string {
	name := "weir_test_" + strings.ToLower(rand.Text())
	execute("create database " + name + createOptions)
	t.Cleanup(func() { execute("drop database " + name + dropOptions) })
	server.Path = "/" + name
	return server.String()
}

func connectMySQL(t testing.TB, server url.URL) *sql.DB {
	config := mysql.NewConfig()
	config.Net = "tcp"
	config.Addr = server.Host
	config.User = server.User.Username()
	config.Passwd, _ = server.User.Password()
	db, err := sql.Open("mysql", config.FormatDSN())
	must(t, err)
	return db
}
