package main

import (
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func resumeCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return switchCommand(term, target, api.ResumeSchedule, "Switch a group's schedule on again",
		"is on. The times that passed while it was paused are not run")
}
