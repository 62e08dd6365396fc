package session

import (
	"context"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
)

// Session is a command's way to the API.
type Session struct {
	*client.Client
	// Runtime and project are nil if the API is remote, and address is empty if it is not.
	Runtime *local.Runtime
	project *folder.Project
	address string
}

// Embedded tells whether the API is in this process.
func (s *Session) Embedded() bool { return s.Runtime != nil }

// Close ends the embedded runtime.
func (s *Session) Close() error {
	if !s.Embedded() {
		return nil
	}
	return s.Runtime.Close()
}

// Drive has this process work on a run. A remote API does that by itself.
func (s *Session) Drive(id jobs.RunID) {
	if s.Embedded() {
		s.Runtime.Drive(id)
	}
}

// ConsoleURL is the address of the console. It is empty if no server is running on the embedded state.
func (s *Session) ConsoleURL() (string, error) {
	if s.Embedded() {
		return s.Runtime.ServedAt()
	}
	return s.address, nil
}

// ApplyFiles makes the project's files the newest version, and says if they differ from the console's edits.
// It leaves a remote API's definitions alone: only weir apply changes those.
func (s *Session) ApplyFiles(ctx context.Context, term *terminal.Terminal) error {
	applied, err := s.offerFiles(ctx, false)
	if applied.Withheld != "" {
		term.Err.Print(screen.Yellow, "Your changes are not in use, and version %s stays: %s", applied.Version,
			term.Word(applied.Withheld, applied.Next))
	} else if len(applied.Unseen) > 0 {
		term.Err.Print(screen.Plain, "Edits made in the console are in use. To write them to the files: %s",
			term.Command("pull"))
	}
	return err
}

// TryFiles is a dry run of ApplyFiles. Another dry run can then name the version that it returns.
func (s *Session) TryFiles(ctx context.Context) (version string, err error) {
	applied, err := s.offerFiles(ctx, true)
	return applied.Version, err
}

func (s *Session) offerFiles(ctx context.Context, dryRun bool) (definitions.Applied, error) {
	if !s.Embedded() {
		return definitions.Applied{}, nil
	}
	request, err := s.project.ApplyRequest()
	if err != nil {
		return definitions.Applied{}, err
	}
	request.KeepEdits = true
	request.DryRun = dryRun
	if !dryRun {
		request.Checkout = s.project.Checkout(ctx)
	}
	return api.Apply.Call(ctx, s, api.With(request))
}
