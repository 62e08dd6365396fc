// Command weir is audited ETL for data warehouses.
//
// Each command is a function in the file of its name. It is given only those that it needs of the terminal, the
// project's folder, and the target through which it reaches the API.
package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/spec/decode"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	term := &terminal.Terminal{Out: screen.New(os.Stdout), Err: screen.New(os.Stderr)}
	os.Exit(int(execute(ctx, term, os.Args[1:])))
}

func execute(ctx context.Context, term *terminal.Terminal, args []string) exit.Code {
	// understood is set once the command line has passed its checks, so that any error before that is one of usage.
	understood := false
	root := rootCommand(term, &understood)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exit.Done
	}
	if code, ok := errors.AsType[exit.Code](err); ok {
		return code
	}
	if problems, ok := errors.AsType[decode.Problems](err); ok {
		term.Err.Print(screen.Plain, "%s", problems)
		return exit.Usage
	}
	term.Err.Print(screen.Red, "weir: %s", term.WordError(err))
	if !understood {
		term.Err.Print(screen.Plain, "Usage: %s\nSee %s --help.", command.UseLine(), command.CommandPath())
	}
	_, misused := errors.AsType[exit.UsageError](err)
	problem, refused := errors.AsType[*client.Problem](err)
	if !understood || misused ||
		refused && (problem.Status == http.StatusBadRequest || problem.Status == http.StatusUnprocessableEntity) {
		return exit.Usage
	}
	return exit.Failed
}

func rootCommand(term *terminal.Terminal, understood *bool) *cobra.Command {
	project := &folder.Project{}
	target := &session.Target{Project: project}
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "weir",
		Short: "Audited ETL for data warehouses",
		Long: "Weir loads and transforms data, checks it, and holds it at a gate until the checks pass or an " +
			"auditor decides.\n\n" +
			"A RUN is written daily/2026-11-30, and a STEP daily/2026-11-30/review.\n" +
			"Exit codes: 0 done; 1 failed or refused; 2 wrong usage or invalid definitions; 3 waiting, for a " +
			"decision or a need.",
		Example:       "  weir demo\n  weir init orders.csv && weir run daily",
		Version:       buildVersion(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			term.Flags = target.Flags()
			err := command.ValidateRequiredFlags()
			*understood = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&project.Dir, "directory", "C", ".", "the project's `DIR`")
	flags.StringVar(&project.Env, "env", "", "the environment `NAME`; each has its own state")
	flags.BoolVar(&term.JSON, "json", false, "print results as JSON")
	flags.StringVar(&target.URL, "url", "",
		"the `URL` of a deployed stack or a weir serve (default: WEIR_URL, or the environment's url)")
	flags.StringVar(&target.As, "as", "",
		"act under this `NAME`, which the ledger marks as unverified (default: the OS user)")

	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	add("Define",
		initCommand(term, project),
		newCommand(term, project),
		inspectCommand(term, target),
		demoCommand(term, target),
		validateCommand(term, project),
		renderCommand(term, project),
		tryCommand(term, target),
		applyCommand(term, target),
		pullCommand(term, target),
		schemaCommand(term),
	)
	add("Run",
		runCommand(term, target),
		backfillCommand(term, target),
		serveCommand(term, target),
		workerCommand(term, target),
		scheduleCommand(term, target),
		pauseCommand(term, target),
		resumeCommand(term, target),
	)
	add("Look",
		statusCommand(term, target),
		logsCommand(term, target),
		rejectsCommand(term, target),
		evidenceCommand(term, target),
		ledgerCommand(term, target),
		queryCommand(term, target),
		workersCommand(term, target),
	)
	add("Decide",
		approveCommand(term, target),
		rejectCommand(term, target),
		sendBackCommand(term, target),
	)
	add("Operate",
		rerunCommand(term, target),
		stopCommand(term, target),
		skipCommand(term, target),
		rollbackCommand(term, target),
		deleteCommand(term, target),
		adoptCommand(term, target),
	)
	add("Prove",
		sealCommand(term, target),
		reopenCommand(term, target),
		certificateCommand(term, target),
		reportCommand(term, target),
		verifyCommand(term, target),
		keyCommand(term, target),
	)
	add("Sign in",
		consoleCommand(term, target),
		loginCommand(term, target),
		logoutCommand(term, target),
		tokenCommand(term, target),
	)
	root.AddCommand(versionCommand(term))
	return root
}
