package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
)

// app holds the flags that every command takes.
type app struct {
	dir, env, url, as string
	json              bool

	out, err *screen.Screen
	// quiet leaves out the progress lines that a run writes when it has no terminal.
	quiet bool
	// began is set once the command line has been understood.
	began bool
	// sampling is set if the definitions are needed as a run would have them, with the queries of for_each run.
	sampling bool
}

// session is a command's way to the API.
type session struct {
	*client.Client
	// runtime is nil if the API is remote.
	runtime *local.Runtime
}

// calling adapts a command that only calls the API. It leaves the work of runs to others.
func (a *app) calling(work func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		s, err := a.connect(command.Context(), local.Options{})
		if err != nil {
			return err
		}
		return errors.Join(work(command.Context(), s, args), s.close())
	}
}

// connect uses options only on the embedded runtime, and fills in their folder and environment.
func (a *app) connect(ctx context.Context, options local.Options) (*session, error) {
	address, err := a.remoteURL()
	if err != nil {
		return nil, err
	}
	if address != "" {
		if a.as != "" {
			return nil, usagef("--as cannot be used with %s, which knows you by your token", address)
		}
		return &session{Client: client.Remote(address, bearerTokens(address))}, nil
	}
	if options.Dir, err = filepath.Abs(a.dir); err != nil {
		return nil, err
	}
	options.Env = cmp.Or(a.env, spec.DefaultEnv)
	runtime, err := local.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	handler := api.New(api.Options{
		Engine: runtime.Engine, Runner: runtime.Runner, Identify: api.Local(a.actor()), IssuesTokens: true,
		// A query or a look at a schedule works before anything is applied, and applies nothing.
		Project: func(ctx context.Context) (*spec.Project, error) {
			files, err := a.filesWithEdits(ctx, runtime.Engine)
			if err != nil {
				return nil, err
			}
			if !a.sampling {
				return spec.Parse(files, a.env)
			}
			return spec.ParseWith(files, a.env, func(project *spec.Project, connection, sql string) ([]string, [][]*string, error) {
				return runtime.Runner.Rows(ctx, project, connection, sql)
			})
		},
	})
	return &session{Client: client.InProcess(handler), runtime: runtime}, nil
}

func (s *session) close() error {
	if s.runtime == nil {
		return nil
	}
	return s.runtime.Close()
}

// remoteURL is empty for the embedded runtime, which needs a project.
func (a *app) remoteURL() (address string, err error) {
	if address = cmp.Or(a.url, os.Getenv("WEIR_URL")); address == "" {
		if err := a.needProject(); err != nil {
			return "", err
		}
		// A half-edited weir.yaml stops no one from looking or deciding, unless it has to name the environment.
		if address, err = spec.EnvironmentURL(a.dir, a.env); err != nil && a.env != "" {
			return "", err
		}
	}
	if parsed, err := url.Parse(address); address != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http") {
		return "", usagef("the URL %q must start with https:// or http://", address)
	}
	return strings.TrimRight(address, "/"), nil
}

func (a *app) needProject() error {
	_, err := os.Stat(filepath.Join(a.dir, spec.MainFile))
	if errors.Is(err, fs.ErrNotExist) {
		dir, _ := filepath.Abs(a.dir) // only for the message
		return usagef("there is no %s in %s: name the project's folder with -C, or start one with weir init", spec.MainFile, dir)
	}
	return err
}

// find takes a relative name from the working folder if there is such a file, and otherwise from the project's.
func (a *app) find(name string) string {
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func (a *app) actor() string {
	if name := strings.TrimSpace(a.as); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "user " + strconv.Itoa(os.Getuid())
}

// show prints a result as JSON if that was asked for, and otherwise calls plain.
func (a *app) show(result any, plain func()) error {
	if !a.json {
		plain()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// flags lead a suggested command to the same project, environment and server as this one.
func (a *app) flags() (flags commands.Flags) {
	if a.dir != "." {
		flags.Before = append(flags.Before, "-C", a.dir)
	}
	if a.env != "" {
		flags.Before = append(flags.Before, "--env", a.env)
	}
	if a.url != "" {
		flags.Before = append(flags.Before, "--url", a.url)
	}
	return flags
}

func (a *app) commandLine(words ...string) string { return a.flags().Line(words...) }

// word puts a command in the place of each action that a text names.
func (a *app) word(text string, next []advice.Action) string {
	return a.flags().Word(advice.Message{Text: text, Next: next})
}

func (a *app) printRemarks(to *screen.Screen, remarks advice.Remarks) {
	for _, notice := range remarks.Notices {
		to.Print(screen.Yellow, "%s", a.word(notice, remarks.Next))
	}
}

func (a *app) runLine(id jobs.RunID) string {
	return a.flags().For(advice.Run(id.String()))
}

// sayWhoCarriesOn follows a command that has recorded a change.
func (a *app) sayWhoCarriesOn(s *session, runs ...jobs.RunID) {
	if s.runtime == nil {
		a.err.Print(screen.Plain, "The run carries on by itself. To see it: %s", a.commandLine("status", runs[0].String()))
		return
	}
	var lines []string
	// A group's runs come in order, so one backfill takes them all.
	for i := 0; i < len(runs); {
		last := i
		for last+1 < len(runs) && runs[last+1].Group == runs[i].Group && runs[last+1].Cycle > runs[last].Cycle {
			last++
		}
		line := a.runLine(runs[i])
		if last > i {
			line = a.commandLine("backfill", runs[i].Group, "--from", runs[i].Cycle, "--to", runs[last].Cycle, "--existing")
		}
		lines, i = append(lines, line), last+1
	}
	a.err.Print(screen.Plain, "Unless weir serve is running, carry on with: %s", strings.Join(lines, "\n  and then: "))
}

func parseID(text string) (jobs.StepID, error) {
	id, err := jobs.ParseID(text)
	if err != nil {
		return id, usageError{err}
	}
	return id, nil
}

func parseStep(text string) (jobs.StepID, error) {
	id, err := parseID(text)
	if err == nil && id.Name == "" {
		return id, usagef("%s is a run: name one of its steps, as in %[1]s/STEP. weir status %[1]s lists them", id.RunID)
	}
	return id, err
}

func parseParams(pairs []string) (map[string]string, error) {
	params := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if _, repeated := params[name]; !ok || repeated {
			return nil, usagef("--param %s: write NAME=VALUE, once for each name", pair)
		}
		params[name] = value
	}
	return params, nil
}
