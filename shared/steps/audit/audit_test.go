package audit_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
)

func run(t *testing.T, site *stepstest.Site, settings string, checks ...string) jobs.Findings {
	t.Helper()
	action := fmt.Sprintf("audit: {connection: dw, %s, checks: [{%s}]}", settings, strings.Join(checks, "}, {"))
	result, err := audit.Run(t.Context(), site, stepstest.Job(t, action, nil, nil))
	if err != nil {
		t.Fatal(err)
	}
	return *result.Findings
}

// brief writes a result as its status, its value and one column of its sample, or as its error.
func brief(result jobs.CheckResult, column string) string {
	if result.Status == jobs.CheckErred {
		return "error " + result.Message
	}
	words := []string{string(result.Status), result.Value}
	for _, row := range result.Rows {
		words = append(words, warehouse.Text(row[column]))
	}
	return strings.Join(words, " ")
}

// expect runs checks as one audit, so that it also shows that one which cannot run spoils no other.
func expect(t *testing.T, site *stepstest.Site, settings string, cases [][2]string) {
	t.Helper()
	var checks []string
	for _, c := range cases {
		checks = append(checks, c[0])
	}
	for i, result := range run(t, site, settings, checks...).Checks {
		got, want := brief(result, "id"), cases[i][1]
		if got != want && (result.Status != jobs.CheckErred || !strings.HasPrefix(got, want)) {
			t.Errorf("%s:\n got %s\nwant %s", cases[i][0], got, want)
		}
	}
}

func wideDecimal(site *stepstest.Site) string {
	return site.DB.Dialect().TypeName(rows.Type{Kind: rows.Decimal, Precision: 40, Scale: 10})
}

func calls(t *testing.T, site *stepstest.Site) {
	site.Exec(t,
		`create table calls (id int, region text, charge decimal(12,2), "Paid Up" boolean, day date, at timestamp, zoned timestamptz, parent int, extra json)`,
		`insert into calls values
			(4, null,   null,  null,  null,         null,                  null,                        9,    null),
			(3, '551',  10.01, false, '2026-12-01', '2026-12-01 00:00:01', '2026-11-30 16:00:01+00:00', 1,    '{}'),
			(2, '0551', 10,    true,  '2026-11-30', '2026-12-01 00:00:00', '2026-11-30 16:00:00+00:00', 1,    '{}'),
			(1, '0551', -0.1,  true,  '2026-11-29', '2026-11-29 23:59:59', '2026-11-29 15:59:59+00:00', null, '[]')`,
		"create table regions (code text, number int)", "insert into regions values ('0551', 551), (null, null)")
}

func TestEachKind(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		calls(t, site)
		expect(t, site, "table: calls", [][2]string{
			{"not_null: [ID]", "pass 0"},
			{"not_null: [region, parent, region]", "fail 2 1 4"},
			{"not_null: [regoin]", `error calls has no column "regoin"; did you mean "region"?`},
			{"not_null: [id], table: nowhere", "error no such table"},
			{"not_null: [id], where: nothing = 1", "error cannot read calls"},
			{"not_null: [parent], where: id = 2 or id = 3 -- some", "pass 0"},
			{"not_null: [parent], enabled: false", "disabled "},
			{"unique: [id]", "pass 0"},
			{"unique: [region, day]", "pass 0"},
			{"accepted_values: {column: region, values: [0551, \"o'clock\"]}", "fail 1 3"},
			{"accepted_values: {column: charge, values: [10.0, -0.10]}", "fail 1 3"},
			{"accepted_values: {column: Paid Up, values: [true]}", "fail 1 3"},
			{"accepted_values: {column: day, values: ['{{begin}}', '{{end}}']}", "fail 1 1"},
			{"accepted_values: {column: id, values: [1, two]}", `error cannot compare with the column id: "two" is not a number`},
			{"relationships: {column: region, to: regions, field: code}", "fail 1 3"},
			{"relationships: {column: parent, to: calls, field: id}", "fail 1 4"},
			{"relationships: {column: region, to: regions, field: number}", "error region is text but regions.number is int"},
			{"range: {column: charge, min: -0.1, max: 10.01}", "pass 0"},
			{"range: {column: charge, min: 0, max: 1e1}", "fail 2 1 3"},
			{"range: {column: id, min: '{{params.number}}', max: 3.5}", "fail 1 4"},
			{"range: {column: region, min: 0}", "error range needs a column of numbers or dates, but region is text"},
			{"range: {column: day, min: '{{begin}}', max: '{{params.day}}'}", "fail 2 1 3"},
			{"range: {column: day, min: '{{date}}'}", "error cannot compare with the column day"},
			{"range: {column: at, min: '{{begin}}', max: '{{end}}'}", "fail 2 1 3"},
			{"range: {column: zoned, min: '{{begin}}', max: '{{end}}'}", "fail 2 1 3"},
			{"row_count: {min: 4, max: 4}", "pass 4"},
			{"row_count: {min: 5}", "fail 4"},
			{"row_count: {max: 1}, table: regions", "fail 2"},
			{"rows: 'select * from calls where id > {{params.number}} + 7; -- late'", "fail 2 3 4"},
			{"rows: select 1 from calls where id is null", "pass 0"},
			{"rows: delete from calls returning id", "error "},
			{"rows: 'with gone as (delete from calls returning id) select * from gone'", "error "},
		})
		if !site.Is("mysql") {
			expect(t, site, "table: calls", [][2]string{{"rows: 'with c as (select id from calls) select id, id from c order by 1 desc'", "fail 4 4 3 2 1"}})
		}
		site.Expect(t, "select count(*) from calls", "4")
	})
}

