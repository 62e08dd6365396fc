package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
)

const defaultListen = "127.0.0.1:7420"

type serveFlags struct {
	listen, public, certificate, key string
	oidc                             api.OIDCSettings
}

func serveCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the schedules, and serve the console and API, on this machine",
		Long: "Start runs by their schedules, carry on after each decision, and serve the console and the API.\n" +
			"On loopback, with no --public-url or OIDC issuer, it prints a link that signs you in to the console.\n" +
			"Changed files are applied within seconds. Every call needs a token: " +
			"from weir token create, or from an OIDC issuer.",
		Example: "  weir token create audit-desk --role auditor\n  weir serve",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command.Context(), term, target, flags)
		},
	}
	command.Flags().StringVar(&flags.listen, "listen", defaultListen, "the `ADDRESS` to listen on")
	command.Flags().StringVar(&flags.public, "public-url", "",
		"the `URL` at which others reach the server, for sign-in and the links in alerts")
	command.Flags().StringVar(&flags.certificate, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	command.Flags().StringVar(&flags.key, "tls-key", "", "the `FILE` with the certificate's key")
	command.Flags().StringVar(&flags.oidc.Issuer, "oidc-issuer", "", "also accept tokens from the issuer at `URL`")
	command.Flags().StringSliceVar(&flags.oidc.Audiences, "oidc-client", nil,
		"the issuer's client `IDS` to accept; weir login uses the first")
	command.Flags().StringVar(&flags.oidc.RolesClaim, "oidc-roles-claim", "groups",
		"the `CLAIM` that lists a person's roles")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	command.MarkFlagsRequiredTogether("oidc-issuer", "oidc-client")
	return command
}

func serve(ctx context.Context, term *terminal.Terminal, target *session.Target, flags serveFlags) (err error) {
	if address, err := target.RemoteURL(); err != nil {
		return err
	} else if address != "" {
		return exit.Usagef("weir serve runs on this machine, but --url, WEIR_URL or the environment points to %s",
			address)
	}
	term.ChooseLogFormat()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	listener, err := net.Listen("tcp", flags.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	address := "http://" + listener.Addr().String()
	if flags.certificate != "" {
		address = "https://" + listener.Addr().String()
	}
	s, err := target.Open(ctx, local.Options{
		Drive: true, Serve: true, URL: strings.TrimRight(cmp.Or(flags.public, address), "/"),
		Observe: logEvent, Fault: func(err error) { slog.Error("fault", "error", term.WordError(err)) },
	})
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	defer func() {
		stop()
		background.Wait()
		err = errors.Join(err, s.Close())
	}()
	if err := s.ApplyFiles(ctx, term); err != nil {
		return err
	}
	server := &http.Server{
		Handler: flags.handler(s.Runtime, address), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
	}
	background.Go(func() { s.Runtime.KeepTime(ctx) })
	background.Go(func() { applyChanges(ctx, term, target.Project, s) })
	background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // a call that is cut short has made its one commit, or none
	})
	if err := s.Runtime.AnnounceAddress(cmp.Or(flags.public, address)); err != nil {
		return err
	}
	slog.Info("serving", "url", address)
	if err := offerConsole(ctx, term, target, s, flags); err != nil {
		return err
	}
	if flags.certificate != "" {
		err = server.ServeTLS(listener, flags.certificate, flags.key)
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (f serveFlags) handler(runtime *local.Runtime, address string) http.Handler {
	options := api.Options{
		Engine: runtime.Engine, Runner: runtime.Runner, Identify: api.Tokens(runtime.Engine, nil), IssuesTokens: true,
	}
	if f.oidc.Issuer != "" && len(f.oidc.Audiences) > 0 {
		options.Identify = api.Tokens(runtime.Engine, api.OIDC(f.oidc))
		options.Login = &api.Login{Issuer: f.oidc.Issuer, ClientID: f.oidc.Audiences[0]}
	}
	return console.New(console.Options{
		API: api.New(options), URL: cmp.Or(f.public, address), Login: options.Login, Tokens: true,
	})
}

// offerConsole prints a sign-in link, but only on a laptop. A server's output is kept where others can read it.
func offerConsole(
	ctx context.Context, term *terminal.Terminal, target *session.Target, s *session.Session, flags serveFlags,
) error {
	if !console.IsLoopback(flags.listen) || flags.public != "" || flags.oidc.Issuer != "" {
		return nil
	}
	link, err := consoleLink(ctx, term, s, jobs.StepID{})
	if err != nil {
		return err
	}
	return term.Show(map[string]string{"console": link}, func() {
		term.Out.Print(screen.Plain, "\nOpen the console as %s. This link works once; %s prints another.\n\n  %s\n",
			target.Actor(), term.Command("console"), link)
	})
}

func logEvent(ctx context.Context, event state.Event) {
	var attributes []any
	if event.ID.Cycle != "" {
		attributes = append(attributes, "run", event.ID.RunID.String())
	}
	if event.Attempt > 0 {
		attributes = append(attributes, "step", event.ID.Name, "attempt", event.Attempt)
	}
	if event.Status != "" {
		attributes = append(attributes, "status", event.Status)
	}
	if event.Message != "" {
		attributes = append(attributes, "detail", commands.Flags{}.Word(event.Detail()))
	}
	slog.InfoContext(ctx, string(event.Kind), attributes...)
}

// applyChanges keeps applying the files, but only when they change, so that it does not undo a weir apply from
// elsewhere. It records the folder's other changes in git too, such as an edited script.
func applyChanges(ctx context.Context, term *terminal.Terminal, project *folder.Project, s *session.Session) {
	var applied definitions.ApplyRequest
	var complaint string
	for {
		request, err := project.ApplyRequest()
		request.Checkout = project.Checkout(ctx)
		if err == nil && (!maps.Equal(request.Files, applied.Files) || request.Seen != applied.Seen) {
			var result definitions.Applied
			request.KeepEdits = true
			result, err = api.Apply.Call(ctx, s, api.With(request))
			if result.Withheld != "" {
				err = errors.New(term.Word(result.Withheld, result.Next))
			} else if err == nil {
				applied = request
				slog.Info("applied", "version", result.Version)
			}
		}
		if request.Checkout != applied.Checkout && ctx.Err() == nil {
			failure := api.NoteCheckout.Do(ctx, s, api.With(api.CheckoutReport{Checkout: request.Checkout}))
			if failure == nil {
				applied.Checkout = request.Checkout
			}
			err = errors.Join(err, failure)
		}
		if err == nil {
			complaint = ""
		} else if err.Error() != complaint && ctx.Err() == nil {
			complaint = err.Error()
			slog.Error("the files were not applied, so the last version stays in use", "error", term.WordError(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
	}
}
