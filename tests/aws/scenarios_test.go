package aws_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/tests/aws/emulator"
	"github.com/weir-etl/weir/tests/scenarios"
	"github.com/weir-etl/weir/tests/services"
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	binary, err := buildWeir()
	must(t, err)
	scenarios.Run(t, scenarios.Runtime{Binary: binary, Parallel: true, Place: func(t *testing.T) scenarios.Place {
		return newSite(t).place()
	}})
}

func (s *site) place() scenarios.Place {
	secret := "WEIR_SECRET_" + strings.NewReplacer("/", "_", "-", "_").Replace(strings.ToUpper(s.secret))
	return scenarios.Place{
		Access: append(account(s.T).ClientEnv(), secret+"="+s.postgres),
		DW:     s.dwURL(), Direct: s.postgres, Inbox: s.inboxURL(), Upload: s.upload,
		URL:   func(string) string { return s.url },
		Token: func(name string) string { return s.token(name, "admin") },
	}
}

func (s *site) upload(dir string) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	must(s, err)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			continue
		}
		text, err := os.ReadFile(path)
		must(s, err)
		putObject(s.T, s.bucket, s.folder+"/"+filepath.Base(path), string(text))
	}
}

func TestTelecomEndsWithTheSameTablesAsEmbedded(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	must(t, os.CopyFS(s.dir, os.DirFS(filepath.Join(emulator.Root(), "examples", "telecom"))))
	original, err := os.ReadFile(filepath.Join(s.dir, "weir.yaml"))
	must(t, err)
	connect := func(inbox, dw string) {
		project := strings.NewReplacer("file:in", inbox, "sqlite:warehouse.db", dw).Replace(string(original))
		must(t, os.WriteFile(filepath.Join(s.dir, "weir.yaml"), []byte(project), 0o600))
	}
	deliver := func(day, fault string) {
		must(t, exec.CommandContext(t.Context(), "sh", filepath.Join(s.dir, "generate.sh"), day, fault).Run())
		s.upload(filepath.Join(s.dir, "in"))
	}
	const run, gate = "daily/2026-11-29", "daily/2026-11-29/interface_gate"
	fires := time.Date(2026, 11, 30, 2, 30, 0, 0, time.FixedZone("Shanghai", 8*60*60))

	connect(s.inboxURL(), s.dwURL())
	s.weir(0, "apply")
	deliver("2026-11-29", "missing-region")
	s.tick(fires)
	s.await(run, state.Waiting)
	s.expectText(s.weir(0, "evidence", gate), "Wuhu")
	deliver("2026-11-29", "unknown-subscribers")
	s.decide("send_back", "billing.calls")
	s.await(run, state.Waiting)
	s.decide("approve", "")
	s.await(run, state.Succeeded)
	s.awaitExecutions("2026-11-29_pass1 SUCCEEDED", "2026-11-29_pass2 SUCCEEDED")

	// A clean day gives the counts in docs/aws.md.
	deliver("2026-11-30", "")
	s.stack.TakeCounts()
	s.tick(fires.AddDate(0, 0, 1))
	s.awaitExecutions("2026-11-29_pass1 SUCCEEDED", "2026-11-29_pass2 SUCCEEDED", "2026-11-30_pass1 SUCCEEDED")
	t.Logf("a clean run: %d transitions, %v", transitions(s.history(s.executions()[2])), s.stack.TakeCounts())

	s.tick(time.Date(2026, 12, 1, 6, 0, 0, 0, fires.Location()))
	s.expectText(s.await("monthly/2026-11", state.Pending).Reason, "daily/2026-11-28")
	s.weir(0, "skip", "daily/2026-11-28", "--note", "a holiday", "--yes")
	s.eventually("the month succeeds", func() bool { return s.status("monthly/2026-11").Status == state.Succeeded })

	embedded := services.Postgres(t)
	connect("file:in", "${env:DW}")
	weir := func(code int, args ...string) { s.command(code, []string{"DW=" + embedded}, args...) }
	deliver("2026-11-29", "missing-region")
	weir(3, "run", "daily", "--cycle", "2026-11-29", "--as", "operator")
	deliver("2026-11-29", "unknown-subscribers")
	weir(0, "send-back", gate, "--to", "billing.calls", "--note", "seen", "--as", "auditor")
	weir(3, "run", "daily", "--cycle", "2026-11-29", "--as", "operator")
	weir(0, "approve", gate, "--note", "seen", "--as", "auditor")
	weir(0, "run", "daily", "--cycle", "2026-11-29", "--as", "operator")
	weir(0, "run", "daily", "--cycle", "2026-11-30", "--as", "operator")
	weir(0, "skip", "daily/2026-11-28", "--note", "a holiday", "--yes", "--as", "operator")
	weir(0, "run", "monthly", "--cycle", "2026-11", "--as", "operator")

	want := s.tables(embedded)
	if got := s.tables(s.postgres); !slices.Equal(got, want) || len(want) < 13 {
		t.Errorf("AWS left the tables\n%s\nand the embedded runtime\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// tables gives each table's name, size and digest, without the columns that tell one load from another.
func (s *site) tables(database string) (digests []string) {
	for _, table := range s.query(database, "select tablename::text from pg_tables where schemaname = 'public' and tablename not like 'weir%' order by 1") {
		digest := s.query(database, "select count(*) || ' ' || md5(string_agg(content, '' order by content)) from "+
			"(select (to_jsonb(t) - 'etl_time' - 'etl_load')::text as content from "+table+" as t) as contents")
		digests = append(digests, table+" "+digest[0])
	}
	return digests
}

// transitions counts as Step Functions bills: the start, the end, each state, and each retry.
func transitions(history []types.HistoryEvent) int {
	count := 2
	for _, event := range history {
		entersOtherState := event.StateEnteredEventDetails != nil && event.Type != types.HistoryEventTypeTaskStateEntered
		if entersOtherState || event.Type == types.HistoryEventTypeTaskScheduled {
			count++
		}
	}
	return count
}
