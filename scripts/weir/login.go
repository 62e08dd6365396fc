package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/signin"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

func loginCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var noBrowser bool
	command := &cobra.Command{
		Use:   "login",
		Short: "Sign in to a deployed stack or a weir serve, in a browser",
		Long: "Sign in with the server's identity provider, and keep the session for later commands.\n" +
			"A job needs no login: it sets WEIR_CLIENT_ID and WEIR_CLIENT_SECRET, or WEIR_TOKEN.",
		Example: "  weir login --url https://weir.example.com",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			address, err := loginURL(target)
			if err != nil {
				return err
			}
			return login(command.Context(), term, address, !noBrowser)
		},
	}
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	return command
}

func loginURL(target *session.Target) (string, error) {
	address, err := target.RemoteURL()
	if err == nil && address == "" {
		err = exit.Usagef("name the server with --url, WEIR_URL or --env: on one machine there is no need to sign in")
	}
	return address, err
}

func login(ctx context.Context, term *terminal.Terminal, address string, openBrowser bool) error {
	token, err := signin.InBrowser(ctx, address, openBrowser, func(page string) {
		term.Err.Print(screen.Plain, "Sign in at:\n  %s", page)
	})
	if err != nil {
		return err
	}
	signedIn := client.Remote(address, func(context.Context) (string, error) { return token, nil })
	caller, err := api.GetCaller.Call(ctx, signedIn, api.None{})
	if err != nil {
		return fmt.Errorf("signed in, but %w", err)
	}
	return term.Show(caller, func() {
		term.Out.Print(screen.Green, "Signed in to %s as %s, with the roles %s.", address, caller.Name, caller.Roles)
	})
}
