// Package sqlserver is the warehouse.Database for Microsoft SQL Server, 2017 or later.
package sqlserver

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
	"github.com/weir-etl/weir/shared/warehouse/stages"
)

var errURL = errors.New("the SQL Server URL is not valid: write sqlserver://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with any @ / ? # or % in the password percent-encoded, and check its options and the files that they name")

var server = sqlconn.Driver{Name: "SQL Server", Column: resultColumn, Text: specialText, Explain: explain, Drains: true}

var _ sqlconn.TypedRows = (*mssql.Rows)(nil)

type database struct {
	stages.Notes
	// dsn is the URL as the driver takes it.
	dsn string
	// serializable reads under locks, in a database that has no snapshots.
	serializable bool
}

// Open returns a database that connects on each use. The path of a certificate starts at dir.
func Open(_ context.Context, url, dir string) (warehouse.Database, error) {
	address, options, ok := sqlconn.ParseURL(url)
	if !ok {
		return nil, errURL
	}
	// If the URL has the option database, its path names an instance, as the driver expects. Otherwise the path is the
	// database.
	if !options.Has("database") {
		options.Set("database", strings.Trim(address.Path, "/"))
		address.Path = ""
	}
	isolation := options.Get("isolation")
	if options.Get("database") == "" || isolation != "" && isolation != "serializable" {
		return nil, errURL
	}
	secure(options, dir)
	if !options.Has("app name") {
		options.Set("app name", "weir")
	}
	options.Set("log", fmt.Sprint(uint64(msdsn.LogMessages)))
	// Each of these would change values on their way.
	for _, name := range []string{"isolation", msdsn.Timezone, msdsn.GuidConversion} {
		options.Del(name)
	}
	address.RawQuery = options.Encode()
	db := &database{dsn: address.String(), serializable: isolation != ""}
	db.DB = db
	if _, err := msdsn.Parse(db.dsn); err != nil {
		return nil, errURL
	}
	return db, nil
}

func (*database) Dialect() warehouse.Dialect { return dialect }

func (*database) Close() error { return nil }

func (db *database) Read(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.connect(ctx, nil, func(s *session) error {
		reader := &snapshot{session: s}
		if err := reader.begin(ctx, db.serializable); err != nil {
			return err
		}
		return work(reader)
	})
}

func (db *database) Transact(ctx context.Context, log io.Writer, work func(warehouse.Tx) error) error {
	return db.connect(ctx, log, func(s *session) error {
		s.Strict = true
		if err := s.begin(ctx); err != nil {
			return err
		}
		if err := work(transaction{s}); err != nil {
			return err
		}
		// This also fails if a procedure has left a transaction of its own open, whose count a COMMIT would only lower.
		if _, err := s.checkTransaction(ctx); err != nil {
			return err
		}
		return s.Script(ctx, "commit transaction")
	})
}

func (db *database) Session(ctx context.Context, log io.Writer, work func(warehouse.Writer) error) error {
	return db.connect(ctx, log, func(s *session) error {
		if err := work(s); err != nil {
			return err
		}
		open, err := s.Texts(ctx, "select @@trancount")
		if err == nil && open[0][0] != "0" {
			return warehouse.ErrTransactionOpen
		}
		return err
	})
}

// sessionSettings makes Weir's work the same on any server. With XACT_ABORT, a batch stops at its first error.
const sessionSettings = `set quoted_identifier, ansi_nulls, ansi_warnings, ansi_padding, ansi_null_dflt_on, concat_null_yields_null, arithabort, xact_abort on;
	set nocount, numeric_roundabort, implicit_transactions off; set dateformat ymd; set textsize 2147483647;
	set transaction isolation level read committed`

func (db *database) connect(ctx context.Context, log io.Writer, work func(*session) error) error {
	messages := &printed{}
	conn, err := server.Connect(ctx, func(socket *sqlconn.Socket) (driver.Connector, error) {
		own := &mssql.Driver{}
		own.SetContextLogger(messages)
		connector, err := own.OpenConnector(db.dsn)
		if err != nil {
			return nil, errURL
		}
		connector.(*mssql.Connector).Dialer = socket
		return connector, nil
	})
	if err != nil {
		return adviseOnEncryption(err)
	}
	defer conn.Close(ctx, "if @@trancount > 0 rollback transaction")
	if err := conn.Script(ctx, sessionSettings); err != nil {
		return err
	}
	messages.log = log
	return work(&session{Conn: conn})
}

// printed passes on what PRINT says.
type printed struct{ log io.Writer }

func (p *printed) Log(_ context.Context, category msdsn.Log, message string) {
	if p.log != nil && category == msdsn.LogMessages {
		fmt.Fprintln(p.log, message)
	}
}

// serverError has every message of a failure, since the first often says more than the last.
type serverError struct{ cause mssql.Error }

func (e serverError) Error() string {
	all := e.cause.All
	if len(all) == 0 {
		all = []mssql.Error{e.cause}
	}
	parts := make([]string, len(all))
	for i, one := range all {
		place := ""
		if one.ProcName != "" {
			place = fmt.Sprintf(", in %s at line %d", one.ProcName, one.LineNo)
		} else if one.LineNo > 1 {
			place = fmt.Sprintf(", at line %d of the batch", one.LineNo)
		}
		parts[i] = fmt.Sprintf("%s (error %d%s)", strings.TrimSuffix(one.Message, "."), one.Number, place)
	}
	return strings.Join(parts, ". ")
}

func (e serverError) Unwrap() error { return e.cause }

func explain(err error) error {
	if cause, ok := errors.AsType[mssql.Error](err); ok {
		return serverError{cause}
	}
	return err
}
