package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
)

// release is set by make dist.
var release string

// buildVersion is the release, or else the tag or commit that Go stamped into the binary.
func buildVersion() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand(term *terminal.Terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Weir's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return term.Show(map[string]string{"version": buildVersion(), "go": runtime.Version()}, func() {
				term.Out.Print(screen.Plain, "weir %s, built with %s for %s/%s", buildVersion(), runtime.Version(),
					runtime.GOOS, runtime.GOARCH)
			})
		},
	}
}
