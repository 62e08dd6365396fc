package tampering

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/verification"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
	"github.com/weir-etl/weir/tests/scenarios"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-tampering-")
	if err == nil {
		binary, err = scenarios.Build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// project is the pipeline in testdata on one database, with someone who can write to that database behind Weir's back.
type project struct {
	t        *testing.T
	random   *rand.Rand
	dir, url string
	db       warehouse.Database
	runner   *kinds.Runner
	// sealed has the slices of the certificates of the sealed runs, by table.
	sealed map[string][]jobs.Slice
}

func newProject(t *testing.T, url string, seed uint64) *project {
	p := &project{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), url: url}
	p.must(os.CopyFS(p.dir, os.DirFS("testdata")))
	p.must(os.Mkdir(filepath.Join(p.dir, "in"), 0o755))
	var err error
	p.db, err = engines.Open(t.Context(), url, p.dir)
	p.must(err)
	p.runner = local.NewRunner(p.dir)
	p.sealed = map[string][]jobs.Slice{}
	t.Cleanup(func() {
		p.must(p.runner.Close())
		p.must(p.db.Close())
	})
	p.execute(
		"create table plain_appended (id bigint, region varchar(20))",
		"create table plain_upserted (id bigint primary key, region varchar(20))",
		"create table mart (id bigint, day date, amount decimal(12,2))",
		"create table regions (id bigint, region varchar(20))",
		"insert into regions values (1, 'north'), (2, 'east')",
	)
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// weir runs the command, which must end with the given exit code, and returns all that it printed.
func (p *project) weir(code int, args ...string) string {
	p.t.Helper()
	command := exec.Command(binary, args...)
	command.Dir = p.dir
	command.Env = append(os.Environ(), "DW="+p.url)
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("weir %s ended with %d, not %d:\n%s", strings.Join(args, " "), got, code, output)
	}
	return string(output)
}

// run makes up a day's file, whose keys partly repeat those of other days, and loads it.
func (p *project) run(day string) {
	lines := []string{"id,day,region,amount,rate,paid,seen,proof"}
	for i, id := range p.random.Perm(6)[:4] {
		values := []string{
			[]string{"north", "east", "south"}[i%3],
			fmt.Sprintf("%d.%02d", p.random.IntN(1000), 10*p.random.IntN(10)),
			fmt.Sprint(p.random.Float64()),
			fmt.Sprint(p.random.IntN(2) == 0),
			fmt.Sprintf("%s %02d:30:00.25+08:00", day, p.random.IntN(24)),
			fmt.Sprintf("0x%04x", p.random.IntN(1<<16)),
		}
		values[1+p.random.IntN(len(values)-1)] = ""
		lines = append(lines, fmt.Sprintf("%d,%s,%s", id+1, day, strings.Join(values, ",")))
	}
	p.must(os.WriteFile(filepath.Join(p.dir, "in", day+".csv"), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	p.weir(0, "run", "daily", "--cycle", day, "--as", "operator")
}

// seal seals a day, and keeps its certificate in DAY.json.
func (p *project) seal(day string) {
	p.weir(0, "seal", "daily/"+day, "--note", "Closed", "--as", "auditor")
	text := p.weir(0, "certificate", "daily/"+day)
	p.must(os.WriteFile(filepath.Join(p.dir, day+".json"), []byte(text), 0o644))
	var certificate struct{ Slices []jobs.Slice }
	p.must(json.Unmarshal([]byte(text), &certificate))
	for _, slice := range certificate.Slices {
		if slice.Uncovered != "" {
			p.t.Fatalf("%s is not covered: %s", slice.Describe(), slice.Uncovered)
		}
		p.sealed[slice.Table] = append(p.sealed[slice.Table], slice)
	}
}

func (p *project) execute(statements ...string) {
	p.t.Helper()
	p.must(p.db.Session(p.t.Context(), nil, func(writer warehouse.Writer) error {
		return warehouse.ExecAll(p.t.Context(), writer, statements...)
	}))
}

// alarms verifies the sealed slices of a table as weir verify --data does, and returns what it finds amiss.
func (p *project) alarms(url, table string) (found []string) {
	p.t.Helper()
	connections := &spec.Project{Connections: map[string]string{"dw": url}}
	verdicts, err := verification.In(p.t.Context(), p.runner, connections, p.sealed[table])
	p.must(err)
	for _, verdict := range verdicts {
		if verdict.Status == jobs.DataUncovered {
			p.t.Fatalf("%s of %s is not covered: %s", verdict.Slice, verdict.Run, verdict.Detail)
		}
		if verdict.Status == jobs.DataAltered {
			found = append(found, verdict.Run+" "+verdict.Slice+": "+verdict.Detail)
		}
	}
	return found
}

func (p *project) expectNoAlarm(url, after string) {
	p.t.Helper()
	for table := range p.sealed {
		if found := p.alarms(url, table); len(found) > 0 {
			p.t.Fatalf("a false alarm after %s: %q", after, found)
		}
	}
}
