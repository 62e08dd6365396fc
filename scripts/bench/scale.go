package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"
)

var scaleGroups = flag.Int("groups", 1000,
	"the groups of the part scale, which has half as many steps in one group, and stores 100 runs of each")

const scaleProject = "name: bench\nconnections: {dw: 'sqlite:dw.db'}\ngroups:\n"

// scale times the engine, where steps do next to nothing.
func scale(b *bench, _ bool) error {
	return errors.Join(largeGroups(b, *scaleGroups/2), manyGroups(b, 2, false),
		manyGroups(b, *scaleGroups, false), manyGroups(b, *scaleGroups, true))
}

func largeGroups(b *bench, steps int) error {
	t := b.newTrial()
	t.time("weir version", weir, t.weir, "version")
	for _, layout := range []struct{ group, needs string }{{"chained", ""}, {"wide", "needs: [], "}} {
		definition := scaleProject + "  " + layout.group + ":\n    steps:\n"
		for i := range steps {
			definition += fmt.Sprintf("      - {name: s%d, %sshell: echo >> %s}\n", i, layout.needs, layout.group)
		}
		t.write("weir.yaml", definition)
		title := fmt.Sprintf("%d steps, %s: ", steps, layout.group)
		t.timeWeir(title+"run", layout.group, 1)
		t.expect(fmt.Sprint(steps), "grep", "-c", "", layout.group)
		t.time(title+"status", weir, t.weir, "status", layout.group+"/2026-11-01")
		t.time(title+"certificate", weir, t.weir, "certificate", layout.group+"/2026-11-01")
		t.timeWeir(title+"the next cycle", layout.group, 2)
	}
	return t.end()
}

// scheduledGroups has groups of three steps, which are all due at one time. The second and every tenth from there waits
// at a gate.
func scheduledGroups(groups int, due time.Time) string {
	var text strings.Builder
	for i := range groups {
		review := ""
		if i%10 == 1 {
			review = "review: always, "
		}
		fmt.Fprintf(&text, "  g%d:\n    schedule: {at: %s}\n    steps:\n      - {name: land, shell: 'true'}\n"+
			"      - {name: review, audit: {connection: dw, table: calls, %schecks: [not_null: "+
			"[id]]}}\n      - {name: publish, shell: echo >> published}\n",
			i, due.Format("2006-01-02 15:04"), review)
	}
	return scaleProject + text.String()
}

func manyGroups(b *bench, groups int, history bool) error {
	t := b.newTrial()
	title := fmt.Sprintf("%d groups: ", groups)
	t.run("sqlite3", "dw.db", "create table calls as select 1 as id")
	t.write("weir.yaml", scheduledGroups(groups, time.Now().AddDate(1, 0, 0)))
	t.run(t.weir, "run", "g0", "--cycle", "2026-11-30")
	if history {
		title = fmt.Sprintf("%d groups, %d runs: ", groups, 100*groups)
		t.run("go", "-C", workingDir(), "test", "./shared/engine", "-count=1",
			"-run=TestSeedAProject", "-seed-project="+t.folder, fmt.Sprint("-seed-groups=", groups))
		t.expectPart("succeeded", t.weir, "status", fmt.Sprintf("g%d/2026-09-01", groups-1))
	}
	token, _ := t.run(t.weir, "token", "create", "bench", "--role", "admin")

	// The server ticks as it starts, which must be within the minute that is due.
	if left := time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)); left < 10*time.Second {
		time.Sleep(left)
	}
	due := time.Now().UTC()
	t.write("weir.yaml", scheduledGroups(groups, due))
	s := t.serve(token)
	s.await(groups, "run_ended", "gate_waits")
	t.record(title+"a tick in which all are due, until all have run", weir, s.stop())
	t.expect(fmt.Sprint(1+groups-(groups+8)/10), "grep", "-c", "", "published")

	run := "g1/" + due.AddDate(0, 0, -1).Format(time.DateOnly)
	for _, command := range []struct{ name, args string }{
		{"validate", "validate"}, {"status", "status"}, {"status --runs", "status --runs"},
		{"status GROUP", "status g1"}, {"status RUN", "status " + run},
		{"logs", "logs"}, {"logs --group", "logs --group g1"}, {"evidence", "evidence " + run + "/review"}, {
			"approve", "approve " + run + "/review",
		},
		{"run, to finish that", "run g1"},
	} {
		t.time(title+"weir "+command.name, weir, append([]string{t.weir}, strings.Fields(command.args)...)...)
	}

	t.run(untilGate(t.weir, "run", "g1", "--cycle", "2026-11-30")...)
	s = t.serve(token)
	s.await(1, "applied")
	const gate = "/api/runs/g1/2026-11-30/steps/review"
	s.time(title+"API: the audit tree", "/api/audits", "")
	s.time(title+"API: a run's status", "/api/runs/g1/2026-11-30", "")
	s.time(title+"API: evidence", gate+"/evidence", "")
	var gates []struct{ Run, Evidence string }
	answer := s.time(title+"API: the waiting gates", "/api/approvals", "")
	if t.err == nil {
		t.err = json.Unmarshal(answer, &gates)
	}
	for _, waiting := range gates {
		if waiting.Run == "g1/2026-11-30" {
			s.time(title+"API: a decision", gate+"/decision",
				fmt.Sprintf(`{"decision": "approve", "evidence": %q}`, waiting.Evidence))
		}
	}
	s.await(1, "run_ended")
	s.stop()
	return t.end()
}
