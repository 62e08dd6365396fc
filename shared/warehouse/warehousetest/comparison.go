package warehousetest

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// wideDecimal has more digits than a float keeps.
const wideDecimal = "decimal(30,2)"

// fill makes the table t anew, with each value in c1 and its index in c0, and returns c1.
func (s suite) fill(typeName string, values ...string) warehouse.Column {
	s.Helper()
	t, err := rows.ParseType(typeName)
	s.must(err)
	table := s.create("int", typeName)
	var cells []string
	for i, value := range values {
		if value != "NULL" {
			value = s.written(value, t, table.Columns[1])
		}
		cells = append(cells, strconv.Itoa(i), value)
	}
	s.must(s.insert(warehouse.Insertion{Table: table.SQL, Columns: table.Columns}, cells...))
	return table.Columns[1]
}

// expectRows checks which rows of t meet a condition, by their c0.
func (s suite) expectRows(condition, want string) {
	s.Helper()
	s.expect("select c0 from t where "+condition+" order by c0", want)
}

// exactEquality checks the comparisons on a column with the database's default collation.
func exactEquality(s suite) {
	d := s.db.Dialect()
	s.define("create table t (k varchar(2000))")
	long := strings.Repeat("x", 1500)
	for _, value := range []string{
		d.Text("ab"), d.Text("AB"), d.Text("ab "), d.Text(long + "a"), d.Text(long + "b"), "null",
	} {
		s.must(s.transact("insert into t values (" + value + ")"))
	}
	k := s.describe("t").Columns[0]
	s.expect("select count(*) from t a join t b on "+d.Equal("a.k", "b.k", k), "5")
	s.expect("select count(*) from t a cross join t b where "+d.Same("a.k", "b.k", k), "6")
	s.expect("select count(*) from t a cross join t b where not "+d.Same("a.k", "b.k", k), "30")
	s.expect("select count(*) from (select count(*) as n from t group by "+d.Exactly("k", k)+") grouped", "6")
	s.expect("select max(n) from (select row_number() over (partition by "+d.Exactly("k", k)+
		" order by k) as n from t) numbered", "1")
	s.expect("select count(*) from t where "+d.Strict("k", k)+" = "+d.Strict(d.Text("ab"), k), "1")
}

// absence checks that Absent tells letter cases, padding and last digits apart, and that NULL on neither side counts.
func absence(s suite) {
	d := s.db.Dialect()
	s.define("create table child (n int, k varchar(9))", "create table parent (k varchar(400))")
	for i, value := range []string{d.Text("ab"), d.Text("AB"), d.Text("ab "), "null"} {
		s.must(s.transact(fmt.Sprintf("insert into child values (%d, %s)", i, value)))
	}
	s.must(s.transact("insert into parent values ('ab')", "insert into parent values (null)"))
	s.expect("select n from child where "+d.Absent(warehouse.Search{
		Value: "child.k", Field: "parent.k", From: "from parent where 1 = 1",
		Child: s.describe("child").Columns[1], Parent: s.describe("parent").Columns[0],
	})+" order by n", "1; 2")

	wide := s.fill(wideDecimal, "100000000000000000000.01", "100000000000000000000.02", "NULL")
	s.expectRows(d.Absent(warehouse.Search{
		Value: "t.c1", Field: "other.c1", From: "from t other where other.c0 <> 1", Child: wide, Parent: wide,
	}), "1")
}

// ordering checks that NULL sorts last, and that the database accepts a key for any type that has one.
func ordering(s suite) {
	d := s.db.Dialect()
	number := s.fill("int", "20", "NULL", "-1", "3")
	byColumn := "select c0 from t order by " + d.Ascending(d.SortKey("c1", number))
	s.expect(byColumn, "2; 3; 0; 1")
	s.expect(d.Limit(byColumn, 2), "2; 3")
	s.expect("select * from (select c0, c1 from t) found order by "+d.Ascending(d.ResultKey(number, 2)),
		"2|-1; 3|3; 0|20; 1|NULL")
	for typeName := range edges {
		column := s.fill(typeName, "NULL")
		if key := d.SortKey("c1", column); key != "" {
			s.expect("select c0 from t order by "+d.Ascending(key), "0")
		}
	}
}

// grouping checks that values are grouped just if they are equal, and that each group can show its value.
func grouping(s suite) {
	d := s.db.Dialect()
	s.define("create table words (k varchar(9))")
	for _, value := range []string{d.Text("ab"), d.Text("AB"), d.Text("AB"), "null", "null", "null"} {
		s.must(s.transact("insert into words values (" + value + ")"))
	}
	k := s.describe("words").Columns[0]
	grouped := " as word, count(*) as n from words group by " + d.GroupKey("k", k)
	s.expect("select "+d.Member("k", k)+grouped+" order by n", "ab|1; AB|2; NULL|3")

	// A table that Weir creates may have another collation than the database's default.
	own := s.fill("text", "cd")
	s.expect(fmt.Sprintf("select * from (select %s%s union all select %s, 4 from t group by %s) united order by n",
		d.UnitedMember("k", k), grouped, d.UnitedMember("c1", own), d.GroupKey("c1", own)), "ab|1; AB|2; NULL|3; cd|4")

	wide := s.fill(wideDecimal, "100000000000000000000.01", "100000000000000000000.02", "100000000000000000000.02")
	s.expect("select count(*) as n from t group by "+d.GroupKey("c1", wide)+" order by n", "1; 2")
}

// aggregates checks that none overflows, is cut to a whole number, or compares numbers as text.
func aggregates(s suite) {
	s.define("create table ints (c1 int)", "insert into ints values (2147483647)", "insert into ints values (2)")
	ints := s.describe("ints").Columns[0]
	s.expectAggregate("sum", "", "ints", ints, "2147483649")
	s.expectAggregate("avg", "", "ints", ints, "1073741824.5")

	s.expectAggregate("sum", " / 2", "t", s.fill("decimal(12,2)", "1", "2"), "1.5")

	wide := s.fill(wideDecimal, "9", "100000000000000000000.01", "-1", "-2")
	s.expectAggregate("max", "", "t", wide, "100000000000000000000.01")
	s.expectAggregate("min", "", "t", wide, "-2")
	s.expectAggregate("sum", "", "t", wide, "100000000000000000006.01")
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		if inexact, ok := reader.(warehouse.Inexact); ok {
			s.expectNumber(reader, "select "+inexact.Extreme("max")+"(c1) from t", "100000000000000000000.01")
		}
		return nil
	}))
}

// expectAggregate applies a function to the column c1 of a table, and then the arithmetic in rest.
func (s suite) expectAggregate(function, rest, table string, of warehouse.Column, want string) {
	s.Helper()
	call := s.db.Dialect().Aggregate(function, function+"(c1)", of)
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		s.expectNumber(reader, "select "+call+rest+" from "+table, want)
		return nil
	}))
}

// expectNumber runs a query with exact arithmetic, and ignores how many zeros its result ends in.
func (s suite) expectNumber(reader warehouse.Reader, query, want string) {
	s.Helper()
	if inexact, ok := reader.(warehouse.Inexact); ok {
		var err error
		query, err = inexact.Exact(query)
		s.must(err)
	}
	got := s.text(reader, query)
	number, isNumber := new(big.Rat).SetString(got)
	wanted, _ := new(big.Rat).SetString(want)
	if !isNumber || number.Cmp(wanted) != 0 {
		s.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}