func TestWhatTheAuditorReads(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		calls(t, site)
		found := run(t, site, "table: calls, where: 'id > {{params.number}}'",
			"not_null: [charge, parent]", "unique: [region]", "unique: ['Paid Up', zoned], pass_message: '{{check}} is {{category}} in {{cycle}}', category: sound",
			"row_count: {min: 1000}, table: regions", "row_count: {min: 1}, where: id > 9, message: 'nothing for {{params.text}}'")
		var messages []string
		for _, result := range found.Checks {
			messages = append(messages, result.Message)
		}
		for _, c := range [][2]any{
			{messages, []string{
				"2 rows with NULL in charge or parent (charge: 1, parent: 1)",
				"1 repeated key in region", "unique_Paid_Up_zoned is sound in 2026-11-30", "2 rows, fewer than the min of 1,000", "nothing for north",
			}},
			{found.Tables, []jobs.AuditedTable{{Table: "calls", Where: "id > (-5)", Rows: 4}, {Table: "regions", Rows: 2}, {Table: "calls", Where: "id > 9"}}},
			{found.Checks[0].Columns[:4], []string{"charge", "parent", "id", "region"}},
			{found.Checks[0].Rows[0]["charge"], new("-0.10")},
			{found.Checks[0].Rows[1]["charge"], (*string)(nil)},
			{found.Checks[1].Rows, []map[string]*string{{"region": new("0551"), "occurrences": new("2")}}},
		} {
			if !reflect.DeepEqual(c[0], c[1]) {
				t.Errorf("got %+v, want %+v", c[0], c[1])
			}
		}
	})
}

func TestKeysWithNulls(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (id int, part int)", "insert into t values (1, null), (1, null), (null, null), (null, null), (2, 1), (2, 1), (2, 1)")
		expect(t, site, "table: t", [][2]string{{"unique: [id, part]", "fail 2 2 1"}, {"unique: [id]", "fail 2 2 1"}})
	})
}

func TestASampleKeepsTheOrderOfItsQuery(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (id int)", "insert into t values (2), (1), (3)")
		expect(t, site, "table: t", [][2]string{
			{"rows: select id from t order by id desc", "fail 3 3 2 1"},
			{"rows: select id from t order by id desc limit 2", "fail 2 3 2"},
			{"rows: with u as (select id from t) select id from u union all select 9 order by id desc", "fail 4 9 3 2 1"},
		})
	})
}

func TestSamplesAreCapped(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table t (id int, gone int, note text)", fmt.Sprintf(
			"with recursive n(i) as (select 5000 union all select i - 1 from n where i > 1) insert into t select i, null, '%s' from n", strings.Repeat("中", 400)))
		for _, result := range run(t, site, "table: t", "not_null: gone", "rows: select * from t").Checks {
			last := result.Rows[len(result.Rows)-1]
			if result.Value != "5000" || len(result.Rows) != 100 || *last["id"] != "100" || !strings.HasSuffix(*last["note"], "中… (1200 bytes in all)") {
				t.Errorf("%s: value %s, %d rows, the last with id %s", result.Name, result.Value, len(result.Rows), *last["id"])
			}
		}
	})
}

func TestWideDecimalsCompareExactly(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		random := rand.New(rand.NewPCG(1, 2))
		numbers := []string{"0", "-0.00", "0.0000000001", "-0.0000000001", "1.5", "1.50", "9", "10", "-9", "-10"}
		for range 40 {
			numbers = append(numbers, fmt.Sprintf("%s12345678901234567890%d.%d", []string{"", "-"}[random.IntN(2)], random.IntN(3), random.IntN(120)))
		}
		site.Exec(t, "create table t (amount "+wideDecimal(site)+")", "insert into t values ('"+strings.Join(numbers, "'), ('")+"')")
		var checks, want []string
		for _, bound := range numbers {
			counts := map[int]int{}
			for _, number := range numbers {
				a, _ := new(big.Rat).SetString(number)
				b, _ := new(big.Rat).SetString(bound)
				counts[a.Cmp(b)]++
			}
			checks = append(checks, "range: {column: amount, min: "+bound+"}", "range: {column: amount, max: "+bound+"}", "accepted_values: {column: amount, values: ["+bound+"]}")
			want = append(want, strconv.Itoa(counts[-1]), strconv.Itoa(counts[1]), strconv.Itoa(counts[-1]+counts[1]))
		}
		for i, result := range run(t, site, "table: t", checks...).Checks {
			if result.Value != want[i] {
				t.Errorf("%s: got %s (%s), want %s", checks[i], result.Value, result.Message, want[i])
			}
		}
		site.Exec(t, "create table small (id decimal(6,2))", "insert into small values (1.5), (9), (7)")
		expect(t, site, "table: small", [][2]string{
			{"relationships: {column: id, to: t, field: amount}", "fail 1 7.00"},
			{"unique: amount, table: t, where: 'cast(amount as float) between 1 and 2'", "fail 1 "},
		})
	})
}

