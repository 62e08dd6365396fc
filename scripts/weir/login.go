package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

// The provider sends the browser back to a fixed address, since it must know that in advance.
const (
	callbackListen = "127.0.0.1:7421"
	callbackURL    = "http://localhost:7421/callback"
	loginPatience  = 5 * time.Minute
)

func (a *app) loginCommand() *cobra.Command {
	var noBrowser bool
	command := &cobra.Command{
		Use:   "login",
		Short: "Sign in to a deployed stack or a weir serve, in a browser",
		Long: "Sign in with the server's identity provider, and keep the session for later commands.\n" +
			"A job needs no login: it sets WEIR_CLIENT_ID and WEIR_CLIENT_SECRET, or WEIR_TOKEN.",
		Example: "  weir login --url https://weir.example.com",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			address, err := a.loginURL()
			if err != nil {
				return err
			}
			return a.login(command.Context(), address, !noBrowser)
		},
	}
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	return command
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout",
		Short: "Forget the session that weir login kept",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			address, err := a.loginURL()
			if err != nil {
				return err
			}
			path, err := signInPath(address)
			if err != nil {
				return err
			}
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return a.show(map[string]string{"signed_out": address}, func() { a.out.Print(screen.Plain, "Signed out of %s.", address) })
		},
	}
}

func (a *app) loginURL() (string, error) {
	address, err := a.remoteURL()
	if err == nil && address == "" {
		err = usagef("name the server with --url, WEIR_URL or --env: on one machine there is no need to sign in")
	}
	return address, err
}

func (a *app) login(ctx context.Context, address string, openBrowser bool) error {
	config, err := provider(ctx, address)
	if err != nil {
		return err
	}
	config.RedirectURL = callbackURL
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	code, err := awaitCode(ctx, state, func() {
		page := config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
		a.err.Print(screen.Plain, "Sign in at:\n  %s", page)
		if openBrowser {
			browse(page)
		}
	})
	if err != nil {
		return err
	}
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return fmt.Errorf("the identity provider refused the sign-in: %w", err)
	}
	kept := signIn{ClientID: config.ClientID, TokenURL: config.Endpoint.TokenURL}
	if err := kept.save(address, token); err != nil {
		return err
	}
	caller, err := api.GetCaller.Call(ctx, client.Remote(address, func(context.Context) (string, error) { return kept.IDToken, nil }), api.None{})
	if err != nil {
		return fmt.Errorf("signed in, but %w", err)
	}
	return a.show(caller, func() {
		a.out.Print(screen.Green, "Signed in to %s as %s, with the roles %s.", address, caller.Name, caller.Roles)
	})
}

// awaitCode calls invite once it is listening for the browser's return.
func awaitCode(ctx context.Context, state string, invite func()) (string, error) {
	listener, err := net.Listen("tcp", callbackListen)
	if err != nil {
		return "", fmt.Errorf("cannot listen for the browser's return: %w", err)
	}
	returned := make(chan *http.Request, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("state") != state {
			http.Error(w, "This is not the sign-in that weir is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page and go back to the terminal.")
		select {
		case returned <- r:
		default:
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with Shutdown
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	defer server.Shutdown(ctx) //nolint:errcheck // the page has been sent, or no one came
	invite()
	select {
	case <-ctx.Done():
		return "", errors.New("the sign-in was not finished")
	case r := <-returned:
		if r.FormValue("code") == "" {
			return "", fmt.Errorf("the identity provider refused the sign-in: %s %s", r.FormValue("error"), r.FormValue("error_description"))
		}
		return r.FormValue("code"), nil
	}
}

func browse(page string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.Command(opener, page).Start() // the address is printed too
}
