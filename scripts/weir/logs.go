package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// stepLog is as much of one attempt's log as has been read.
type stepLog struct {
	Step    string `json:"step"`
	Attempt int    `json:"attempt"`
	// Text is gathered only for JSON. Otherwise it is printed as it comes.
	Text string `json:"text"`

	offset int64
	whole  bool
}

// logReader prints the logs of a run or a step, each piece once.
type logReader struct {
	term *terminal.Terminal
	s    *session.Session
	id   jobs.StepID
	logs map[string]*stepLog
	all  []*stepLog
	// last is the log that was printed last, and midLine is set if it stopped within a line.
	last    *stepLog
	midLine bool
}

func logsCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var attempt int
	var follow bool
	var results resultFlags
	command := &cobra.Command{
		Use:   "logs [RUN|STEP]",
		Short: "Show what a run or step wrote, or search the result log",
		Long: "Show what a step, or each step of a run, wrote.\n" +
			"With no argument, a filter or --results, show the result log: a line for each attempt, the newest first.",
		Example: "  weir logs daily/2026-11-30 --follow\n  weir logs daily/2026-11-30/land --attempt 1\n" +
			"  weir logs --group daily --status failed --since 24h",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			subject := strings.Join(args, "")
			if results.used() || !strings.Contains(subject, "/") {
				if follow || attempt != 0 {
					return exit.Usagef("--follow and --attempt need a run or a step, and no filter")
				}
				return resultLog(ctx, term, s, results, subject)
			}
			id, err := parseID(subject)
			if err != nil {
				return err
			}
			if attempt != 0 && (id.Name == "" || follow) {
				return exit.Usagef("--attempt needs a step, and no --follow")
			}
			reader := &logReader{term: term, s: s, id: id, logs: map[string]*stepLog{}, all: []*stepLog{}}
			if id.Name != "" && !follow {
				err = reader.read(ctx, id.Name, attempt, true)
			} else {
				err = reader.readRun(ctx, follow)
			}
			if err != nil {
				return err
			}
			return term.Show(reader.all, reader.endLine)
		}),
	}
	attemptFlag(command, &attempt)
	command.Flags().BoolVarP(&follow, "follow", "f", false,
		"keep showing what is written, until the run or step ends or waits")
	results.add(command)
	return command
}

func (r *logReader) readRun(ctx context.Context, follow bool) error {
	for {
		run, err := api.GetRun.Call(ctx, r.s, api.Run(r.id.RunID))
		if err != nil {
			return err
		}
		steps := slices.DeleteFunc(run.Steps, func(step queries.StepStatus) bool {
			return r.id.Name != "" && step.Name != r.id.Name
		})
		if len(steps) == 0 {
			// The API's message names the steps that there are.
			return r.read(ctx, r.id.Name, 0, true)
		}
		going := false
		for _, step := range steps {
			going = going || run.Active && (step.Status == state.Running || step.Status == state.Pending)
			// An attempt may have ended, and another begun, since the last look.
			first := step.Attempt
			if log := r.logs[step.Name]; log != nil {
				first = log.Attempt
			}
			for attempt := max(first, 1); attempt <= step.Attempt; attempt++ {
				if err := r.read(ctx, step.Name, attempt, attempt < step.Attempt ||
					step.Status != state.Running); err != nil {
					return err
				}
			}
		}
		if !follow || !going {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(300 * time.Millisecond):
		}
	}
}

func (r *logReader) read(ctx context.Context, name string, attempt int, ended bool) error {
	log := r.logs[name]
	if log == nil || log.Attempt != attempt {
		log = &stepLog{Step: r.id.Step(name).String(), Attempt: attempt}
		r.logs[name] = log
		r.all = append(r.all, log)
	}
	var gathered strings.Builder
	for !log.whole {
		page, err := api.GetLog.Call(ctx, r.s, api.Output(r.id.Step(name), logs.Page{
			Attempt: log.Attempt, Offset: log.offset,
		}))
		if err != nil {
			return err
		}
		log.Attempt = cmp.Or(log.Attempt, page.Attempt)
		log.offset = page.Next
		if page.Text == "" {
			break
		}
		if r.term.JSON {
			gathered.WriteString(page.Text)
		} else {
			r.print(name, log, page.Text)
		}
	}
	log.Text += gathered.String()
	log.whole = ended
	return nil
}

func (r *logReader) print(name string, log *stepLog, text string) {
	if r.last != log && r.id.Name == "" {
		r.endLine()
		r.term.Out.Print(screen.Bold, "== %s, attempt %d", name, log.Attempt)
	}
	r.last = log
	r.midLine = !strings.HasSuffix(text, "\n")
	if r.term.Out.Width > 0 {
		text = screen.Escape(text, "\r\n\t")
	}
	fmt.Fprint(r.term.Out, text)
}

func (r *logReader) endLine() {
	if r.midLine {
		r.term.Out.Blank()
	}
}
