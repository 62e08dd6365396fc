package scenarios

import (
	"bufio"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/tests/services"
)

// quickBinary lacks the race detector, which makes a command several times slower. It is for scripts that another test
// also runs with it.
var binary, quickBinary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir")
	if err == nil {
		binary, err = Build(dir)
	}
	if err == nil {
		quickBinary, err = BuildWith(filepath.Join(dir, "quick"), false)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	m.Run()
}

func onSQLite(*testing.T) Place {
	return Place{DW: "sqlite:warehouse.db", Direct: "sqlite:warehouse.db", Inbox: "file:in"}
}

func onPostgres(t *testing.T) Place {
	url := services.Postgres(t)
	return Place{DW: "${env:DW_URL}", Direct: url, Inbox: "file:in", Env: []string{"DW_URL=" + url}}
}

func TestSQLite(t *testing.T) {
	Run(t, Runtime{Binary: quickBinary, Place: onSQLite, Parallel: true})
}

func TestPostgres(t *testing.T) {
	Run(t, Runtime{Binary: quickBinary, Place: onPostgres, Parallel: true})
}

func TestMySQL(t *testing.T) {
	runFolder(t, Runtime{Binary: quickBinary, Parallel: true, Place: func(t *testing.T) Place {
		return Place{Env: []string{"DW_URL=" + services.MySQL(t)}}
	}}, "mysql")
}

func TestServe(t *testing.T) {
	Run(t, Runtime{Binary: binary, Parallel: true, Place: func(t *testing.T) Place {
		place := onSQLite(t)
		var project string
		tokens := map[string]string{}
		place.Ticking = true
		place.URL = func(dir string) string {
			project = dir
			return serve(t, dir)
		}
		place.Token = func(name string) string {
			if tokens[name] == "" {
				tokens[name] = weir(t, project, "token", "create", name, "--role", "admin")
			}
			return tokens[name]
		}
		return place
	}})
}

func TestEmbedded(t *testing.T) {
	runFolder(t, Runtime{Binary: binary, Place: onSQLite, Parallel: true}, "embedded")
}

func TestPublicData(t *testing.T) {
	for name, place := range map[string]func(*testing.T) Place{"SQLite": onSQLite, "Postgres": onPostgres} {
		t.Run(name, func(t *testing.T) {
			runFolder(t, Runtime{Binary: binary, Parallel: true, Place: func(t *testing.T) Place {
				with := place(t)
				with.Inbox = "file:" + services.Data(t)
				with.Env = append(with.Env, "DATA="+services.Data(t), "DW="+with.DW)
				return with
			}}, "public")
		})
	}
}

// weir runs a command that must succeed, and returns its output.
func weir(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	command := exec.Command(binary, args...)
	command.Dir, command.Stderr = dir, &complaints
	output, err := command.Output()
	if err != nil {
		t.Errorf("weir %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// serve starts weir serve on a free port, and returns its URL.
func serve(t *testing.T, dir string, flags ...string) string {
	t.Helper()
	server := exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--json"}, flags...)...)
	server.Dir = dir
	pipe, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Error(err)
		return ""
	}
	lines := bufio.NewReader(pipe)
	var started struct{ URL string }
	for started.URL == "" {
		line, err := lines.ReadBytes('\n')
		if err != nil || json.Unmarshal(line, &started) != nil {
			t.Errorf("weir serve did not start: %s", line)
			break
		}
	}
	rest := make(chan []byte)
	go func() {
		logged, _ := io.ReadAll(lines)
		rest <- logged
	}()
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // Wait reports a server that had died
		logged := <-rest
		if err := server.Wait(); err != nil {
			t.Errorf("weir serve: %v\n%s", err, logged)
		}
	})
	return started.URL
}
