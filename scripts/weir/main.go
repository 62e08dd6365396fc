// Command weir is audited ETL for data warehouses. Each command has a file of its name.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/spec"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	a := &app{out: screen.New(os.Stdout), err: screen.New(os.Stderr)}
	os.Exit(int(a.execute(ctx, os.Args[1:])))
}

// exitCode, as an error, ends a command that has already said why.
type exitCode int

const (
	exitDone exitCode = iota
	exitFailed
	exitUsage
	exitWaiting
)

func (code exitCode) Error() string { return fmt.Sprint("exit code ", int(code)) }

// usageError is a command that could never work as it was typed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (a *app) execute(ctx context.Context, args []string) exitCode {
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		a.err.Print(screen.Plain, "%s", problems)
		return exitUsage
	}
	a.err.Print(screen.Red, "weir: %s", a.flags().Word(advice.Of(err)))
	if !a.began {
		a.err.Print(screen.Plain, "Usage: %s\nSee %s --help.", command.UseLine(), command.CommandPath())
	}
	_, misused := errors.AsType[usageError](err)
	problem, refused := errors.AsType[*client.Problem](err)
	if !a.began || misused || refused && (problem.Status == http.StatusBadRequest || problem.Status == http.StatusUnprocessableEntity) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "weir",
		Short: "Audited ETL for data warehouses",
		Long: "Weir loads and transforms data, checks it, and holds it at a gate until the checks pass or an auditor decides.\n\n" +
			"A RUN is written daily/2026-11-30, and a STEP daily/2026-11-30/review.\n" +
			"Exit codes: 0 done; 1 failed or refused; 2 wrong usage or invalid definitions; 3 waiting, for a decision or a need.",
		Example:       "  weir demo\n  weir init orders.csv && weir run daily",
		Version:       buildVersion(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := command.ValidateRequiredFlags()
			a.began = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", ".", "the project's `DIR`")
	flags.StringVar(&a.env, "env", "", "the environment `NAME`; each has its own state")
	flags.BoolVar(&a.json, "json", false, "print results as JSON")
	flags.StringVar(&a.url, "url", "", "the `URL` of a deployed stack or a weir serve (default: WEIR_URL, or the environment's url)")
	flags.StringVar(&a.as, "as", "", "act under this `NAME`, which the ledger marks as unverified (default: the OS user)")

	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	add("Define", a.initCommand(), a.newCommand(), a.inspectCommand(), a.demoCommand(), a.validateCommand(), a.applyCommand(), a.pullCommand(), a.schemaCommand())
	add("Run", a.runCommand(), a.backfillCommand(), a.serveCommand(), a.workerCommand(), a.scheduleCommand(), a.pauseCommand(), a.resumeCommand())
	add("Look", a.statusCommand(), a.logsCommand(), a.rejectsCommand(), a.evidenceCommand(), a.ledgerCommand(), a.queryCommand(), a.workersCommand())
	add("Decide", a.approveCommand(), a.rejectCommand(), a.sendBackCommand())
	add("Operate", a.rerunCommand(), a.stopCommand(), a.skipCommand(), a.rollbackCommand(), a.deleteCommand(), a.adoptCommand())
	add("Prove", a.certificateCommand(), a.verifyCommand(), a.keyCommand())
	add("Sign in", a.consoleCommand(), a.loginCommand(), a.logoutCommand(), a.tokenCommand())
	root.AddCommand(a.versionCommand())
	return root
}
