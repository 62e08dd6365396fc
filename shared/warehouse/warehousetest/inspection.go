package warehousetest

import (
	"errors"

	"github.com/weir-etl/weir/shared/warehouse"
)

// inspection: a transaction's reader sees its changes, and can neither add to them nor commit them.
func inspection(s suite) {
	s.define("create table t (n int)", "create view v as select n from t")
	errBack := errors.New("rolled back")
	for _, end := range []error{errBack, nil} {
		err := s.db.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
			s.must(warehouse.ExecAll(s.Context(), tx, "insert into t values (1)"))
			s.must(tx.Inspect(s.Context(), func(reader warehouse.Reader) error {
				statements := []string{"insert into t values (2)", "delete from t", "commit", "drop view v"}
				if !s.quirks.FailureEndsTransaction {
					statements = append(statements, "select nothing from t")
				}
				for _, sql := range statements {
					if _, err := warehouse.All(s.Context(), reader, sql); err == nil {
						s.Errorf("%s was allowed", sql)
					}
				}
				if got := s.text(reader, "select n from v"); got != "1" {
					s.Errorf("the view has %q", got)
				}
				return nil
			}))
			// Work that fails leaves the transaction as fit to write as work that does not.
			failure := tx.Inspect(s.Context(), func(reader warehouse.Reader) error {
				s.text(reader, "select n from t")
				return errBack
			})
			if !errors.Is(failure, errBack) {
				s.Errorf("got %v", failure)
			}
			s.must(warehouse.ExecAll(s.Context(), tx, "insert into t values (3)"))
			return end
		})
		if !errors.Is(err, end) {
			s.Fatal(err)
		}
	}
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		if got := s.text(reader, "select n from t order by n"); got != "1; 3" {
			s.Errorf("the table has %q", got)
		}
		return nil
	}))
}

// views: BuiltOn follows one view through another.
func views(s suite) {
	s.define("create table calls (n int)", "create table others (n int)", "create view near as select n from calls",
		"create view far as select n from near", "create view apart as select n from others")
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		built, err := warehouse.BuiltOn(s.Context(), reader, []string{"calls"})
		if built["near"] != "calls" || built["far"] != "calls" || built["apart"] != "" {
			s.Errorf("got %v", built)
		}
		return err
	}))
}