func TestColumnsWithoutTypesOnSQLite(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table t as select 1 as id, 0.1 + 0.2 as total, '5' as code, date('2026-11-30') as day, 1 = 1 as truth",
		"create table loose (id int, day date, written text)", "insert into loose values ('n/a', '30/11/2026', '2026-11-30')")
	expect(t, site, "table: t", [][2]string{
		{"range: {column: total, max: 0.3}", "pass 0"},
		{"range: {column: total, max: 0.29}", "fail 1 1"},
		{"range: {column: code, max: 9}", `error the column code holds "5", which is not stored as a number`},
		{"range: {column: day, max: 2026-11-29}", "fail 1 1"},
		{"accepted_values: {column: total, values: [0.30, none]}", "pass 0"},
		{"accepted_values: {column: code, values: [5]}", "pass 0"},
		{"accepted_values: {column: code, values: [05]}", "fail 1 1"},
		{"accepted_values: {column: truth, values: [true]}", "pass 0"},
		{"accepted_values: {column: id, values: [none]}", "fail 1 1"},
		{"range: {column: id, min: 0}, table: loose", `error the column id holds "n/a"`},
		{"range: {column: day, min: 2026-01-01}, table: loose", `error the column day holds "30/11/2026"`},
		{"accepted_values: {column: day, values: [2026-11-30]}, table: loose", "fail 1 n/a"},
		{"range: {column: written, min: 2026-11-30}, table: loose", "pass 0"},
	})
}

func TestTypesOfPostgres(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	site.Exec(t, "create schema mart", "create type mood as enum ('good', 'bad')", "create sequence numbers",
		"create table mart.t (id int, ratio real, amount numeric, feeling mood)", "insert into mart.t values (1, 0.1, 1, 'good'), (2, 'NaN', 'NaN', 'bad')")
	expect(t, site, "table: mart.t", [][2]string{
		{"range: {column: ratio, min: 0, max: 0.1}", "fail 1 2"},
		{"range: {column: amount, min: 0}", "fail 1 2"},
		{"accepted_values: {column: feeling, values: [good]}", "fail 1 2"},
		{"relationships: {column: id, to: mart.t, field: amount}", "fail 1 2"},
		{"rows: \"select nextval('numbers')\"", "error cannot execute nextval() in a read-only transaction"},
	})
}

func TestTypesAndCollationsOfMySQL(t *testing.T) {
	site := stepstest.Open(t, "mysql")
	site.Exec(t, "create table t (id int, code varchar(4) collate utf8mb4_general_ci, ratio float, big bigint unsigned, mood enum('good', 'bad'), span time)",
		"insert into t values (1, 'ab', 0.1, 18446744073709551615, 'good', null), (2, 'AB', 0.2, 18446744073709551614, 'bad', null), (3, 'ab ', null, null, null, null)",
		"create table known (code text collate utf8mb4_unicode_ci)", "insert into known values ('ab'), ('Ab'), ('aB')",
		"create procedure sound(most int, out code int) select count(*) > most into code from t", "create procedure wipe(out code int) delete from t")
	expect(t, site, "table: t", [][2]string{
		{"call: {procedure: sound, args: [3]}", "pass 0"},
		{"call: {procedure: wipe}", "error wipe: Cannot execute statement in a READ ONLY transaction"},
		{"unique: code", "pass 0"},
		{"accepted_values: {column: code, values: [ab]}", "fail 2 2 3"},
		{"relationships: {column: code, to: known, field: code}", "fail 2 2 3"},
		{"codes: {column: code, to: known, field: code}", "fail 2 2 3"},
		{"range: {column: ratio, max: 0.1}", "fail 1 2"},
		{"range: {column: big, max: 18446744073709551614}", "fail 1 1"},
		{"accepted_values: {column: mood, values: [good, 2]}", "fail 1 2"},
		{"range: {column: span, max: 5}", "error range needs a column of numbers or dates, but span is time"},
	})
	if usage := run(t, site, "table: t", "codes: {column: code, to: known, field: code}").Checks[0].Codes; usage.UsedCount != 3 || usage.UnusedCount != 2 {
		t.Errorf("got %+v", usage)
	}
}

func TestAMissingTableIsNeverOverlooked(t *testing.T) {
	job := stepstest.Job(t, "audit: {connection: dw, table: nowhere, review: always}", nil, nil)
	if _, err := audit.Run(t.Context(), stepstest.Open(t, "sqlite"), job); !strings.Contains(fmt.Sprint(err), "nowhere") {
		t.Errorf("got %v", err)
	}
}
