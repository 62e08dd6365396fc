package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// trial is one run, in a folder of its own. After a failure its methods do nothing.
type trial struct {
	*bench
	folder string
	env    []string
	// checkpoint, if set, runs before each timed command, to keep one's writing out of the next one's time.
	checkpoint []string
	cleanups   [][]string
	err        error
}

func (b *bench) newTrial() *trial {
	t := &trial{bench: b, folder: filepath.Join(b.dir, "project")}
	t.err = os.Mkdir(t.folder, 0o700)
	return t
}

// end drops what the trial has made, and returns its first failure.
func (t *trial) end() error {
	err := t.err
	for _, command := range slices.Backward(t.cleanups) {
		t.err = nil
		t.run(command...)
		err = errors.Join(err, t.err)
	}
	return errors.Join(err, os.RemoveAll(t.folder))
}

func (t *trial) write(name, text string) {
	if t.err == nil {
		t.err = os.WriteFile(filepath.Join(t.folder, name), []byte(text), 0o600)
	}
}

// define writes a project with a group for each step, named as it is.
func (t *trial) define(connections, steps map[string]string) {
	text := "name: bench\nconnections:\n"
	for name, address := range connections {
		text += fmt.Sprintf("  %s: %q\n", name, address)
	}
	text += "groups:\n"
	for name, step := range steps {
		text += fmt.Sprintf("  %s:\n    steps:\n      - {name: %[1]s, %s}\n", name, step)
	}
	t.write("weir.yaml", text)
}

// database makes one on a server, and returns its URL. client gives the command that runs SQL at a URL.
func (t *trial) database(server, name string, client func(address string, statements ...string) []string) string {
	address, err := url.Parse(server)
	if err != nil || server == "" {
		t.err = errors.New("give the server's URL, or leave this part out with -only")
		return ""
	}
	name = fmt.Sprintf("weir_bench_%d_%s", os.Getpid(), name)
	address.Path = "/" + name
	t.run(client(server, "create database "+name)...)
	t.cleanups = append(t.cleanups, client(server, "drop database if exists "+name))
	return address.String()
}

// run times a whole command, from its start to its exit.
func (t *trial) run(command ...string) (output string, m measure) {
	if t.err != nil {
		return "", m
	}
	cmd := exec.Command(command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir = t.folder
	cmd.Env = append(os.Environ(), t.env...)
	cmd.Stderr = &stderr
	start := time.Now()
	stdout, err := cmd.Output()
	m.elapsed = time.Since(start)
	if err != nil {
		t.err = fmt.Errorf("%s: %w\n%s%s", filepath.Base(command[0]), err, stdout, &stderr)
		return "", m
	}
	m.addUsage(cmd.ProcessState)
	return strings.TrimSpace(string(stdout)), m
}

func (m *measure) addUsage(ended *os.ProcessState) {
	m.cpu = ended.UserTime() + ended.SystemTime()
	m.peakBytes = ended.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		m.peakBytes *= 1024
	}
}

func (t *trial) time(work, runner string, command ...string) measure {
	if t.checkpoint != nil {
		t.run(t.checkpoint...)
	}
	syscall.Sync()
	_, m := t.run(command...)
	if t.err == nil {
		t.record(work, runner, m)
	}
	return m
}

// timeWeir runs a group for a day of November 2026.
func (t *trial) timeWeir(work, group string, day int) measure {
	return t.time(work, weir, t.weir, "run", group, "--cycle", fmt.Sprintf("2026-11-%02d", day))
}

func (t *trial) expect(want string, command ...string) {
	if got, _ := t.run(command...); t.err == nil && got != want {
		t.err = fmt.Errorf("the results differ: got %s, want %s", got, want)
	}
}

// same checks that some commands all print the same.
func (t *trial) same(first []string, others ...[]string) {
	want, _ := t.run(first...)
	for _, other := range others {
		t.expect(want, other...)
	}
}
