package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/tests/faults/leaks"
)

// In a soak each kind of connection fails in every way.
func TestNoPasswordLeaks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GORACE=atexit_sleep_ms=0", "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1",
		"AWS_ENDPOINT_URL=" + leaks.Bucket(t), "AWS_MAX_ATTEMPTS=1", "AWS_ACCESS_KEY_ID=weir", "AWS_SECRET_ACCESS_KEY=" + leaks.Password,
	}
	project := leaks.Plant(t, func(value string) string {
		source := []string{"env:WEIR_SECRET_", "secret:"}[len(env)%2]
		env = append(env, fmt.Sprintf("WEIR_SECRET_S%d=%s", len(env), value))
		return fmt.Sprintf("${%sS%d}", source, len(env)-1)
	}, Soak(t) != nil)
	project.AddBucket("denied")
	project.AddBucket("dropped")
	must(t, os.WriteFile(filepath.Join(dir, "weir.yaml"), []byte(project.YAML(t)), 0o600))
	command := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), binary, args...)
		command.Dir, command.Env = dir, env
		return command
	}
	weir := func(wantCode int, args ...string) string {
		t.Helper()
		command := command(args...)
		var complaints bytes.Buffer
		command.Stderr = &complaints
		output, _ := command.Output() // the code is checked next
		leaks.Search(t, "weir "+strings.Join(args, " "), string(output)+complaints.String())
		if command.ProcessState.ExitCode() != wantCode {
			t.Fatalf("weir %s: %s\n%s%s", args[0], command.ProcessState, output, &complaints)
		}
		return strings.TrimSpace(string(output))
	}

	var applied definitions.Applied
	must(t, json.Unmarshal([]byte(weir(0, "apply", "--json")), &applied))
	token, url := weir(0, "token", "create", "admin", "--role", "admin"), "http://"+freeAddress(t)
	env = append(env, "WEIR_TOKEN="+token)
	server := command("serve", "--listen", strings.TrimPrefix(url, "http://"))
	var log bytes.Buffer
	server.Stdout, server.Stderr = &log, &log
	must(t, server.Start())
	stop := sync.OnceFunc(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	defer stop()
	calls := client.Remote(url, func(context.Context) (string, error) { return token, nil })
	for began := time.Now(); Sleep(t.Context(), 50*time.Millisecond); {
		if _, err := api.GetCaller.Call(t.Context(), calls, api.None{}); err == nil || time.Since(began) > time.Minute {
			break
		}
	}

	var probes errgroup.Group
	for _, name := range project.Connections {
		probes.Go(func() error {
			tested, err := api.TestConnection.Call(t.Context(), calls, api.With(api.ConnectionTest{EditRequest: definitions.EditRequest{Base: applied.Version}, Connection: name}))
			_, refusal := api.RunQuery.Call(t.Context(), calls, api.With(api.Query{Connection: name, SQL: "select 1"}))
			leaks.Search(t, "the test of "+name, fmt.Sprint(tested, err, refusal))
			if err == nil && tested.Fault == "" {
				t.Errorf("%s works", name)
			}
			return err
		})
	}
	var status queries.RunStatus
	must(t, json.Unmarshal([]byte(weir(1, "run", leaks.Run, "--json", "--url", url)), &status))
	must(t, probes.Wait())
	project.CheckFailed(t, status)
	for _, look := range []string{"logs", "ledger", "certificate"} {
		weir(0, look, leaks.Run)
	}
	weir(1, "inspect", "postgres_wrong")

	jar, err := cookiejar.New(nil)
	must(t, err)
	get := func(address string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := (&http.Client{Jar: jar}).Do(request)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", address, response.Status)
		}
		return string(body)
	}
	get(weir(0, "console"))
	project.Browse(t, func(path string) string { return get(url + path) })

	stop()
	leaks.Search(t, "the server's log", log.String())
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		leaks.Search(t, path, string(content))
		return err
	}))
}
