package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// server is a weir serve, whose log is read only by await.
type server struct {
	*trial
	command    *exec.Cmd
	log        *bufio.Scanner
	url, token string
	began      time.Time
}

// serverTimeout ends a server that never does what is awaited.
const serverTimeout = 10 * time.Minute

func (t *trial) serve(token string) *server {
	s := &server{
		trial: t, token: token, command: exec.Command(t.weir, "serve", "--listen", "127.0.0.1:0", "--json"),
		began: time.Now(),
	}
	s.command.Dir = t.folder
	if t.err != nil {
		return s
	}
	log, err := s.command.StderrPipe()
	t.err = errors.Join(err, s.command.Start())
	if t.err == nil {
		s.log = bufio.NewScanner(log)
		time.AfterFunc(serverTimeout, func() { _ = s.command.Process.Kill() })
	}
	return s
}

// await reads the log until the server has given its address, and so many of some events.
func (s *server) await(count int, events ...string) {
	for s.err == nil && (count > 0 || s.url == "") {
		var line struct{ Msg, URL, Level string }
		switch {
		case !s.log.Scan():
			s.err = fmt.Errorf("weir serve ended, short of %d of %v", count, events)
		case json.Unmarshal(s.log.Bytes(), &line) != nil || line.Level == "ERROR":
			s.err = fmt.Errorf("weir serve: %s", s.log.Bytes())
		case line.Msg == "serving":
			s.url = line.URL
		case slices.Contains(events, line.Msg):
			count--
		}
	}
}

// stop measures the server's whole life.
func (s *server) stop() measure {
	m := measure{elapsed: time.Since(s.began)}
	if s.log != nil {
		_ = s.command.Process.Signal(os.Interrupt)
		for s.log.Scan() {
			// It cannot end while its log is unread.
		}
		s.err = errors.Join(s.err, s.command.Wait())
		m.addUsage(s.command.ProcessState)
	}
	return m
}

// time posts a body once, or else gets the path several times.
func (s *server) time(work, path, body string) (answer []byte) {
	method, times := http.MethodGet, 9
	if body != "" {
		method, times = http.MethodPost, 1
	}
	for ; times > 0 && s.err == nil; times-- {
		began := time.Now()
		answer, s.err = s.call(method, path, body)
		s.record(work, weir, measure{elapsed: time.Since(began)})
	}
	return answer
}

func (s *server) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// workingDir is the repository's root, where make bench runs.
func workingDir() string {
	dir, _ := os.Getwd()
	return dir
}
