package faults

import (
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"       // registers the driver
	_ "github.com/ncruces/go-sqlite3/driver" // registers the driver

	"github.com/weir-etl/weir/tests/services"
)

// Database is read with its driver alone, so that no fault of Weir's can hide another.
type Database struct {
	*sql.DB
	// url is Weir's way to it, which for a server is through the relay.
	url        string
	relay      *relay
	listTables string
}

func (t *Trial) newDatabase(engine, name string) *Database {
	d := &Database{}
	var driver, source string
	switch engine {
	case "sqlite":
		path := filepath.Join(t.Dir, "data", name+".db")
		// Only the warehouse's disk fills.
		if name != "dw" {
			path = filepath.Join(t.Dir, name+".db")
		}
		driver = "sqlite3"
		source = "file:" + path + "?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)"
		d.url = "sqlite:" + path
		d.listTables = "select name from sqlite_schema where type = 'table'"
	case "postgres":
		driver = "pgx"
		source = services.Postgres(t)
		d.url = t.relayed(d, source, "sslmode=disable")
		d.listTables = "select tablename from pg_tables where schemaname = 'public'"
	case "mysql":
		direct := services.MySQL(t)
		address, err := url.Parse(direct)
		t.must(err)
		config := mysql.NewConfig()
		config.Net = "tcp"
		config.Addr = address.Host
		config.User = address.User.Username()
		config.DBName = address.Path[1:]
		config.Passwd, _ = address.User.Password()
		driver = "mysql"
		source = config.FormatDSN()
		d.url = t.relayed(d, direct, "ssl-mode=disabled")
		d.listTables = "show tables"
	}
	var err error
	d.DB, err = sql.Open(driver, source)
	t.must(err)
	t.Cleanup(func() { d.Close() })
	return d
}

// relayed gives both databases one relay, which must be able to read what passes. Stalls are noticed sooner than by
// default, so that a trial can hold many.
func (t *Trial) relayed(d *Database, direct, plain string) string {
	address, err := url.Parse(direct)
	t.must(err)
	if t.dw != nil {
		d.relay = t.dw.relay
	} else {
		d.relay = newRelay(t.T, address.Host)
	}
	address.Host = d.relay.address
	address.RawQuery = plain + "&stall_timeout=2&connect_timeout=5"
	return address.String()
}

var noTable = regexp.MustCompile(`no such table|does not exist|doesn't exist`)

// rows runs a query for two numbers. A table that does not exist has no rows.
func (d *Database) rows(query string) (found table, err error) {
	defer func() {
		if err != nil && noTable.MatchString(err.Error()) {
			err = nil
		}
	}()
	result, err := d.Query(query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var r row
		if err := result.Scan(&r.id, &r.n); err != nil {
			return nil, err
		}
		found = append(found, r)
	}
	return found, result.Err()
}

func (d *Database) texts(query string) (found []string, err error) {
	result, err := d.Query(query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var text string
		if err := result.Scan(&text); err != nil {
			return nil, err
		}
		found = append(found, text)
	}
	return found, result.Err()
}

func (t *Trial) texts(query string) []string {
	found, err := t.dw.texts(query)
	t.must(err)
	return found
}

// entries reads a column of one of Weir's own tables, which may not exist.
func (t *Trial) entries(table, column string) []string {
	if !slices.Contains(t.texts(t.dw.listTables), table) {
		return nil
	}
	return t.texts("select " + column + " from " + table)
}

func (t *Trial) exec(d *Database, format string, args ...any) {
	_, err := d.Exec(fmt.Sprintf(format, args...))
	t.must(err)
}

// values writes rows for an INSERT, each with more after its own two.
func (rows table) values(more string) string {
	written := make([]string, len(rows))
	for i, r := range rows {
		written[i] = fmt.Sprintf("(%d, %d%s)", r.id, r.n, more)
	}
	return strings.Join(written, ", ")
}
