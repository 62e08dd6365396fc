package aws_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/weir-etl/weir/tests/aws/emulator"
	"github.com/weir-etl/weir/tests/skip"
)

var measure = flag.Int("measure", 0, "have TestMeasure count the requests of this many groups, and of a group of this many steps")

// TestMeasure is a benchmark, which make bench-aws runs. An emulator's times mean little, so it counts.
func TestMeasure(t *testing.T) {
	if *measure == 0 {
		skip.Inapplicable(t, "it is a benchmark, which make bench-aws runs")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer table.Flush()
	t.Run("functions", func(t *testing.T) { measureFunctions(newSite(t), table) })

	fmt.Fprintln(table, "\nWORK\tINVOCATIONS\tTRANSITIONS\tDYNAMODB READS\tWRITES\tWRITE UNITS\tS3\tSTEP FUNCTIONS\tOTHER")
	const step, gate = "sql: {connection: dw, run: select 1}", "audit: {connection: dw, table: calls, review: always, checks: [not_null: [id]]}"
	const load = "load: {from: {connection: landing, file: calls.csv}, to: {connection: dw, table: landed}, columns: {id: int}}"
	n := *measure
	for _, work := range []struct {
		name          string
		groups, steps int
		action        string
	}{
		{"A run of 1 step", 1, 1, step},
		{"A run of 2 steps", 1, 2, step},
		{"A run of 1 load", 1, 1, load},
		{"A run of 1 gate", 1, 1, gate},
		{fmt.Sprintf("%d groups due in one tick", n/10), n / 10, 1, step},
		{fmt.Sprintf("%d groups due in one tick", n), n, 1, step},
		{fmt.Sprintf("A chain of %d steps", n/10), 1, n / 10, step},
		{fmt.Sprintf("A chain of %d steps", n), 1, n, step},
		{fmt.Sprintf("%d steps side by side", n/10), 1, n / 10, "needs: [], " + step},
		{fmt.Sprintf("%d steps side by side", n), 1, n, "needs: [], " + step},
	} {
		t.Run(work.name, func(t *testing.T) {
			m := meter{site: newSite(t), table: table}
			// The emulator is too slow for a tick's usual time.
			ticker := m.stack.Functions["instantiate"]
			defer ticker.SetTimeout(ticker.SetTimeout(15 * time.Minute))
			m.query(m.postgres, "create table calls as select 1 as id")
			m.putCalls("first")
			m.apply(dailyGroups(work.groups, work.steps, work.action))
			due := time.Date(2100, 1, 1, 2, 30, 0, 0, time.UTC)
			m.tick(due.Add(-2 * time.Minute))
			m.stack.TakeCounts()
			if work.groups > 1 {
				m.tick(due.Add(-time.Minute))
				m.print(fmt.Sprintf("An idle tick, with %d groups", work.groups))
			}
			m.tick(due)
			if work.action == gate {
				m.rest()
				m.print(work.name + ", until it waits")
				m.tick(due.Add(time.Minute))
				m.print("A tick while it waits")
				m.decide("approve", "")
				work.name = "Its approval, and the run's end"
			}
			m.finish(work.groups)
			m.print(work.name)
		})
	}
}

// measureFunctions takes as a cold start the time from starting the process to its answer to an empty event.
func measureFunctions(s *site, table *tabwriter.Writer) {
	fmt.Fprintln(table, "FUNCTION\tBINARY\tZIPPED\tCOLD START\tWARM")
	for _, name := range slices.Sorted(maps.Keys(s.stack.Functions)) {
		function := s.stack.Functions[name]
		binary, err := os.ReadFile(function.Binary())
		must(s, err)
		var zipped bytes.Buffer
		archive := zip.NewWriter(&zipped)
		member, err := archive.Create("bootstrap")
		must(s, err)
		_, err = member.Write(binary)
		must(s, err)
		must(s, archive.Close())
		median := func(prepare func()) time.Duration {
			times := make([]time.Duration, 9)
			for i := range times {
				prepare()
				began := time.Now()
				if _, fault := function.Invoke([]byte("{}")); fault != nil && strings.HasPrefix(fault.Type, "Runtime.") {
					s.Fatal(fault)
				}
				times[i] = time.Since(began)
			}
			slices.Sort(times)
			return times[len(times)/2].Round(100 * time.Microsecond)
		}
		fmt.Fprintf(table, "%s\t%.1f MB\t%.1f MB\t%s\t%s\n", name, float64(len(binary))/1e6, float64(zipped.Len())/1e6, median(function.Kill), median(func() {}))
	}
}

func dailyGroups(groups, steps int, action string) string {
	var text strings.Builder
	for group := range groups {
		fmt.Fprintf(&text, "  g%d:\n    schedule: {cron: \"30 2 * * *\", from: 2100-01-01}\n    steps:\n", group)
		for step := range steps {
			fmt.Fprintf(&text, "      - {name: s%d, %s}\n", step, action)
		}
	}
	return text.String()
}

// meter watches the executions from outside, since a call to the API would be counted.
type meter struct {
	*site
	table *tabwriter.Writer
	// printed is the transitions that earlier lines have counted.
	printed int
}

// rest waits until the functions make no more requests.
func (m *meter) rest() {
	for before := map[string]int(nil); !maps.Equal(before, m.stack.Record().Counts); time.Sleep(5 * time.Second) {
		before = m.stack.Record().Counts
	}
}

func (m *meter) finish(runs int) {
	for deadline := time.Now().Add(10 * time.Minute); ; {
		m.rest()
		all := m.executions()
		unfinished := slices.IndexFunc(all, func(e types.ExecutionListItem) bool { return e.Status != types.ExecutionStatusSucceeded })
		if len(all) == runs && unfinished < 0 {
			return
		}
		if len(all) != runs || all[unfinished].Status != types.ExecutionStatusRunning || time.Now().After(deadline) {
			m.Fatalf("there are %d executions, where %d should succeed", len(all), runs)
		}
	}
}

// print adds a line for all that has happened since the last.
func (m *meter) print(work string) {
	var reads, writes, s3, states, other, moves int
	counts := m.stack.TakeCounts()
	for operation, count := range counts {
		switch service, _, _ := strings.Cut(operation, ":"); {
		case operation == emulator.Invocations || operation == emulator.WriteUnits:
		case operation == "dynamodb:GetItem" || operation == "dynamodb:Query":
			reads += count
		case service == "dynamodb":
			writes += count
		case service == "s3":
			s3 += count
		case service == "states":
			states += count
		default:
			other += count
		}
	}
	for _, execution := range m.executions() {
		moves += transitions(m.history(execution))
	}
	fmt.Fprintf(m.table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", work, counts[emulator.Invocations], moves-m.printed, reads, writes, counts[emulator.WriteUnits], s3, states, other)
	m.printed = moves
	m.Log(counts)
}
