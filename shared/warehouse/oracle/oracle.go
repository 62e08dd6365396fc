// Package oracle is the warehouse.Database for Oracle Database, 19c or later.
package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
	"github.com/weir-etl/weir/shared/warehouse/stages"
)

var errURL = errors.New("the Oracle URL is not valid: write oracle://USER:PASSWORD@HOST:PORT/SERVICE, " +
	"with any @ / ? # or % in the password percent-encoded, and check its options and the files that they name")

var server = sqlconn.Driver{Name: "Oracle", Column: resultColumn, Explain: explain}

var _ sqlconn.TypedRows = (*goora.DataSet)(nil)

type database struct {
	stages.Notes
	// dsn is the URL as the driver takes it.
	dsn string
	// encrypted is set if a connection must be.
	encrypted bool
}

// Open returns a database that connects on each use. The path of a wallet starts at dir.
func Open(_ context.Context, url, dir string) (warehouse.Database, error) {
	address, options, ok := sqlconn.ParseURL(url)
	if !ok {
		return nil, errURL
	}
	if address.Port() == "" {
		address.Host = net.JoinHostPort(address.Hostname(), "1521")
	}
	if wallet := options.Get("wallet"); wallet != "" && !filepath.IsAbs(wallet) {
		options.Set("wallet", filepath.Join(dir, wallet))
	}
	for name, value := range map[string]string{"program": "weir", "prefetch_rows": "1000"} {
		if !options.Has(name) {
			options.Set(name, value)
		}
	}
	// The driver would put each DATE in the server's zone, and so move one that falls in an hour that its clocks skip.
	options.Set("server location", "UTC")
	address.RawQuery = options.Encode()
	config, err := goora.ParseConfig(address.String())
	if err != nil {
		return nil, errURL
	}
	encrypted := requireEncryption(options, config)
	address.RawQuery = options.Encode()
	db := &database{dsn: address.String(), encrypted: encrypted}
	db.DB = db
	return db, nil
}

func (*database) Dialect() warehouse.Dialect { return dialect }

func (*database) Close() error { return nil }

func (db *database) Read(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.connect(ctx, nil, func(s *session) error {
		if err := s.stopCommitting(ctx); err != nil {
			return err
		}
		if err := s.Script(ctx, readOnly); err != nil {
			return err
		}
		return work(snapshot{s})
	})
}

func (db *database) Transact(ctx context.Context, log io.Writer, work func(warehouse.Tx) error) error {
	tx := &transaction{}
	err := db.connect(ctx, log, func(s *session) error {
		if s.hasPending(ctx) {
			db.sweep(ctx)
		}
		if err := tx.begin(ctx, s, db.sideConnection); err != nil {
			return err
		}
		if err := work(tx); err != nil {
			return err
		}
		return s.Script(ctx, "commit")
	})
	if tx.changes.Made {
		// If this sweep fails, the next transaction does it.
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		db.sweep(cleanup)
	}
	return err
}

func (db *database) Session(ctx context.Context, log io.Writer, work func(warehouse.Writer) error) error {
	return db.connect(ctx, log, func(s *session) error { return work(s) })
}

// sessionSettings makes Weir's work the same on any server, and lets '2026-11-30' stand for a date.
const sessionSettings = `alter session set nls_date_format = 'YYYY-MM-DD HH24:MI:SS' nls_timestamp_format = 'YYYY-MM-DD HH24:MI:SS.FF'
	nls_timestamp_tz_format = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM' nls_numeric_characters = '.,' nls_calendar = 'GREGORIAN'
	nls_sort = 'BINARY' nls_comp = 'BINARY' time_zone = '+00:00' ddl_lock_timeout = 60`

func (db *database) connect(ctx context.Context, log io.Writer, work func(*session) error) error {
	conn, err := server.Connect(ctx, func(socket *sqlconn.Socket) (driver.Connector, error) {
		connector := goora.NewConnector(db.dsn)
		connector.(*goora.OracleConnector).Dialer(socket)
		if db.encrypted {
			connector.(*goora.OracleConnector).Dialer(encryptedSocket{socket})
		}
		return connector, nil
	})
	if err != nil {
		return adviseOnEncryption(err)
	}
	defer conn.Close(ctx, "rollback")
	s := &session{Conn: conn, log: log}
	if err := s.readSettings(ctx); err != nil {
		return err
	}
	return work(s)
}

// The server's error numbers that Weir acts on.
const (
	noSuchTable       = 942
	newerThanSnapshot = 1466
	noSuchObject      = 6564
	badPLSQL          = 6550
	compiledBadly     = 24344
)

// serverError words the server's error on one line.
type serverError struct{ cause *network.OracleError }

func (e serverError) Error() string {
	message, _, _ := strings.Cut(e.cause.Error(), " error occur at position")
	return strings.Join(strings.Fields(message), " ")
}

func (e serverError) Unwrap() error { return e.cause }

func explain(err error) error {
	if cause, ok := errors.AsType[*network.OracleError](err); ok {
		return serverError{cause}
	}
	return err
}

func is(err error, numbers ...int) bool {
	cause, ok := errors.AsType[*network.OracleError](err)
	return ok && slices.Contains(numbers, cause.ErrCode)
}
