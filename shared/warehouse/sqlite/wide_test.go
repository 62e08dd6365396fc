package sqlite_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

// shop has numbers that a float holds exactly, so that SQLite's own results with a narrow type are the right ones.
const shop = `create table t (id integer primary key, x TYPE, y TYPE, n decimal(10,2), code text)
	;insert into t values (1, 190.5, 9, 10, '01'), (2, 1500.25, 1500.25, 190.5, '1'), (3, -2, -10, -2, '10'),
		(4, null, 0.5, 9, '9'), (5, 9, 10, null, '1.0'), (6, 9, -0.25, 1500.25, 'a'), (7, 0, 100, 0.5, null)
	;create index ty on t (y)
	;create table u (x TYPE, label text)
	;insert into u values (9, 'nine'), (10, 'ten'), (-2, 'debt')
	;create view big as select id, x, x + y as both from t where x > 10
	;create view renamed (a, b) as select both, id from big union all select n, id from t
	;create view every as select * from t`

// play runs statements, and gives the names and rows of the last, with numbers in one spelling.
func play(t *testing.T, typeName string, scripts ...string) (results []string) {
	t.Helper()
	db, _ := sqlite.Open(t.Context(), "sqlite:test.db", t.TempDir())
	err := db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
		if err := warehouse.ExecAll(t.Context(), tx, strings.Split(strings.ReplaceAll(shop, "TYPE", typeName), ";")...); err != nil {
			return err
		}
		for _, script := range scripts {
			if err := warehouse.ExecAll(t.Context(), tx, "savepoint one"); err != nil {
				return err
			}
			results = append(results, outcome(t, tx, strings.Split(strings.ReplaceAll(script, "TYPE", typeName), " ;")))
			if err := warehouse.ExecAll(t.Context(), tx, "rollback to one"); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func outcome(t *testing.T, tx warehouse.Tx, statements []string) string {
	last := len(statements) - 1
	if err := warehouse.ExecAll(t.Context(), tx, statements[:last]...); err != nil {
		return "error: " + err.Error()
	}
	found, err := tx.Query(t.Context(), statements[last])
	if err != nil {
		return "error: " + err.Error()
	}
	var text strings.Builder
	for _, column := range found.Columns() {
		text.WriteString(column.Name + "|")
	}
	for found.Next() {
		text.WriteString(";")
		for _, value := range found.Values() {
			if number, ok := new(big.Rat).SetString(warehouse.Text(value)); ok {
				value = new(number.RatString())
			}
			text.WriteString(warehouse.Text(value) + "|")
		}
	}
	if err := found.Close(); err != nil {
		return "error: " + err.Error()
	}
	return text.String()
}

var wideStatements = []string{
	"select * from t order by 2, 1", "select distinct t.* from t order by x desc nulls last, id", "select distinct x from t order by (x)",
	"select x as y, y as x from t order by x, id", "select -x, x*2, X from t order by -x, id", "select x z from t where z > 10 order by z + 0",
	"select id from t order by x collate nocase desc, id", "select x, count(*) from t group by 1 order by 1",
	"select max(x), min(x), id from t where x is not null group by x > 10 order by 1", "select id, max(x) from t",
	"select max(x, y, 10), min(n, x), nullif(x, 9), iif(id > 3, x, n), ifnull(x, -1) from t order by id",
	"select sum(x), total(y), avg(y + 0 * id) filter (where id < 5), sum(distinct x), count(distinct x + 0) from t",
	"select group_concat(id order by x desc, id) from t", "select floor(y), ceil(y), trunc(y), abs(y), round(y), mod(id * x, 4) from t",
	"select sum(x) over (order by y rows 1 preceding), lag(x, 1, 5) over w, max(y) over w, row_number() over (partition by x order by id) from t window w as (order by y) order by id",
	"select id from t where x is distinct from 9 and y is not 100 and x is not true or x notnull and y not between 0 and 99",
	"select case x when 9 then 'nine' when 190.5 then 'more' end from t", "select id from t where (x, id) > (9, 5)",
	"select id from t where (x, 'nine') in (select x, label from u)", "select id from t where n in (select x from u) or x not in (9, 0)",
	"select id from t where (x, id) = (select 9, 5) or (x, id) < (select n, id from t i where i.id = t.id)",
	"create index k on t (x, id) ;select id from t where (x, id) = (9, 5) union all select id from t where (x, id) > (10, 0) order by 1",
	"create index k on t (x, id) ;select id from t where (x, id) in (select n, id + 1 from t) order by 1",
	"create index k on t (x) ;select id from t where x in (9, 0) or x = -2 or x between 10 and 200 order by x, id",
	"create index k on t (x) ;select (select max(x) from t), (select min(x) from t), (select x from t order by x desc limit 1)",
	"select id from (select * from t union all select * from t) where x = 9 and x = y - 1",
	"select x from (select x from t union select n from t) where x > 10 order by 1",
	"select * from t join u using (x) order by id", "select * from u natural full join t order by x, id",
	"select u.*, t.id from u left join t on t.y > u.x, every e on e.id = t.id order by 1, 3",
	"select t.id, b.id from (t join u on u.x = t.y) left join t b on b.n = u.x order by 1", "select * from (select x, x from t), u order by 1, 3",
	"select n from t union select x from t order by 1 desc", "select * from u intersect select n, 'nine' from t",
	"select x from u except values (9.0), (1)", "select n as a from t where a > 9 union all select x from u order by a",
	"select * from big order by both", "select main.big.both from main.big where both < 200", "select * from renamed order by a, b",
	"with t as (select * from big) select id from t where both > 1000", "select id from every where x < 10",
	"with b as (select max(v) m from a), a (v) as materialized (select x from t) select m > 200 from b",
	"with recursive c (v) as (select min(x) from t union all select v + 4 from c where v < 10) select * from c order by v",
	"select code from t order by case when x > -5 then code end, id", "select count(distinct iif(y > -99, code, '')) from t",
	"select t.id from t, json_each('[10, 200]') j where x > j.value order by 1", "select cast(x as decimal(9, 2)) > 200, cast(x as integer) from t",
	"select [x], `y` from t where \"x\">1e2 and t . y<0x7fff -- x\n limit 1 + 1;", "select x / 0, x % 0, x > 7 / 2, x / 4.0 from t",
	"create table c as select id, x, x * 2 as twice from t ;select * from c where twice > 20 order by x",
	"create temp table c as select * from big ;create table if not exists temp.c as select * from t ;select max(both) from c",
	"update t set x = x + n, (y, code) = (select max(x), 'z' from u) where y < 10 ;select * from t",
	"update t as o set n = u.x from u where u.x > o.x and u.x > 9 ;select * from t", "delete from t where x < 10 returning x * 2",
	"insert into u select n, code from t order by 1 desc limit 2 ;select * from u",
	"insert into t (id, x) values (1, 200), (2, 200) on conflict (id) do update set x = excluded.x where excluded.x > x ;select x from t",
	"savepoint s ;drop table t ;drop table u ;select 1 ;rollback to s ;select max(x) from t",
	"create view c as with recursive r (c) as (select 1 union select 0.10000000000000000001 from r) select 1 as c from r ;select count(*) from c",
	"create unique index k on u (x) ;insert or ignore into u values (9.0, 'again') ;select * from u order by x",
	"create trigger g after insert on t begin insert into u values (new.x, new.code); end ;insert into t (x) values (3) ;select * from u",
	"create table c (x TYPE check (cast(x as real) > 10)) ;insert into c values (100) ;select * from c",
}

func randomStatement(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var number, truth func(depth int) string
	number = func(depth int) string {
		if depth == 0 {
			return pick("x", "y", "t.x", "n", "id", "9", "-2", "190.5", "null", "(select max(x) from u)")
		}
		form := pick("%s + %s", "%s - %s", "(%s) * (%s)", "coalesce(%s, %s)", "max(%s, %s)", "nullif(%s, %s)", "- abs(%s - %s)",
			"case when "+truth(depth-1)+" then %s else %s end")
		return fmt.Sprintf(form, number(depth-1), number(random.IntN(depth)))
	}
	truth = func(depth int) string {
		form := pick("%s < %s", "%s >= %s", "%s = %s", "not %s is %s", "%s between 0 and %s", "%s in (9, %s)", "%s in (select %s from t)")
		return fmt.Sprintf(form, number(depth), number(random.IntN(depth+1)))
	}
	return fmt.Sprintf(pick("select %s as v from t where %s order by v, id", "select distinct %s from t where %s order by 1",
		"select min(v), max(v) from (select %s as v from t where %s)", "select %s from t where %s union select n from t order by 1"),
		number(2), truth(2))
}

func TestWideDecimalsBehaveAsNarrowOnes(t *testing.T) {
	scripts := wideStatements
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		scripts = append(scripts, randomStatement(random))
	}
	want, got := play(t, "decimal(10,2)", scripts...), play(t, "decimal_text(38,17)", scripts...)
	for i, script := range scripts {
		if got[i] != want[i] || strings.HasPrefix(want[i], "error") {
			t.Errorf("%s\n got %s\nwant %s", script, got[i], want[i])
		}
	}
}

func TestWhatWouldTakeAWideDecimalForTextIsRefused(t *testing.T) {
	for script, want := range map[string]string{
		"select sum(id) over (order by x range 5 preceding) from t":                                                        "RANGE",
		"with recursive c (v) as (select 0 union select v + x from c, u where v < 5) values (1), ((select max(v) from c))": "recursive",
		"select * from t where (select x, 1 from u) = (9, 1)":                                                              "several columns",
		"select * from u join (select n as x from t) using (x)":                                                            "USING",
		"create table c (n int) ;select * from t where x in c":                                                             "IN is followed",
		"create table c (x TYPE check (x > 10)) ;insert into c values (9)":                                                 "the table c",
		"create table c (x TYPE, twice as (x * 2)) ;insert into c values (9)":                                              "the table c",
		"create unique index k on u (label) where x > 9 ;update u set label = 'a' where false":                             "the index k",
		"create trigger g after delete on t when old.x > 9 begin select 1; end ;delete from t":                             "the trigger g",
	} {
		if got := play(t, "decimal_text(38,17)", script)[0]; !strings.Contains(got, want) || !strings.Contains(got, "keeps x as text") {
			t.Errorf("%s gave %s", script, got)
		}
	}
}

func TestJoinsTakeAnySourceUnderAnyName(t *testing.T) {
	var scripts []string
	for _, source := range []string{
		"u", "main.u", "big", "c", "(select x from u)", "(select x, max(label) from u group by x)", "(u)", "(big)", "(u i)",
		"((select x from u))", "(select x from u union select y from t)", "(select x, y from t)", "(select * from big)",
	} {
		for _, alias := range []string{"", " b", ` as "b c"`} {
			for _, from := range []string{
				"t a join %s using (x)", "t natural left join %s", "%s full join t using (x)", "t a join %s using (x) join u z using (x)",
			} {
				for _, columns := range []string{"count(*), max(x)", "distinct *"} {
					scripts = append(scripts, fmt.Sprintf("with c as (select x from u) select %s from "+from+" order by 1, 2",
						columns, source+alias))
				}
			}
		}
	}
	scripts = append(scripts, "select count(*) from t indexed by ty join u b not indexed using (x)", "select count(*) from big not indexed",
		"select b.x, main.t.id from main.t join (select x from u) b using (x) order by 2",
		"update t set n = 1 from u join (select x from u) b using (x) where b.x = t.y ;select * from t")
	want, got := play(t, "decimal(10,2)", scripts...), play(t, "decimal_text(38,17)", scripts...)
	for i, script := range scripts {
		if got[i] != want[i] || strings.HasPrefix(want[i], "error") {
			t.Errorf("%s\n got %s\nwant %s", script, got[i], want[i])
		}
	}
}

func TestWideDecimalsRoundAsInPostgreSQL(t *testing.T) {
	for expression, want := range map[string]string{
		"cast(x / 7 as decimal(10,2))": "27.21", "cast(-x as numeric(10))": "-191", "cast(x as decimal_text(20, 3))": "190.500",
		"cast(x as decimal) = 190.5": "1", "cast(0.30000000000000004 + 0 * x as decimal(10,2)) = 0.30": "1",
		"round(x, -1)": "190", "round(-x, -2)": "-200", "round(x, -3)": "0", "round(x + 310, -3)": "1000", "round(x, -99999)": "0",
	} {
		got := play(t, "decimal_text(38,17)", "select '=' || ("+expression+") as v from t where id = 1")[0]
		if got != "v|;="+want+"|" {
			t.Errorf("%s gave %s, want %s", expression, got, want)
		}
	}
}

func TestNoWriteLosesADigitInSilence(t *testing.T) {
	const long, refused = "12345678901234567.89", "keeps in the column v "
	const pay = "create table p (x decimal_text(38,17)) ;insert into p values (" + long + ") ;"
	for _, c := range []struct{ declared, write, want string }{
		{"decimal(38,17)", pay + "insert into c select * from p", refused + "decimal(38,17)"},
		{"numeric", pay + "insert into c values (1) ;update c set v = (select x from p)", refused},
		{"bigint", pay + "insert into c select x * 1000 from p", refused},
		{"NUMERIC (20, 2)", "insert into c values (1), (" + long + ")", refused},
		{"decimal(20,2)", "insert into c select '" + long + "'", refused},
		{"decimal(20,2) unique", "insert into c values (1), (1) on conflict do update set v = " + long, refused},
		{"decimal(38,17)", pay + "create trigger g after update on p begin insert into c values (new.x); end ;update p set x = 1", "trigger g"},
		{"decimal(38,17)", pay + "insert into c select x - 0.89 from p", ";12345678901234567|"},
		{"decimal(38,17) check (v > 9)", pay + "insert into c select x % 100 as a from p where a > 9", ";6789/100|"},
		{"decimal(18,2)", pay + "insert into c select x / x / 3 from p ;update c set v = round(v, 2)", ";33/100|"},
		{"decimal(18,2)", "insert into c select code as a from t where a = 9 union all select 'none'", ";9|;none|"},
		{"real", pay + "insert into c select x from p", ";12345678901234568|"},
	} {
		got := play(t, "decimal(10,2)", "create table c (v "+c.declared+") ;"+c.write+" ;select v from c")[0]
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: %s gave %s", c.declared, c.write, got)
		}
	}
}

