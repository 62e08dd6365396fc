// Package warehousetest is the conformance suite that every warehouse.Database passes.
package warehousetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/tests/skip"
)

// Quirks is what the suite must be told of an engine: the statements for which there is no portable SQL, and the ways
// in which the engine may differ without any step having to know.
type Quirks struct {
	// Endless inserts into t (n), and takes far longer than any test.
	Endless string
	// Upkeep is a statement that cannot run in a transaction. It may name the table spare.
	Upkeep string
	// Begin starts a transaction. It is empty if a session cannot.
	Begin string
	// Computed defines a column b that is always computed from the column a.
	Computed string
	// Doubler creates a function doubled, which takes an integer and returns twice that. It is empty if there are none.
	Doubler string
	// Trigger creates one that runs for each row that is inserted into t. It is needed only with Dialect.Verbatim.
	Trigger []string
	// Numbered defines a column id that the database numbers from 1, unless it is given a value.
	Numbered string
	// StillIdentity is set if neither the database nor Weir moves that column's numbers on.
	StillIdentity bool
	// LateSnapshot is set if a snapshot of a new table dates from its first query.
	LateSnapshot bool
	// UnnamedRow is set if a refused insert does not say which row was at fault.
	UnnamedRow bool
	// FailureEndsTransaction is set if a query that fails under Tx.Inspect takes the transaction with it.
	FailureEndsTransaction bool
	// UnplacedFaults is set if an error does not say where in its statement it lies.
	UnplacedFaults bool
	// TrimsDecimals is set if a decimal keeps no zeros at its end.
	TrimsDecimals bool
	// Incomparable, if set, is a column type on which = does not work.
	Incomparable string
}

var cases = map[string]func(suite){
	"transactions": transactions, "snapshots": snapshots, "sessions": sessions, "locks": locks,
	"cancellation": cancellation, "inspection": inspection,
	"names and text": namesAndText, "describe": describe, "views": views, "catalogue": catalogue,
	"insert": insert, "decimals": decimals, "refused row": refusedRow, "extremes": extremes,
	"create and drop": createAndDrop, "scratch tables": scratchTables, "own tables": ownTables, "merging": merging,
	"complete dialect": completeDialect, "syntax": syntax, "parameters": parameters, "routines": routines,
	"exact equality": exactEquality, "absence": absence, "ordering": ordering, "grouping": grouping,
	"aggregates": aggregates, "scales": scales, "misfits": misfits, "traits": traits, "verbatim": verbatim,
	"nesting": nesting, "faults": faults, "described queries": describedQueries, "retyping": retyping,
	"view texts": viewTexts, "long decimals": longDecimals, "letter case": letterCase, "numbering": numbering,
}

// Run tests an engine. open returns an empty database.
func Run(t *testing.T, quirks Quirks, open func(*testing.T) warehouse.Database) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := open(t)
			defer db.Close()
			test(suite{t, db, quirks})
		})
	}
}

type suite struct {
	*testing.T
	db     warehouse.Database
	quirks Quirks
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) transact(statements ...string) error {
	return s.within(func(tx warehouse.Tx) error { return warehouse.ExecAll(s.Context(), tx, statements...) })
}

// define runs statements outside any transaction.
func (s suite) define(statements ...string) {
	s.Helper()
	s.must(s.db.Session(s.Context(), nil, func(w warehouse.Writer) error {
		return warehouse.ExecAll(s.Context(), w, statements...)
	}))
}

func (s suite) describe(name string) (table warehouse.Table) {
	s.Helper()
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) (err error) {
		table, err = reader.Describe(s.Context(), name)
		return err
	}))
	return table
}

// text has "|" between values and "; " between rows.
func (s suite) text(reader warehouse.Reader, sql string) string {
	s.Helper()
	found, err := warehouse.All(s.Context(), reader, sql)
	s.must(err)
	lines := make([]string, len(found))
	for i, row := range found {
		cells := make([]string, len(row))
		for j, value := range row {
			cells[j] = "NULL"
			if value != nil {
				cells[j] = *value
			}
		}
		lines[i] = strings.Join(cells, "|")
	}
	return strings.Join(lines, "; ")
}

