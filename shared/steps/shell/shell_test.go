package shell_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/shell"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func script(t *testing.T, text string, params map[string]string) jobs.Job {
	t.Helper()
	return stepstest.Job(t, "shell: {file: bin/work.sh}", spec.Files{"bin/work.sh": text}, params)
}

func expect(t *testing.T, job jobs.Job, wantLog, wantErr string) jobs.Result {
	t.Helper()
	site := &stepstest.Site{Folder: t.TempDir(), Values: map[string]string{"token": "s3cret {{cycle}}"}}
	result, err := shell.Run(t.Context(), site, job)
	if log := strings.ReplaceAll(fmt.Sprint(job.Log), filepath.Base(site.Folder), "DIR"); log != wantLog || fmt.Sprint(err) != wantErr {
		t.Errorf("%.200s:\n got %q, %v\nwant %q, %s", job.Step.Definition.(*shell.Shell).Run, log, err, wantLog, wantErr)
	}
	return result
}

const fine = "<nil>"

func TestOutputAndExit(t *testing.T) {
	expect(t, script(t, `echo {{cycle}} $0; basename "$(pwd)" >&2; cat`, nil), "2026-11-30 bin/work.sh\nDIR\n", fine)
	expect(t, script(t, "echo one; echo no disk >&2; exit 3", nil), "one\nno disk\n", "exit status 3: no disk")
	expect(t, script(t, "false\necho not reached", nil), "", "exit status 1")
	expect(t, script(t, "#!/bin/sh\r\nfalse\r\necho $0\r\n", nil), "bin/work.sh\n", fine)
	expect(t, script(t, "#!/usr/bin/env sh -o errexit\nfalse\necho not reached", nil), "", "exit status 1")
	expect(t, script(t, "#!/usr/bin/env cat\n{{date}}", nil), "#!/usr/bin/env cat\n20261130", fine)
	expect(t, script(t, strings.Repeat("# padding\n", 20_000)+"echo long", nil), "long\n", fine)
}

func TestAPipelineFailsIfAnyOfItsCommandsDoes(t *testing.T) {
	for _, first := range []string{"", "#!/bin/sh\n", "#!/usr/bin/env sh\n", "#!/usr/bin/env bash\n"} {
		expect(t, script(t, first+"(exit 3) | cat", nil), "", "exit status 3")
	}
	expect(t, script(t, `printf 'a\nb\n' | sort -r`, nil), "b\na\n", "<nil>")
	expect(t, script(t, "false | cat\necho reached", nil), "", "exit status 1")
}

func TestValuesAreOneWord(t *testing.T) {
	for _, text := range []string{"two words", `'; touch x; '`, "$(id) `id` $HOME * \\", "a\nb", `"`, "", "{{cycle}}"} {
		job := script(t, "# {{params.text}}\nv={{params.text}}\nprintf '[%s]' {{params.text}} \"$v\" \"$(printf %s a{{params.text}}z)\"", map[string]string{"text": text})
		expect(t, job, fmt.Sprintf("[%s][%[1]s][a%[1]sz]", text), fine)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "weirs-own")
	t.Setenv("WEIR_TOKEN", "weirs-own")
	t.Setenv("LANG", "C")
	job := stepstest.Job(t, `
shell:
  run: echo "$AWS_SECRET_ACCESS_KEY$WEIR_TOKEN|$LANG|$GIVEN|$TOKEN"; exit 1
  env: {GIVEN: "{{params.text}}", TOKEN: "{{date}} ${secret:token}"}`, nil, map[string]string{"text": "${secret:token}"})
	expect(t, job, "|C|${secret:token}|20261130 s3cret {{cycle}}\n", "exit status 1")
	job = stepstest.Job(t, `shell: {run: echo ran, env: {A: "${env:gone}"}}`, nil, nil)
	expect(t, job, "", "env A: ${env:gone} is not set")
}

func TestUndo(t *testing.T) {
	const undoing = "Undoing the earlier attempt.\n"
	for _, c := range []struct {
		undo           string
		redo, undone   bool
		log, wantError string
	}{
		{"echo undo", false, false, "run\n", "exit status 1: run"},
		{"echo undo", true, true, undoing + "undo\nrun\n", "exit status 1: run"},
		{"exit 2", true, false, undoing, "undo: exit status 2"},
	} {
		job := stepstest.Job(t, "shell: {run: echo run; false, undo: "+c.undo+"}", nil, nil)
		job.Undo = c.redo
		if expect(t, job, c.log, c.wantError).Undone != c.undone {
			t.Errorf("%+v: wrong Undone", c)
		}
	}
}

