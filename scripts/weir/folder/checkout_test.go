package folder_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/shared/engine/ledger"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/tests/skip"
)

const projectFile = `name: sales
connections: {dw: "sqlite:dw.db", drop: "file:drop"}
groups:
  daily:
    steps:
      - {name: land, load: {from: {file: "in/{{date}}.csv"}, to: {connection: dw, table: sales}}}
      - {name: tidy, shell: sh tidy.sh}
`

// repository has a project in its folder etl.
type repository struct {
	*testing.T
	root string
}

func newRepository(t *testing.T) repository {
	if _, err := exec.LookPath("git"); err != nil {
		skip.Missing(t, "git", "install it")
	}
	r := repository{t, t.TempDir()}
	r.write("etl/weir.yaml", projectFile)
	r.write("etl/tidy.sh", "true")
	r.write(".gitignore", "*.tmp\nscratch/\n")
	r.git("init")
	return r
}

func (r repository) write(name, text string) {
	file := filepath.Join(r.root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(text), 0o666)); err != nil {
		r.Fatal(err)
	}
}

func (r repository) git(arguments ...string) string {
	command := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@b"}, arguments...)...)
	command.Dir = r.root
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func (r repository) commit() ledger.Checkout {
	r.git("add", ".")
	r.git("commit", "-m", "Change")
	return ledger.Checkout{Commit: r.git("rev-parse", "HEAD")}
}

func (r repository) checkout(dir string) ledger.Checkout {
	return (&folder.Project{Dir: filepath.Join(r.root, dir)}).Checkout(r.Context())
}

func (r repository) want(dir string, want ledger.Checkout) {
	r.Helper()
	if got := r.checkout(dir); got != want {
		r.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFolderThatNoCommitHoldsHasNoCheckout(t *testing.T) {
	r := newRepository(t)
	r.want("etl", ledger.Checkout{})
	r.commit()
	r.write("scratch/try/weir.yaml", projectFile)
	r.want("scratch/try", ledger.Checkout{})
	t.Setenv("PATH", "")
	r.want("etl", ledger.Checkout{})
}

func TestDataDoesNotMakeATreeDirty(t *testing.T) {
	r := newRepository(t)
	clean := r.commit()
	for _, name := range []string{".weir/state/x", "dw.db", "dw.db-wal", "in/2026-11-30.csv", "drop/a/b", "x.tmp"} {
		r.write("etl/"+name, "data")
	}
	r.write("elsewhere.sh", "true")
	r.want("etl", clean)

	// A log makes it dirty once, however it grows.
	clean.Dirty = true
	for _, text := range []string{"one", "one two"} {
		r.write("etl/serve.log", text)
		r.want("etl", clean)
	}
}

func TestEachEditOfAScriptGivesAnotherCheckout(t *testing.T) {
	r := newRepository(t)
	seen := map[ledger.Checkout]bool{r.commit(): true}
	for _, edit := range [][2]string{{"tidy.sh", "echo 1"}, {"tidy.sh", "echo 2"}, {"a b.py", "1"}, {"a b.py", "2"}} {
		r.write("etl/"+edit[0], edit[1])
		got := r.checkout("etl")
		if seen[got] || !got.Dirty {
			t.Errorf("after %v the checkout is %+v", edit, got)
		}
		seen[got] = true
	}
	r.want("etl", r.commit())
}

func TestLookingRunsNoProgramOfTheRepository(t *testing.T) {
	r := newRepository(t)
	r.write(".gitattributes", "*.sh filter=mine\n")
	clean := r.commit()
	trace := filepath.Join(t.TempDir(), "ran")
	hook := filepath.Join(r.root, ".git/hooks/post-index-change")
	r.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch "+trace+"\ncat\n")
	if err := os.Chmod(hook, 0o777); err != nil {
		t.Fatal(err)
	}
	r.git("config", "core.fsmonitor", hook)
	r.git("config", "filter.mine.clean", hook)
	r.git("config", "filter.mine.required", "true")
	r.write("etl/tidy.sh", "true")
	r.want("etl", clean)
	if _, err := os.Stat(trace); err == nil {
		t.Error("a program of the repository ran")
	}
}
