package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func certificateCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:               "certificate RUN",
		Short:             "Print a run's signed record, as JSON",
		Example:           "  weir certificate daily/2026-11-30 > daily-2026-11-30.json",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			id, err := parseID(args[0])
			if err != nil {
				return err
			}
			if id.Name != "" {
				return exit.Usagef("a certificate is of a whole run: leave out /%s", id.Name)
			}
			signed, err := api.GetCertificate.CallRaw(ctx, s, api.Run(id.RunID))
			if err != nil {
				return err
			}
			var indented bytes.Buffer
			if err := json.Indent(&indented, signed, "", "  "); err != nil {
				return err
			}
			_, err = fmt.Fprintln(term.Out, &indented)
			return err
		}),
	}
}
