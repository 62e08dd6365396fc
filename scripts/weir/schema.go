package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/spec"
)

func schemaCommand(term *terminal.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of weir.yaml, for editors",
		Example: "  weir schema > weir.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema()
			if err == nil {
				_, err = fmt.Fprintf(term.Out, "%s", schema)
			}
			return err
		},
	}
}
