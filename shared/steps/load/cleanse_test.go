package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// defined reads the keys of a load of in.csv into t.
func defined(t *testing.T, keys string) *loadspec.Load {
	t.Helper()
	text := "name: test\nconnections: {dw: 'sqlite:dw.db'}\ngroups: {daily: {steps: [{name: land, load: {" + keys + "}}]}}"
	if !strings.Contains(keys, "from: {") {
		text = strings.Replace(text, "load: {", "load: {from: {file: in.csv}, ", 1)
	}
	if !strings.Contains(keys, "to: {") {
		text = strings.Replace(text, "load: {", "load: {to: {connection: dw, table: t}, ", 1)
	}
	project, err := spec.Parse(spec.Files{spec.MainFile: strings.ReplaceAll(text, "\n\t", "\n ")}, "")
	if err != nil {
		t.Fatal(err)
	}
	return loadspec.Of(project.Groups["daily"].Steps[0])
}

func (s *site) expectRejected(want ...string) {
	s.Helper()
	if len(s.rejects) != len(want) {
		s.Fatalf("got the rejects %+v, want %q", s.rejects, want)
	}
	for i, r := range s.rejects {
		if got := fmt.Sprintf("%d %s=%s %s", r.Line, r.Column, r.Value, r.Reason); !strings.HasPrefix(got, want[i]) {
			s.Errorf("got the reject %q, want %q", got, want[i])
		}
	}
}

func TestCleansing(t *testing.T) {
	onBoth(t, func(s *site) {
		result := s.load(defined(s.T, `max_rejects: 9, totals: [total],
			filter: kind != "test", rules: [qty > 0, "total < 1000 or name == 'BIG'"],
			columns: {
				total: {type: "decimal(8,2)", expr: "round(price * qty, 2)"},
				name: {type: text, required: true, expr: upper(trim(name))},
				kind: {type: text, default: "c{{date}}", map: {T: test}},
				qty: {type: int, map: {one: 1, "-": null}},
				price: {type: "decimal(8,3)", expr: "decimal(replace(field('Cost'), '$', ''))"}}`),
			"Name,kind,qty,cost\n ann ,,one,$1.005\nbob,T,junk,1\n,a,1,1\ncy,a,0,1\ndi,a,-,2\ned,a,2,$x\nbig,a,2,600\nfay,a,2,600\ngus,a,1,0.0001\nbig,a,99,99999\n")
		s.expect("select name, kind, qty, cast(total * 100 + 0.1 as int) from t order by name", "ANN|c20261130|1|101; BIG|a|2|120000; DI|a|NULL|NULL")
		s.expectRejected("4 name= is NULL, and the column is required", "5 qty=0 fails the rule qty > 0", "7 price=x is not a number",
			"9 total=1200.00 fails the rule total < 1000", "10 price=0.0001 has more digits after the point", "11 total=9899901.00 is too large")
		if want := (jobs.RowCounts{Read: 10, Loaded: 3, Rejected: 6, Filtered: 1}); *result.Rows != want || result.Totals["total"] != "1201.01" {
			s.Errorf("got %+v and %v", result.Rows, result.Totals)
		}
	})
}

func TestMadeValuesMustFitTheTable(t *testing.T) {
	s := onPostgres(t)
	s.exec("create table t (code varchar(3), n smallint, wide text)")
	s.load(defined(t, `from: {file: in.csv, header: false}, max_rejects: 9, columns: {
		wide: {type: int, expr: n * 2}, code: {type: text, expr: code + "x"}, n: {type: int, default: 99999}}`), "ab,1\nabc,1\na,\n")
	s.expect("select * from t", "abx|1|2")
	s.expectRejected("2 code=abcx is longer", "3 n=99999 does not fit")
}

func TestAFilterThatLeavesNothingFails(t *testing.T) {
	onSQLite(t).refuses(defined(t, "filter: id > 5, columns: {id: int}"), "id\n1\n", "the filter left out 1 of 1 row")
}

func TestLookup(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table dim (id int, code char(4), name text, live int)",
			"insert into dim values (7, 'a', 'Seven', 1), (8, 'b', 'Eight', 1), (9, 'b', 'Nine', 0), (1, null, 'One', 1)")
		keys := `columns: {
			id: {type: int, from: code, lookup: {table: dim, key: code, value: id, where: live = 1}},
			name: {type: text, from: n, lookup: {table: dim, key: id, value: name}},
			next: {type: text, expr: "id + 1", lookup: {table: dim, key: id, value: name}}}, filter: id != 8`
		const file = "code,n,x\na,007,\nz,x,\n,,1\nb,5,\n"
		result := s.load(defined(s.T, keys), file)
		s.expect("select id, name, next from t order by id", "-2|-2|-1; -1|-1|-1; 7|Seven|Eight")
		if got := fmt.Sprint(result.Lookups); got != "map[id:{1 1} name:{1 1} next:{2 0}]" {
			s.Errorf("the misses are %s", got)
		}
		s.refuses(defined(s.T, strings.Replace(keys, ", where: live = 1", "", 1)), file, "the lookup of id", "twice")
		s.refuses(defined(s.T, strings.Replace(keys, "key: code", "key: cod", 1)), file, `no column "cod"`)
	})
}
