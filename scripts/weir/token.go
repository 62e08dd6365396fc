package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func tokenCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var role string
	var groups []string
	create := &cobra.Command{
		Use:     "create NAME --role ROLE",
		Short:   "Print a new bearer token, which cannot be shown again",
		Example: "  export WEIR_TOKEN=$(weir token create audit-desk --role auditor)",
		Args:    cobra.ExactArgs(1),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			token, err := api.CreateToken.Call(ctx, s, api.With(api.TokenRequest{
				Name: args[0], Role: api.Role(role), Groups: groups,
			}))
			if err != nil {
				return err
			}
			return term.Show(token, func() { term.Out.Print(screen.Plain, "%s", token.Token) })
		}),
	}
	create.Flags().StringVar(&role, "role", "", "viewer, operator, auditor, admin or worker")
	create.Flags().StringSliceVar(&groups, "group", nil, "a `GROUP` that an audit's approvers may name")
	cobra.CheckErr(create.MarkFlagRequired("role"))

	list := &cobra.Command{
		Use:   "list",
		Short: "Show who holds tokens",
		Args:  cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			holders, err := api.ListTokens.Call(ctx, s, api.None{})
			if err != nil {
				return err
			}
			return term.Show(holders, func() {
				table := screen.NewTable("NAME", "ROLE", "CREATED")
				for _, holder := range holders {
					table.AddText(holder.Name, holder.Role, report.Clock(holder.Created))
				}
				term.Out.Table(table)
			})
		}),
	}
	revoke := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End every token of a name",
		Args:  cobra.ExactArgs(1),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			if err := api.RevokeTokens.Do(ctx, s, api.TokenHolder{Name: args[0]}); err != nil {
				return err
			}
			return term.Show(map[string]string{"revoked": args[0]}, func() {
				term.Out.Print(screen.Plain, "Revoked the tokens of %s.", args[0])
			})
		}),
	}
	command := &cobra.Command{
		Use:   "token",
		Short: "Manage the bearer tokens that weir serve accepts",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(create, list, revoke)
	return command
}
