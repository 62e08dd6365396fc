package aws_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/jackc/pgx/v5"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/tests/aws/emulator"
)

// How tests drive a site, and what they can see of it.

// apply deploys a project with these groups, and the connections dw and landing. More top-level keys may follow them.
func (s *site) apply(groups string) {
	s.Helper()
	s.write(groups)
	s.weir(0, "apply")
}

func (s *site) write(groups string) {
	project := fmt.Sprintf("name: test\nconnections:\n  dw: %s\n  landing: %s\ngroups:\n%s", s.dwURL(), s.inboxURL(), groups)
	must(s, os.WriteFile(filepath.Join(s.dir, "weir.yaml"), []byte(project), 0o600))
}

// weir runs the command as an administrator, and returns all that it printed.
func (s *site) weir(wantCode int, args ...string) string {
	s.Helper()
	return s.command(wantCode, []string{"WEIR_URL=" + s.url, "WEIR_TOKEN=" + s.token("operator", "admin")}, args...)
}

func (s *site) process(env []string, args ...string) *exec.Cmd {
	binary, err := buildWeir()
	must(s, err)
	command := exec.CommandContext(s.Context(), binary, args...)
	command.Dir, command.Env = s.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "AWS_EC2_METADATA_DISABLED=true"}, env...)
	return command
}

func (s *site) command(wantCode int, env []string, args ...string) string {
	s.Helper()
	command := s.process(env, args...)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantCode {
		s.Fatalf("weir %s: %v, want exit status %d\n%s", strings.Join(args, " "), err, wantCode, output)
	}
	return string(output)
}

// request calls the API through the stand-in for API Gateway.
func (s *site) request(token, method, path string, body any) (int, []byte) {
	s.Helper()
	var content io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		must(s, err)
		content = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, content)
	must(s, err)
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	must(s, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(s, err)
	return response.StatusCode, answer
}

func (s *site) call(role, method, path string, body, result any) {
	s.Helper()
	code, answer := s.request(s.token("the-"+role, role), method, path, body)
	if code/100 != 2 {
		s.Fatalf("%s %s: %d %s", method, path, code, answer)
	}
	if result != nil {
		must(s, json.Unmarshal(answer, result))
	}
}

// start creates a run without waiting for it.
func (s *site) start(run string) {
	s.Helper()
	group, cycle, _ := strings.Cut(run, "/")
	s.call("operator", http.MethodPost, "/api/runs", starts.StartRequest{Group: group, Cycle: cycle}, nil)
}

// decide decides on the one gate that waits.
func (s *site) decide(decision, to string) {
	s.Helper()
	var gates []gates.Gate
	s.call("auditor", http.MethodGet, "/api/approvals", nil, &gates)
	if len(gates) != 1 {
		s.Fatalf("got the gates %+v, want one", gates)
	}
	body := map[string]string{"decision": decision, "evidence": gates[0].Evidence, "note": "seen"}
	if to != "" {
		body["to"] = to
	}
	s.call("auditor", http.MethodPost, "/api/runs/"+gates[0].Run+"/steps/"+gates[0].Step+"/decision", body, nil)
}

// tick sends the event that the rule sends.
func (s *site) tick(at time.Time) {
	s.Helper()
	if fault := s.sendTick(at); fault != nil {
		s.Errorf("tick: %v", fault)
	}
}

func (s *site) sendTick(at time.Time) *emulator.Fault {
	event := fmt.Sprintf(`{"version": "0", "id": "53dc4d37-cffa-4f76-80c9-8b7d4a4d2eaa", "detail-type": "Scheduled Event", "source": "aws.events",
		"account": %q, "time": %q, "region": "us-east-1", "resources": [], "detail": {}}`, s.stack.Account, at.UTC().Format(time.RFC3339))
	_, fault := s.stack.Functions["instantiate"].Invoke([]byte(event))
	return fault
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *site) status(run string) (status queries.RunStatus) {
	s.Helper()
	s.call("viewer", http.MethodGet, "/api/runs/"+run, nil, &status)
	return status
}

// await waits until a run can go no further, which must be at the given status.
func (s *site) await(run string, want state.Status) (status queries.RunStatus) {
	s.Helper()
	s.eventually(run+" rests", func() bool {
		status = s.status(run)
		return !status.Active
	})
	if status.Status != want {
		s.Fatalf("got %+v, want a run that is %s", status, want)
	}
	return status
}

// executions lists those of all the stack's machines, by name.
func (s *site) executions() (all []types.ExecutionListItem) {
	for _, machine := range s.ownMachines(s.Context()) {
		listed, err := s.machines.ListExecutions(s.Context(), &sfn.ListExecutionsInput{StateMachineArn: machine})
		must(s, err)
		all = append(all, listed.Executions...)
	}
	slices.SortFunc(all, func(a, b types.ExecutionListItem) int { return strings.Compare(*a.Name, *b.Name) })
	return all
}

// awaitExecutions waits until the executions are exactly these, each written as NAME STATUS.
func (s *site) awaitExecutions(want ...string) {
	s.Helper()
	var got []string
	defer func() {
		if s.Failed() {
			s.Logf("the executions are %q", got)
		}
	}()
	s.eventually(fmt.Sprintf("the executions are %q", want), func() bool {
		got = nil
		for _, execution := range s.executions() {
			got = append(got, *execution.Name+" "+string(execution.Status))
		}
		return slices.Equal(got, want)
	})
}

func (s *site) history(execution types.ExecutionListItem) (events []types.HistoryEvent) {
	pages := sfn.NewGetExecutionHistoryPaginator(s.machines, &sfn.GetExecutionHistoryInput{ExecutionArn: execution.ExecutionArn})
	for pages.HasMorePages() {
		page, err := pages.NextPage(s.Context())
		must(s, err)
		events = append(events, page.Events...)
	}
	return events
}

// query returns the first column of a statement's rows.
func (s *site) query(database, statement string) []string {
	s.Helper()
	conn, err := pgx.Connect(s.Context(), database)
	must(s, err)
	defer conn.Close(s.Context())
	rows, err := conn.Query(s.Context(), statement)
	must(s, err)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(s, err)
	return values
}

func (s *site) expectRows(statement string, want ...string) {
	s.Helper()
	if got := s.query(s.postgres, statement); !slices.Equal(got, want) {
		s.Errorf("%s: got %q, want %q", statement, got, want)
	}
}

func (s *site) expectText(text string, wants ...string) {
	s.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			s.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