// lingering starts a grandchild that ignores SIGTERM, and holds the pipe "alive" open for as long as it lives.
const lingering = `sh -c 'trap "" TERM; exec 3>alive; echo up >&3; sleep 60; true' &` + "\n"

// watchLingering makes the pipe. started waits for the grandchild, and ended fails unless it is soon gone.
func watchLingering(t *testing.T, dir string) (started, ended func()) {
	path := filepath.Join(dir, "alive")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	var pipe *os.File
	started = func() {
		pipe, _ = os.Open(path)
		t.Cleanup(func() { pipe.Close() })
		if line, err := bufio.NewReader(pipe).ReadString('\n'); line != "up\n" {
			t.Fatalf("read %q, %v", line, err)
		}
	}
	return started, func() {
		closed := make(chan struct{})
		go func() {
			_, _ = io.Copy(io.Discard, pipe)
			close(closed)
		}()
		select {
		case <-closed:
		case <-time.After(20 * time.Second):
			t.Error("a process outlived its step")
		}
	}
}

func TestCancellingEndsTheGroup(t *testing.T) {
	t.Parallel()
	site := &stepstest.Site{Folder: t.TempDir()}
	started, ended := watchLingering(t, site.Folder)
	ctx, cancel := context.WithCancelCause(t.Context())
	job, done := script(t, "trap 'echo cleaned; exit 0' TERM\n"+lingering+"wait", nil), make(chan error)
	go func() {
		_, err := shell.Run(ctx, site, job)
		done <- err
	}()
	started()
	timedOut := errors.New("timed out")
	cancel(timedOut)
	if err := <-done; !errors.Is(err, timedOut) || fmt.Sprint(job.Log) != "cleaned\n" {
		t.Errorf("got %v, log %q", err, job.Log)
	}
	ended()
}

func TestBackgroundProcessesEndWithTheStep(t *testing.T) {
	t.Parallel()
	site := &stepstest.Site{Folder: t.TempDir()}
	started, ended := watchLingering(t, site.Folder)
	job, done := script(t, lingering, nil), make(chan struct{})
	go func() {
		defer close(done)
		if result, err := shell.Run(t.Context(), site, job); err != nil || len(result.Warnings) != 1 {
			t.Errorf("got %+v, %v", result, err)
		}
	}()
	started()
	ended()
	<-done
}

func TestKillingWeirEndsTheGroup(t *testing.T) {
	tooLongForAnArgument := strings.Repeat("# padding\n", 20_000)
	const folderVariable = "WEIR_TEST_VICTIM_FOLDER"
	if dir := os.Getenv(folderVariable); dir != "" {
		_, err := shell.Run(t.Context(), &stepstest.Site{Folder: dir}, script(t, lingering+"wait\n"+tooLongForAnArgument, nil))
		t.Fatalf("was not killed: %v", err)
	}
	t.Parallel()
	dir := t.TempDir()
	started, ended := watchLingering(t, dir)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), folderVariable+"="+dir, "TMPDIR="+dir)
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	started()
	if err := victim.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = victim.Wait()
	ended()
	if left, _ := filepath.Glob(filepath.Join(dir, "weir-script-*")); left != nil {
		t.Errorf("%v was left", left)
	}
}

func TestRollbackRunsOnlyTheUndo(t *testing.T) {
	job := stepstest.Job(t, "shell: {run: echo work, undo: echo back}", nil, nil)
	job.Rollback = true
	if !expect(t, job, "Undoing the earlier attempt.\nback\n", fine).Undone {
		t.Error("the undo is not reported")
	}
	job = script(t, "echo work", nil)
	job.Rollback = true
	expect(t, job, "", "the step has no undo, so it cannot be rolled back")
}

func TestUndoHasTheParametersOfWhatItUndoes(t *testing.T) {
	const action = `shell: {run: "echo {{params.text}} $V", undo: "echo not {{params.text}} $V", env: {V: "{{params.text}}"}}`
	job := stepstest.Job(t, action, nil, map[string]string{"text": "south"})
	job.Undo, job.UndoMacros = true, stepstest.Job(t, action, nil, nil).Macros
	expect(t, job, "Undoing the earlier attempt.\nnot north north\nsouth south\n", fine)
}
