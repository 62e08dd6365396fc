package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func keyCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that checks this project's certificates",
		Example: "  weir key > weir.pub",
		Args:    cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			key, err := api.GetKey.Call(ctx, s, api.None{})
			if err != nil {
				return err
			}
			return term.Show(key, func() { fmt.Fprint(term.Out, key.PEM) })
		}),
	}
}
