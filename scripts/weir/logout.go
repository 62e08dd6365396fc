package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/signin"
	"github.com/weir-etl/weir/scripts/weir/terminal"
)

func logoutCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:   "logout",
		Short: "Forget the session that weir login kept",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			address, err := loginURL(target)
			if err != nil {
				return err
			}
			if err := signin.Forget(address); err != nil {
				return err
			}
			return term.Show(map[string]string{"signed_out": address}, func() {
				term.Out.Print(screen.Plain, "Signed out of %s.", address)
			})
		},
	}
}
