// Package tampering seals a few days of a pipeline that has every mode of load, and then makes every possible edit of
// one cell or one row in the sealed data. Verifying must find each, and nothing else.
package tampering

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/tests/services"
)

func onEachDatabase(t *testing.T, test func(*project)) {
	seed := uint64(1)
	if text := os.Getenv("SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatal(err)
		}
	}
	for name, open := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "dw.db") },
		"postgres": services.Postgres,
		"mysql":    services.MySQL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, open(t), seed)
			for _, day := range sealedDays {
				p.run(day)
				p.seal(day)
			}
			test(p)
		})
	}
}

var sealedDays = []string{"2026-03-30", "2026-03-31"}

const laterDay = "2026-04-01"

// sealedRows gives, for each table, the condition for the rows that the seals cover once a later day has run.
var sealedRows = map[string]string{
	"appended": "day < '2026-04-01'", "replaced_by_day": "day < '2026-04-01'", "mart": "day < '2026-04-01'",
	"hits": "etl_cycle < '2026-04-01'",
	// Each cycle answers for the whole of these, so a later one's rows are verified too.
	"replaced": "1 = 1", "upserted": "1 = 1", "synced": "1 = 1", "summed": "1 = 1",
	"plain_appended": "1 = 1", "plain_upserted": "1 = 1",
}

func TestEveryEditOfSealedDataIsFound(t *testing.T) {
	onEachDatabase(t, func(p *project) {
		if covered := slices.Sorted(maps.Keys(p.sealed)); !slices.Equal(covered, slices.Sorted(maps.Keys(sealedRows))) {
			p.t.Fatalf("the certificates cover %v", covered)
		}
		p.expectNoAlarm(p.url, "sealing")
		p.run(laterDay)
		p.weir(0, "rerun", "daily/"+laterDay+"/append", "--yes")
		p.weir(0, "run", "daily", "--cycle", laterDay)
		p.expectNoAlarm(p.url, "a later cycle and its rerun")

		tried := 0
		for _, table := range slices.Sorted(maps.Keys(sealedRows)) {
			restore := p.backUp(table)
			for _, edit := range p.editsOf(table, sealedRows[table]) {
				p.execute(edit...)
				if len(p.alarms(p.url, table)) == 0 {
					p.t.Errorf("not found: %s", strings.Join(edit, "; "))
				}
				restore()
				tried++
			}
			p.expectNoAlarm(p.url, "restoring "+table)
		}
		p.t.Logf("%d edits were tried", tried)
	})
}

func TestAnEditIsFoundAfterALaterRunHasReplacedItsRow(t *testing.T) {
	onEachDatabase(t, func(p *project) {
		p.execute("update replaced set region = 'edited'", "update synced set region = 'edited'")
		p.run(laterDay)
		output := p.weir(1, "verify", sealedDays[1]+".json", "--data")
		for _, table := range []string{"replaced", "synced"} {
			if !strings.Contains(output, "daily/"+sealedDays[1]+"  dw:"+table+": changed by something else") {
				p.t.Errorf("%s is not named in:\n%s", table, output)
			}
		}
		// The later run has published other rows, and those are as it left them.
		later := p.weir(0, "certificate", "daily/"+laterDay)
		p.must(os.WriteFile(filepath.Join(p.dir, "later.json"), []byte(later), 0o644))
		p.weir(0, "verify", "later.json", "--data")
	})
}

func TestUpkeepRaisesNoAlarm(t *testing.T) {
	onEachDatabase(t, func(p *project) {
		for table := range sealedRows {
			p.execute("alter table " + table + " add column remark varchar(20) default 'new'")
		}
		p.expectNoAlarm(p.url, "adding a column")
		p.run(laterDay)
		p.expectNoAlarm(p.url, "a later cycle with the new column")

		switch scheme, _, _ := strings.Cut(p.url, ":"); scheme {
		case "mysql":
			p.execute("alter table appended modify amount decimal(18,4)", "alter table upserted force")
		case "postgres":
			p.execute("alter table appended alter amount type decimal(18,4)", "vacuum full")
			separator := map[bool]string{false: "?", true: "&"}[strings.Contains(p.url, "?")]
			p.expectNoAlarm(p.url+separator+"timezone=Asia/Kathmandu", "a change of time zone")
		default:
			p.execute("vacuum")
		}
		p.expectNoAlarm(p.url, "rewriting the tables")
	})
}

// backUp copies a table, and returns a function that puts its rows back, as a restore would.
func (p *project) backUp(table string) (restore func()) {
	p.execute("create table saved_" + table + " as select * from " + table)
	return func() { p.execute("delete from "+table, "insert into "+table+" select * from saved_"+table) }
}

