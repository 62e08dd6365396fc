package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/docs"
	"github.com/weir-etl/weir/scripts/weir/terminal"
)

func schemaCommand(term *terminal.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of weir.yaml, for editors",
		Example: "  weir schema > weir.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := term.Out.Write(docs.Schema)
			return err
		},
	}
}
