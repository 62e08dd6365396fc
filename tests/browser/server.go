// Package browser drives the console of the built weir command in Chromium.
//
// Every page that a test checks must pass axe-core, and fit a phone and a laptop. A test also fails on any error
// in the browser's console, which is where a breach of the content security policy shows.
// If WEIR_SCREENSHOTS names a folder, each check saves its pictures there.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// binary is the path of weir.
var binary string

// project is a folder with definitions.
type project struct {
	t   *testing.T
	dir string
	// url is set by serve.
	url string
}

// newProject writes files, given by their names, to a new folder.
func newProject(t *testing.T, files map[string]string) *project {
	p := &project{t: t, dir: t.TempDir()}
	for name, content := range files {
		p.write(name, content)
	}
	return p
}

func (p *project) write(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777),
		os.WriteFile(path, []byte(content), 0o666)); err != nil {
		p.t.Fatal(err)
	}
}

// weir runs a command that must succeed, or end by waiting, and returns its output.
func (p *project) weir(args ...string) string {
	p.t.Helper()
	const waiting = 3
	output, code, complaint := p.try(args...)
	if code != 0 && code != waiting {
		p.t.Fatalf("weir %s ended with %d:\n%s%s", strings.Join(args, " "), code, output, complaint)
	}
	return output
}

// try runs a command that may fail.
func (p *project) try(args ...string) (output string, code int, complaint string) {
	command := p.command(args...)
	var out, err bytes.Buffer
	command.Stdout, command.Stderr = &out, &err
	_ = command.Run() // the exit code tells
	return strings.TrimSpace(out.String()), command.ProcessState.ExitCode(), err.String()
}

func (p *project) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir = p.dir
	command.Env = os.Environ()
	return command
}

// serve runs weir serve on a free port until the test ends.
func (p *project) serve(flags ...string) *project {
	p.t.Helper()
	server := p.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--json"}, flags...)...)
	pipe, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	lines := bufio.NewReader(pipe)
	var started struct{ URL string }
	var line []byte
	for started.URL == "" && err == nil {
		if line, err = lines.ReadBytes('\n'); err == nil {
			err = json.Unmarshal(line, &started)
		}
	}
	rest := make(chan []byte)
	go func() {
		logged, _ := io.ReadAll(lines)
		rest <- logged
	}()
	p.t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // Wait reports a server that had died
		logged := <-rest
		if err := server.Wait(); err != nil {
			p.t.Errorf("weir serve: %v\n%s", err, logged)
		}
	})
	p.url = started.URL
	if err != nil {
		p.t.Fatalf("weir serve did not start: %s", line)
	}
	return p
}

// signIn opens a window of its own for someone with a role, at the inbox.
func (p *project) signIn(name, role string) *tab {
	p.t.Helper()
	b := newTab(p.t, p.url)
	b.open("/signin")
	b.fill("[name=token]", p.weir("token", "create", name, "--role", role))
	b.press("Sign in with a token")
	return b
}
