// Package terminal is how a command speaks to the person who typed it: results, remarks, questions, and the commands
// to type next.
package terminal

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/jobs"
)

// Terminal takes results on Out, and remarks on Err.
type Terminal struct {
	Out, Err *screen.Screen
	// JSON is set if results are wanted as JSON.
	JSON bool
	// Quiet leaves out the lines of progress that a run writes to a file or a pipe.
	Quiet bool
	// Flags lead a suggested command to the same project, environment and server as this one.
	Flags commands.Flags
}

// Show prints a result as JSON if that was asked for, and otherwise calls plain.
func (t *Terminal) Show(result any, plain func()) error {
	if !t.JSON {
		plain()
		return nil
	}
	encoder := json.NewEncoder(t.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// Command writes a command to suggest.
func (t *Terminal) Command(words ...string) string { return t.Flags.Line(words...) }

// RunCommand writes the command that starts a run, or carries it on.
func (t *Terminal) RunCommand(id jobs.RunID) string { return t.Flags.For(advice.Run(id.String())) }

// RerunCommand writes the command that redoes a run, and the later ones through a cycle if that is not empty.
func (t *Terminal) RerunCommand(run, through string) string {
	return t.Flags.For(advice.Rerun(run, advice.RerunOptions{Through: through}))
}

// Word puts a command in the place of each action that a text names.
func (t *Terminal) Word(text string, next []advice.Action) string {
	return t.Flags.Word(advice.Message{Text: text, Next: next})
}

// WordError is Word for an error and the actions that it carries.
func (t *Terminal) WordError(err error) string { return t.Flags.Word(advice.Of(err)) }

// PrintRemarks writes a result's notices to one of the terminal's screens.
func (t *Terminal) PrintRemarks(to *screen.Screen, remarks advice.Remarks) {
	for _, notice := range remarks.Notices {
		to.Print(screen.Yellow, "%s", t.Word(notice, remarks.Next))
	}
}

// Confirm asks whether to go ahead. Any answer but yes is an error.
func (t *Terminal) Confirm(ctx context.Context) error {
	fmt.Fprint(t.Err, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no input is no answer
		answers <- answer
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	}
	t.Err.Blank()
	return errors.New("nothing was changed. To go ahead without being asked, add --yes")
}

// ChooseLogFormat has a server write its log as JSON, if that was asked for.
func (t *Terminal) ChooseLogFormat() {
	if t.JSON {
		slog.SetDefault(slog.New(slog.NewJSONHandler(t.Err, nil)))
	}
}
