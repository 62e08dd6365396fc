package scenarios

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/tests/services"
)

var telecomTables = []string{
	"if_regions", "if_subscribers", "if_calls", "dw_subscribers", "dw_calls", "dw_usage",
	"mart_revenue", "mart_customers", "mart_statements", "cube_revenue",
}

// telecom is a copy of the example, with another warehouse.
type telecom struct {
	*testing.T
	dir, warehouse string
}

func copyTelecom(t *testing.T, warehouse string) telecom {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(Root(), "examples", "telecom"))); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, "weir.yaml")
	text, err := os.ReadFile(file)
	if err != nil || !strings.Contains(string(text), "sqlite:warehouse.db") {
		t.Fatalf("cannot find the example's warehouse: %v", err)
	}
	if err := os.WriteFile(file, []byte(strings.Replace(string(text), "sqlite:warehouse.db", "${env:DW_URL}", 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	return telecom{t, dir, warehouse}
}

func (e telecom) exits(code int, program string, args ...string) []byte {
	e.Helper()
	var complaints strings.Builder
	command := exec.CommandContext(e.Context(), program, args...)
	command.Dir, command.Stderr, command.Env = e.dir, &complaints, append(os.Environ(), "DW_URL="+e.warehouse)
	output, err := command.Output()
	if command.ProcessState.ExitCode() != code {
		e.Fatalf("%s: %v, want exit code %d\n%s", command, err, code, &complaints)
	}
	return output
}

func (e telecom) run(code int, group, cycle string) {
	e.Helper()
	e.exits(code, binary, "run", group, "--cycle", cycle, "--as", "operator")
}

func (e telecom) day(code int, day, fault string) {
	e.Helper()
	e.exits(0, "sh", "generate.sh", day, fault)
	e.run(code, "daily", day)
}

// tables gives each table's sorted rows, without the columns that tell one load from another.
func (e telecom) tables() map[string][]string {
	e.Helper()
	tables := map[string][]string{}
	for _, table := range telecomTables {
		var rows []map[string]string
		if err := json.Unmarshal(e.exits(0, binary, "query", "dw", "select * from "+table, "--json"), &rows); err != nil || len(rows) == 0 {
			e.Fatalf("%s has %d rows: %v", table, len(rows), err)
		}
		for _, row := range rows {
			delete(row, "etl_time")
			delete(row, "etl_load")
			tables[table] = append(tables[table], fmt.Sprint(row))
		}
		slices.Sort(tables[table])
	}
	return tables
}

func (e telecom) expectTables(when string, got, want map[string][]string) {
	e.Helper()
	for _, table := range slices.Sorted(maps.Keys(want)) {
		if !slices.Equal(got[table], want[table]) {
			e.Errorf("%s, %s differs: %d rows from %s, want %d from %s", when, table, len(got[table]), got[table][0], len(want[table]), want[table][0])
		}
	}
}

// expectTotals needs a control total in the certificate for each load of a mart.
func (e telecom) expectTotals(run string) {
	e.Helper()
	var certificate struct {
		Steps []struct {
			Name, Kind, Layer string
			Totals            map[string]string
		}
	}
	if err := json.Unmarshal(e.exits(0, binary, "certificate", run), &certificate); err != nil || len(certificate.Steps) == 0 {
		e.Fatalf("the certificate of %s has no steps: %v", run, err)
	}
	for _, step := range certificate.Steps {
		if step.Kind == "load" && step.Layer == "mart" && len(step.Totals) == 0 {
			e.Errorf("%s/%s has no totals", run, step.Name)
		}
	}
}

// play returns November's tables, having checked that a redo and a rollback leave them as they were.
func (e telecom) play() map[string][]string {
	const gate = "daily/2026-11-29/interface_gate"
	e.day(0, "2026-11-28", "")
	e.day(3, "2026-11-29", "missing-region")
	e.exits(0, binary, "send-back", gate, "--to", "billing.calls", "--note", "Wuhu is missing")
	e.day(3, "2026-11-29", "unknown-subscribers")
	e.exits(0, binary, "approve", gate, "--note", "seen", "--as", "auditor")
	e.run(0, "daily", "2026-11-29")
	e.day(0, "2026-11-30", "")
	e.run(0, "monthly", "2026-11")
	e.expectTotals("daily/2026-11-30")
	e.expectTotals("monthly/2026-11")
	november := e.tables()

	e.exits(0, binary, "rerun", "daily/2026-11-30", "--yes", "--as", "operator")
	e.run(0, "daily", "2026-11-30")
	e.run(0, "monthly", "2026-11")
	e.day(3, "2026-12-01", "regional-fall")
	e.expectTables("at a gate", map[string][]string{"mart_customers": e.tables()["mart_customers"]}, map[string][]string{"mart_customers": november["mart_customers"]})
	e.exits(0, binary, "approve", "daily/2026-12-01/customers_gate", "--note", "seen", "--as", "auditor")
	e.run(0, "daily", "2026-12-01")
	e.exits(0, binary, "rollback", "daily/2026-12-01", "--yes")
	e.expectTables("after a redo and a rollback", e.tables(), november)
	return november
}

func TestTelecomEndsWithTheSameTablesOnBothDatabases(t *testing.T) {
	t.Parallel()
	onSQLite := copyTelecom(t, "sqlite:warehouse.db").play()
	example := copyTelecom(t, services.Postgres(t))
	example.expectTables("on PostgreSQL", example.play(), onSQLite)
}
