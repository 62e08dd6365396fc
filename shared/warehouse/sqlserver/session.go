package sqlserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// session is one connection.
type session struct {
	*sqlconn.Conn
	// begun tells the transaction that Weir began, and its depth, from any other. It is empty if Weir began none.
	begun string
}

func (*session) Dialect() warehouse.Dialect { return dialect }

func (s *session) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	return s.Conn.Query(ctx, nest(sql))
}

const whichTransaction = "concat(current_transaction_id(), '/', @@trancount)"

func (s *session) begin(ctx context.Context) error {
	found, err := s.Texts(ctx, "begin transaction; select "+whichTransaction)
	if err == nil {
		s.begun = found[0][0]
	}
	return err
}

// checkTransaction fails if the transaction is no longer the one that Weir began. It also returns how many rows the
// last statement changed.
func (s *session) checkTransaction(ctx context.Context) (int64, error) {
	found, err := s.Texts(ctx, "select rowcount_big(), "+whichTransaction)
	if err != nil {
		return 0, err
	}
	if s.begun != "" && found[0][1] != s.begun {
		return 0, s.Note(ctx, warehouse.ErrTransactionEnded)
	}
	return strconv.ParseInt(found[0][0], 10, 64)
}

var changingWords = []string{"insert", "update", "delete", "into", "exec", "execute"}

// Exec counts the rows of one statement exactly. For a longer batch it has only the driver's total, which includes
// those that were selected, and those that triggers changed.
func (s *session) Exec(ctx context.Context, sql string) (int64, error) {
	statement, several := sqltext.Query(sql, sqltext.SQLServer)
	changes, previous := 0, ""
	for _, word := range words(sql) {
		if slices.Contains(changingWords, word) && previous != "insert" {
			changes++
		}
		previous = word
	}
	batches, _ := sqltext.Split(sql, sqltext.SQLServer)
	if s.begun != "" && slices.ContainsFunc(batches, sqltext.Statement.ControlsTransaction) {
		return 0, s.Note(ctx, warehouse.ErrTransactionEnded)
	}
	total, err := s.Run(ctx, nest(sql))
	if err != nil {
		return 0, err
	}
	last, err := s.checkTransaction(ctx)
	switch {
	case changes == 0:
		return 0, err
	case several == nil && (changes == 1 || statement.Verb() == "merge"):
		return last, err
	}
	return total, err
}

// transaction is a warehouse.Tx.
type transaction struct{ *session }

func (tx transaction) Lock(ctx context.Context, name string) error {
	found, err := tx.Texts(ctx, fmt.Sprintf(`declare @outcome int;
		exec @outcome = sys.sp_getapplock @Resource = N'weir %x', @LockMode = 'Exclusive', @LockOwner = 'Transaction';
		select @outcome`, sha256.Sum256([]byte(name))))
	if err == nil && sqlconn.Number(found[0][0]) < 0 {
		err = tx.Note(ctx, fmt.Errorf("cannot take the lock %q: sp_getapplock returned %s (-1 is a timeout, "+
			"and -3 a deadlock)", name, found[0][0]))
	}
	return err
}

// Share is Lock. Readers wait for writers here, so two loads that each added up the table would deadlock.
func (tx transaction) Share(ctx context.Context, name string) error { return tx.Lock(ctx, name) }

// unnumbered is the FROM clause for a query's rows. The join keeps SELECT INTO from copying an IDENTITY.
func unnumbered(query string) string {
	return "(" + query + ") source left join (select 1 as one) nothing on 1 = 0"
}

// Keep makes a table that whoever may read its whole schema may read.
func (tx transaction) Keep(ctx context.Context, table, query string) (int64, error) {
	const pattern = "#weir_pattern"
	if _, err := tx.Exec(ctx, "select top (0) source.* into "+pattern+" from "+unnumbered(query)); err != nil {
		return 0, err
	}
	shape, err := tx.Describe(ctx, pattern)
	if err != nil {
		return 0, err
	}
	// Its columns are made anew, since a copy of a ROWVERSION would take no values.
	if err := tx.Script(ctx, "drop table "+pattern,
		dialect.CreateTable(table, dialect.Definitions(shape.Columns))); err != nil {
		return 0, err
	}
	return tx.Exec(ctx, "insert into "+table+" select * from ("+query+") source")
}

func (tx transaction) Materialize(ctx context.Context, query string) ([]warehouse.Column, int64, error) {
	held := dialect.ScratchName(warehouse.MaterializedTable)
	count, err := tx.Exec(ctx, fmt.Sprintf("select row_number() over (order by (select null)) as %s, "+
		"source.* into %s from %s", warehouse.RowNumber, held, unnumbered(query)))
	if err != nil {
		return nil, 0, err
	}
	table, err := tx.Describe(ctx, held)
	if err != nil {
		return nil, 0, err
	}
	return table.Columns[1:], count, nil
}

// Sum widens the column, since a sum of ints is an int.
func (tx transaction) Sum(ctx context.Context, table string, column warehouse.Column, where string) (*rows.Sum, error) {
	value := dialect.Quote(column.Name)
	if t := column.Type; t.Kind == rows.Int || t.Kind == rows.Decimal && fitsDecimal(t) {
		value = fmt.Sprintf("sum(cast(%s as decimal(38,%d)))", value, t.Scale)
	}
	return warehouse.AddUp(ctx, tx, fmt.Sprintf("select %s from %s where %s", value, table, where))
}
