package postgres

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Extract implements warehouse.Extractor.
func (db *database) Extract(ctx context.Context, query string, work func(warehouse.Batches) error) error {
	return db.extract(ctx, query, func(s *session, columns []warehouse.Column) error {
		return work(s.beginExtraction(ctx, query, columns))
	})
}

// Extract implements warehouse.Extractor.
func (s *snapshot) Extract(ctx context.Context, query string, work func(warehouse.Batches) error) error {
	if err := s.ready(ctx); err != nil {
		return err
	}
	described, err := s.session.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return explain(ctx, err)
	}
	e := s.session.beginExtraction(ctx, query, columnsOf(described.Fields))
	err = work(e)
	_, unread := e.reader.Close()
	return cmp.Or(err, explain(ctx, unread), s.checkOpen())
}

// beginExtraction has each type that Weir knows travel in binary. Any other travels as text, which another database can
// read.
func (s *session) beginExtraction(ctx context.Context, query string, columns []warehouse.Column) *extraction {
	formats := make([]int16, len(columns))
	for i, column := range columns {
		if column.Type.Kind != rows.Other {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	return &extraction{ctx: ctx, columns: columns, reader: s.conn.ExecParams(ctx, query, nil, nil, nil, formats)}
}

// extract describes a query, in the transaction in which work runs it. Its connection is not one of the pool's, since
// the caller may hold one of those while it waits for the rows.
func (db *database) extract(ctx context.Context, query string, work func(*session, []warehouse.Column) error) error {
	config := db.pool.Config().ConnConfig.Config
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 256<<10), w)
	}
	conn, err := pgconn.ConnectConfig(ctx, &config)
	if err != nil {
		return explain(ctx, err)
	}
	s := &session{conn: conn}
	defer func() {
		s.endIfLost(ctx)
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		_ = conn.Close(cleanup) // it has only read
	}()
	begin := "begin isolation level repeatable read read only; "
	if db.exported != "" {
		begin += "set transaction snapshot " + literal(db.exported) + "; "
	}
	begin += backendOf(conn).forTransaction
	if db.unfiltered {
		begin += refusePolicies
	}
	if err := s.start(ctx, begin); err != nil {
		return err
	}
	columns, err := s.queryColumns(ctx, query, portableType)
	if err != nil {
		return err
	}
	if err := work(s, columns); err != nil || db.exported == "" {
		return err
	}
	return s.refuseRewritten(ctx)
}

// DescribeQuery implements warehouse.QueryDescriber.
func (s *session) DescribeQuery(ctx context.Context, query string) ([]warehouse.Column, error) {
	return s.queryColumns(ctx, query, exactType)
}

// These name a type, given its oid and its modifier.
const (
	exactType = "format_type(%d, %d)"
	// portableType is text in place of a type that another database may lack, such as an enum.
	portableType = `(select case when oid < 10000 and typtype <> 'p' then format_type(oid, %[2]d)
		when typcategory = 'A' then 'text[]' else 'text' end from pg_type where oid = %[1]d)`
)

func (s *session) queryColumns(ctx context.Context, query, typeName string) ([]warehouse.Column, error) {
	described, err := s.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, explainIn(ctx, err, query)
	}
	fields := described.Fields
	if len(fields) == 0 {
		return nil, errors.New("the query has no columns")
	}
	types := make([]string, len(fields))
	for i, field := range fields {
		types[i] = fmt.Sprintf(typeName, field.DataTypeOID, field.TypeModifier)
	}
	natives, err := warehouse.All(ctx, s, "select "+strings.Join(types, ", "))
	if err != nil {
		return nil, err
	}
	columns := make([]warehouse.Column, len(fields))
	for i, field := range fields {
		columns[i] = warehouse.Column{
			Name: field.Name, Type: typeOf(field.DataTypeOID, int(field.TypeModifier)), Native: warehouse.Text(natives[0][i]),
		}
	}
	return columns, nil
}

type extraction struct {
	ctx     context.Context
	reader  *pgconn.ResultReader
	columns []warehouse.Column
}

func (e *extraction) Columns() []warehouse.Column { return e.columns }

func (e *extraction) Next() (*rows.Batch, error) {
	return warehouse.Gather(len(e.columns), e.add, func() error {
		_, err := e.reader.Close()
		return explain(e.ctx, err)
	})
}

func (e *extraction) add(batch *rows.Batch) bool {
	if !e.reader.NextRow() {
		return false
	}
	row := batch.Add()
	for i, raw := range e.reader.Values() {
		decode(raw, e.columns[i].Type.Kind, &row[i], batch)
	}
	return true
}
