// Package session connects a command to the API: in-process on the project's own state, or over HTTP to a server.
package session

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/signin"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
)

// Target is where commands go, and under whose name, as the flags say.
type Target struct {
	Project *folder.Project
	URL, As string
	// Sampling is set if the definitions are needed as a run would have them, with the queries of for_each run.
	Sampling bool
}

// Flags lead a suggested command to the same place.
func (t *Target) Flags() (flags commands.Flags) {
	if t.Project.Dir != "." {
		flags.Before = append(flags.Before, "-C", t.Project.Dir)
	}
	if t.Project.Env != "" {
		flags.Before = append(flags.Before, "--env", t.Project.Env)
	}
	if t.URL != "" {
		flags.Before = append(flags.Before, "--url", t.URL)
	}
	return flags
}

// Calling adapts work that only calls the API to be a command's. It leaves the steps of runs to others.
func (t *Target) Calling(work func(context.Context, *Session, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		s, err := t.Open(command.Context(), local.Options{})
		if err != nil {
			return err
		}
		return errors.Join(work(command.Context(), s, args), s.Close())
	}
}

// Open uses options only on the embedded runtime, and fills in their folder and environment.
func (t *Target) Open(ctx context.Context, options local.Options) (*Session, error) {
	address, err := t.RemoteURL()
	if err != nil {
		return nil, err
	}
	if address != "" {
		if t.As != "" {
			return nil, exit.Usagef("--as cannot be used with %s, which knows you by your token", address)
		}
		return &Session{Client: client.Remote(address, signin.Tokens(address)), address: address}, nil
	}
	if options.Dir, err = filepath.Abs(t.Project.Dir); err != nil {
		return nil, err
	}
	options.Env = cmp.Or(t.Project.Env, spec.DefaultEnv)
	runtime, err := local.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	handler := api.New(api.Options{
		Engine: runtime.Engine, Runner: runtime.Runner, Identify: api.Local(t.Actor()), IssuesTokens: true,
		Project: func(ctx context.Context) (*spec.Project, error) { return t.unappliedProject(ctx, runtime) },
	})
	return &Session{Client: client.InProcess(handler), Runtime: runtime, project: t.Project}, nil
}

// unappliedProject is what ApplyFiles would make the newest version. With it, a query or a look at a schedule works
// before anything is applied, and applies nothing.
func (t *Target) unappliedProject(ctx context.Context, runtime *local.Runtime) (*spec.Project, error) {
	request, err := t.Project.ApplyRequest()
	if err != nil {
		return nil, err
	}
	files, err := runtime.Engine.Definitions.WithEdits(ctx, request.Files, request.Seen)
	if err != nil {
		return nil, err
	}
	if !t.Sampling {
		return spec.Parse(files, t.Project.Env)
	}
	return runtime.Engine.Definitions.Resolve(ctx, files, t.Project.Env)
}

// RemoteURL gives the address of the server that commands go to. It is empty for the embedded runtime, which needs a
// project.
func (t *Target) RemoteURL() (address string, err error) {
	address = cmp.Or(t.URL, os.Getenv("WEIR_URL"))
	if address == "" {
		if err := t.Project.MustExist(); err != nil {
			return "", err
		}
		// A half-edited weir.yaml stops no one from looking or deciding, unless it has to name the environment.
		address, err = spec.EnvironmentURL(t.Project.Dir, t.Project.Env)
		if err != nil && t.Project.Env != "" {
			return "", err
		}
	}
	if address == "" {
		return "", nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return "", exit.Usagef("the URL %q must start with https:// or http://", address)
	}
	return strings.TrimRight(address, "/"), nil
}

// Actor is the name under which a command acts on the embedded runtime.
func (t *Target) Actor() string {
	if name := strings.TrimSpace(t.As); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "user " + strconv.Itoa(os.Getuid())
}