// editsOf lists, for each row that meets a condition, the statements that delete it, insert one like it, and change or
// clear each of its cells.
func (p *project) editsOf(table, condition string) (edits [][]string) {
	ctx, d := p.t.Context(), p.db.Dialect()
	var described warehouse.Table
	var found [][]*string
	p.must(p.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		if described, err = reader.Describe(ctx, table); err == nil {
			found, err = warehouse.All(ctx, reader, "select * from "+table+" where "+condition)
		}
		return err
	}))
	if len(found) == 0 {
		p.t.Fatalf("%s has no sealed rows", table)
	}
	for _, row := range found {
		isRow := identify(d, described.Columns, row)
		edits = append(edits, []string{"delete from " + table + " where " + isRow})
		var copied, unstamped []string
		for i, column := range described.Columns {
			name := d.Quote(column.Name)
			value := name
			if i == 0 {
				value = another(d, column, row[i])
			}
			copied = append(copied, value)
			if strings.HasPrefix(column.Name, "etl_") {
				value = "null"
			}
			unstamped = append(unstamped, value)

			update := "update " + table + " set " + name + " = %s where " + isRow
			edits = append(edits, []string{fmt.Sprintf(update, another(d, column, row[i]))})
			if row[i] != nil && !column.NotNull {
				edits = append(edits, []string{fmt.Sprintf(update, "null")})
			}
		}
		for _, values := range [][]string{copied, unstamped} {
			query := "select " + strings.Join(values, ", ") + " from saved_" + table + " where " + isRow
			edits = append(edits, []string{"insert into " + table + " " + query})
		}
	}
	return edits
}

// identify gives the condition for one row, by its numbers, dates and texts. A table with no key may have it twice.
func identify(d warehouse.Dialect, columns []warehouse.Column, row []*string) string {
	var same []string
	for i, column := range columns {
		if row[i] != nil && slices.Contains([]rows.Kind{rows.Int, rows.Date, rows.Text}, column.Type.Kind) {
			same = append(same, d.Quote(column.Name)+" = "+d.Value(*row[i], column.Type))
		}
	}
	return strings.Join(same, " and ")
}

// another gives SQL for a value that differs a little from a cell's.
func another(d warehouse.Dialect, column warehouse.Column, value *string) string {
	name := d.Quote(column.Name)
	switch kind := column.Type.Kind; {
	case kind == rows.Text && value != nil:
		return d.Text(*value + " ")
	case kind == rows.Text:
		return "''"
	case kind == rows.Int:
		return "coalesce(" + name + ", 0) - 100"
	case kind == rows.Decimal:
		return "coalesce(" + name + " + 0.01, 0)"
	case kind == rows.Float:
		return "coalesce(" + name + " * 1.000000000001, 0)"
	case kind == rows.Bool:
		return "coalesce(not " + name + ", false)"
	case kind == rows.Bytes:
		return d.Value(`\x00`, column.Type)
	case kind == rows.Date:
		return d.Value("2026-03-01", column.Type)
	}
	return d.Value("2026-03-30 00:00:00.000001+00", column.Type)
}

func TestOtherGroupsAreKeptOffThroughViewsAndRoutines(t *testing.T) {
	p := newProject(t, services.Postgres(t), 1)
	p.run(sealedDays[0])
	p.seal(sealedDays[0])
	p.execute("create view shown as select * from appended",
		"create function wipe() returns void language sql as 'update shown set amount = 0'",
		"create procedure wipe_all() language plpgsql as 'begin perform wipe(); end'")
	definitions, err := os.ReadFile(filepath.Join(p.dir, "weir.yaml"))
	p.must(err)
	p.must(os.WriteFile(filepath.Join(p.dir, "weir.yaml"), append(definitions, `
  by_view: {steps: [{name: s, sql: {connection: dw, run: update shown set amount = 0}}]}
  by_function: {steps: [{name: s, sql: {connection: dw, run: select wipe()}}]}
  by_call: {steps: [{name: s, call: {connection: dw, procedure: wipe_all}}]}
`...), 0o644))
	for _, group := range []string{"by_view", "by_function", "by_call"} {
		p.expectNoAlarm(p.url, "the steps before "+group)
		if output := p.weir(1, "run", group, "--cycle", laterDay); !strings.Contains(output, "under the seal") {
			t.Errorf("%s printed:\n%s", group, output)
		}
	}
	// A call commits by itself, so it can only be failed afterwards.
	if len(p.alarms(p.url, "appended")) == 0 {
		t.Error("the call's change was not found")
	}
}