// A join must not try every pair of rows, whichever side has an index.
func TestJoinsOnWideDecimalsSearch(t *testing.T) {
	db, _ := sqlite.Open(t.Context(), "sqlite:test.db", t.TempDir())
	const count = "50000"
	err := db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
		err := warehouse.ExecAll(t.Context(), tx, "create table t (k decimal_text(20,0) primary key, x decimal_text(38,2), n int)",
			"with recursive c (n) as (select 1 union all select n + 1 from c limit "+count+") insert into t select n, n, n from c")
		// Trying every pair would take far longer than the tests may.
		for _, from := range []string{
			"t a left join t b on a.x = b.k", "t a left join t b on a.k = b.x", "t a left join t b on a.k = b.n", "t a left join t b using (k)",
			"t b where exists (select 1 from (select * from t) a where a.k = b.n + 0)",
		} {
			if got := outcome(t, tx, []string{"select count(b.n) as found from " + from}); got != "found|;"+count+"|" {
				t.Errorf("%s gave %s", from, got)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Other programs have neither the collation nor the functions, so nothing that is stored may name one.
func TestTheFileStaysPlain(t *testing.T) {
	got := play(t, "decimal_text(38,17)", "create table c as select distinct x, x * 2 as twice from t "+
		";create view v as select * from c where x > 1 order by twice ;create index k on c (x) "+
		";select sql from sqlite_schema where name = 'c' or sql like '%weir%' or sql like '%collate%'")[0]
	if want := `sql|;CREATE TABLE c ("x" decimal_text(38,17), "twice" decimal_text)|`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzWide(f *testing.F) {
	for _, script := range wideStatements {
		f.Add(script)
	}
	table := wide.Relation{Schema: "main", Columns: []wide.Column{{Name: "x", Declared: wide.Type}, {Name: "n", Declared: "int"}}}
	catalogue := func(_, _ string) (wide.Relation, error) { return table, nil }
	f.Fuzz(func(t *testing.T, sql string) {
		if rewritten, err := wide.Rewrite(sql, catalogue); err == nil && rewritten.SQL != "" && rewritten.Cause == "" {
			t.Errorf("%q was changed for no wide column", sql)
		}
		wide.Misjudged(sql, table, catalogue)
		_, _ = wide.Redeclare(sql, "x", wide.Type)
	})
}
