package warehousetest

import "github.com/weir-etl/weir/shared/warehouse"

// longDecimals checks that decimals too long for a float are numbers in anyone's SQL, to their last digit.
func longDecimals(s suite) {
	s.fill("decimal(38,17)", "190.5", "1500.25", "0.30000000000000004", "-2", "-10", "NULL",
		"100000000000000000000.00000000000000001", "100000000000000000000.00000000000000002", "0.3")
	s.define("create table plain (id int, n decimal(10,2))",
		"insert into plain values (1, 190.5)", "insert into plain values (2, 0.3)", "insert into plain values (3, 200)",
		"create view doubled as select c0, c1 * 2 as twice from t where c1 > 0")
	for condition, want := range map[string]string{
		"c1 > 200":                 "1; 6; 7",
		"200 > c1":                 "0; 2; 3; 4; 8",
		"c1 < -3":                  "4",
		"c1 = 190.5":               "0",
		"c1 = 0.30000000000000004": "2",
		"c1 = 0.1 + 0.2":           "8",
		"c1 > 100000000000000000000.00000000000000001":                 "7",
		"c1 - 100000000000000000000 = 0.00000000000000002":             "7",
		"c1 between -5 and 200":                                        "0; 2; 3; 8",
		"c1 in (0.3, -2, 1500.250)":                                    "1; 3; 8",
		"c1 in (select n from plain)":                                  "0; 8",
		"c1 > (select max(n) from plain)":                              "1; 6; 7",
		"c1 = (select max(c1) from t)":                                 "7",
		"c1 > c0":                                                      "0; 1; 6; 7",
		"coalesce(c1, 0) < 0.3":                                        "3; 4; 5",
		"abs(c1) between 2 and 10":                                     "3; 4",
		"round(c1, 1) = 1500.3":                                        "1",
		"c1 / 4 = 47.625":                                              "0",
		"case when c0 < 2 then c1 else 201 end < 200":                  "0",
		"exists (select 1 from plain where n = c1)":                    "0; 8",
		"c0 in (select c0 from doubled where twice < 400)":             "0; 2; 8",
		"c0 in (select c0 from (select * from t) every where c1 < -3)": "4",
	} {
		s.expectRows(condition, want)
	}
	s.expect("select c0 from t where c1 is not null order by c1", "4; 3; 8; 2; 0; 1; 6; 7")
	s.expect("select c0 from doubled order by twice desc", "7; 6; 1; 0; 2; 8")
	s.expect("select c0, id from t join plain on c1 = n order by c0", "0|1; 8|2")
	s.expect("select count(distinct c1) from t", "8")
	s.expect("select count(*) from (select c1 from t union select n from plain) united", "10")
	s.expect("select c0 from (select c0, rank() over (order by c1) as place from t where c0 <> 5) ranked where place = 1", "4")
	s.expect("select count(*) from (select c0 from t group by c0 having sum(c1) > 200) large", "3")
	s.expect("select max(c1) from t", "100000000000000000000.00000000000000002")

	s.must(s.transact("update t set c1 = c1 + 0.00000000000000001 where c1 > 100000000000000000000",
		"insert into t values (9, 100000000000000000000.00000000000000004)", "delete from t where c1 < 200"))
	s.expect("select c1 from t where c1 > 2000 order by c1", "100000000000000000000.00000000000000002; "+
		"100000000000000000000.00000000000000003; 100000000000000000000.00000000000000004")
}

// numbering checks that a column's next number is past those that a load gave it, unless the load is told otherwise.
func numbering(s suite) {
	s.define("create table t (" + s.quirks.Numbered + ", n int)")
	table := s.describe("t")
	var warnings []string
	s.must(s.within(func(tx warehouse.Tx) (err error) {
		d := tx.Dialect()
		for _, id := range []string{"1", "2"} {
			query := "select " + id + " as id, count(*) as n from t"
			s.must(warehouse.ExecAll(s.Context(), tx, d.InsertFrom(table.SQL, d.Names(table.Columns, nil), query)))
		}
		warnings, err = warehouse.AdvanceSequences(s.Context(), tx, table, table.Columns)
		return err
	}))
	if s.quirks.StillIdentity != (len(warnings) > 0) {
		s.Errorf("the warnings are %q", warnings)
	}
	if s.quirks.StillIdentity {
		return
	}
	s.must(s.transact("insert into t (n) values (9)"))
	s.expect("select count(*) from t where n = 9 and id > 2", "1")
}