// stored gives a row as the database keeps it.
func (s suite) stored(row string) string {
	cells := strings.Split(row, "|")
	for i, cell := range cells {
		if s.db.Dialect().EmptyIsNull && (cell == "" || cell == `\x`) {
			cells[i] = "NULL"
		}
	}
	return strings.Join(cells, "|")
}

func (s suite) expect(sql, want string) {
	s.Helper()
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		if got := s.text(reader, sql); got != want {
			s.Errorf("%s\n got %q\nwant %q", sql, got, want)
		}
		return nil
	}))
}

func transactions(s suite) {
	s.define("create table t (n integer)", "insert into t values (1)")
	if s.transact("delete from t", "select nothing") == nil {
		s.Error("a bad statement succeeded")
	}
	s.expect("select n from t", "1")
	if err := s.transact("rollback", "delete from t"); !errors.Is(err, warehouse.ErrTransactionEnded) {
		s.Errorf("ending the transaction gave %v", err)
	}
	s.expect("select n from t", "1")
}

func snapshots(s suite) {
	s.define("create table t (n integer)", "insert into t values (1)")
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		if s.quirks.LateSnapshot {
			s.text(reader, "select n from t")
		}
		s.must(s.transact("update t set n = 2"))
		for _, sql := range []string{"delete from t", "drop table t", "select nothing", "select 1; select 2"} {
			if _, err := warehouse.All(s.Context(), reader, sql); err == nil {
				s.Errorf("a reader ran %q", sql)
			}
		}
		if got := s.text(reader, "select n from t"); got != "1" {
			s.Errorf("the snapshot shows %q", got)
		}
		return nil
	}))
	s.expect("select n from t", "2")
}

func sessions(s suite) {
	if s.quirks.Begin == "" {
		skip.Inapplicable(s, "every statement of a session commits")
	}
	var counts []int64
	s.define("create table spare (n integer)")
	err := s.db.Session(s.Context(), nil, func(w warehouse.Writer) error {
		for _, sql := range []string{
			"create table t (n integer)", "insert into t values (1), (2)", s.quirks.Upkeep, s.quirks.Begin,
			"delete from t",
		} {
			n, err := w.Exec(s.Context(), sql)
			s.must(err)
			counts = append(counts, n)
		}
		return nil
	})
	if !errors.Is(err, warehouse.ErrTransactionOpen) || fmt.Sprint(counts) != "[0 2 0 0 2]" {
		s.Errorf("got %v, %v", counts, err)
	}
	s.expect("select count(*) from t", "2")
}

func locks(s suite) {
	s.define("create table t (n integer)")
	var group errgroup.Group
	for range 12 {
		group.Go(func() error {
			return s.db.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
				if err := tx.Lock(s.Context(), "counter"); err != nil {
					return err
				}
				_, err := tx.Exec(s.Context(), "insert into t select count(*) from t")
				return err
			})
		})
	}
	s.must(group.Wait())
	s.expect("select count(distinct n) from t", "12")
}

func cancellation(s suite) {
	s.define("create table t (n integer)")
	cause := errors.New("the step timed out")
	ctx, cancel := context.WithTimeoutCause(s.Context(), 200*time.Millisecond, cause)
	defer cancel()
	err := s.db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		_, err := tx.Exec(ctx, s.quirks.Endless)
		return err
	})
	if !errors.Is(err, cause) {
		s.Errorf("got %v", err)
	}
	// This would wait for a statement that went on in the server.
	s.define("drop table t")
}

func namesAndText(s suite) {
	d := s.db.Dialect()
	const odd = `it's "中" \ -- ?.[x]` + "`"
	text := d.TypeName(rows.Type{Kind: rows.Text})
	s.define(d.CreateTable(d.Table("Calls"), fmt.Sprintf("%s %s, %s %[2]s", d.Column("CallID"), text, d.Column(odd))),
		fmt.Sprintf("insert into Calls values ('', %s)", d.Text(odd)))
	for _, name := range []string{"order", "a b", `"a.b"`, "it's`", "账单"} {
		s.define(d.CreateTable(d.Table(name), d.Column("select")+" integer"))
		if table := s.describe(name); s.describe(table.SQL).SQL != table.SQL || !s.exists(table.SQL) {
			s.Errorf("%s is not found as %s", name, table.SQL)
		}
	}
	s.expect(fmt.Sprintf("select CallID, %s, null from Calls", d.Column(odd)), s.stored("|"+odd+"|NULL"))
}
