package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/certificates"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/proof"
)

// maxSignedBytes leaves room for a report of as many cycles as one can hold.
const maxSignedBytes = 1 << 30

// verification is the result of weir verify.
type verification struct {
	Valid      bool         `json:"valid"`
	Run        string       `json:"run"`
	Status     state.Status `json:"status"`
	Hash       string       `json:"hash"`
	Exceptions []string     `json:"exceptions"`
	seals.History
	// Since says how the run has changed. It is empty if it has not, or if its state is out of reach.
	Since string `json:"since,omitempty"`
}

func verifyCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var keyFile string
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a certificate or a report against the project's public key, or another",
		Long: "Check that a certificate or a report is exactly what a key signed. " +
			"With --key this needs no project and no network.\n" +
			"Within a project, also say if the run has been redone since.",
		Example: "  weir verify daily-2026-11-30.json\n  weir verify daily-2026-11-30.json --key weir.pub",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			s, err := target.Open(command.Context(), local.Options{})
			switch {
			case err == nil:
				defer func() { err = errors.Join(err, s.Close()) }()
			case keyFile == "":
				return fmt.Errorf("there is no key to check against: give one with --key, or use the certificate's "+
					"project (%w)", err)
			}
			return verify(command.Context(), term, target.Project, s, args[0], keyFile)
		},
	}
	command.Flags().StringVar(&keyFile, "key", "", "the `FILE` with the public key, as weir key prints it")
	return command
}

// readNamed reads a file that the user named.
func readNamed(project *folder.Project, name string) ([]byte, error) {
	name = project.Find(name)
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)),
		maxSignedBytes+1))
	if len(text) > maxSignedBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", name, maxSignedBytes>>20)
	}
	return text, err
}

// verify checks a signed file, and prints the verdict. Outside a project the session is nil, and a key must be given.
func verify(
	ctx context.Context, term *terminal.Terminal, project *folder.Project, s *session.Session, file, keyFile string,
) error {
	document, err := readNamed(project, file)
	if err != nil {
		return err
	}
	var keyText []byte
	if keyFile != "" {
		keyText, err = readNamed(project, keyFile)
	} else {
		// A fresh copy of a project has no state, and asking would only make it a new key.
		if runs, err := api.ListRuns.Call(ctx, s, api.RunsQuery{Limit: 1}); err == nil && len(runs) == 0 {
			return errors.New("this project has no runs here, and so no key that could have signed that: " +
				"give the key with --key, or choose --env")
		}
		var key proof.PublicKey
		key, err = api.GetKey.Call(ctx, s, api.None{})
		keyText = []byte(key.PEM)
	}
	if err != nil {
		return err
	}
	key, err := proof.ParsePublicKey(keyText)
	if err != nil {
		return fmt.Errorf("%s: %w", keyFile, err)
	}
	if isReport(document) {
		return verifyReport(term, key, file, document)
	}
	certificate, err := certificates.Verify(key, document)
	if err != nil {
		return notValid(file, err)
	}

	result := verification{
		Valid: true, Run: certificate.Run, Status: certificate.Status, Hash: certificate.Hash,
		Exceptions: certificate.Exceptions, History: certificate.History,
	}
	if s != nil {
		result.Since = changesSince(ctx, term, s, certificate)
	}
	return term.Show(result, func() {
		term.Out.Print(screen.Green, "%s is valid. Run %s of %s (%s), as of %s: %s.", file, certificate.Run,
			certificate.Project,
			certificate.Environment, report.Clock(certificate.Issued), certificate.Status)
		for _, step := range certificate.Steps {
			if evidence.FateOf(step.Held) == evidence.Published {
				term.Out.Print(screen.Plain, "  The rows of %s were %s.", step.Name,
					evidence.DescribeHold(step.Held, report.Clock))
			}
		}
		printSealing(term, certificate.History)
		for _, exception := range certificate.Exceptions {
			term.Out.Print(screen.Yellow, "  - %s", exception)
		}
		if result.Since != "" {
			term.Out.Print(screen.Yellow, "%s", result.Since)
		}
	})
}

func notValid(file string, err error) error {
	if errors.Is(err, proof.ErrInvalid) {
		return fmt.Errorf("%s is NOT valid: %w. It has been changed, or another key signed it", file, err)
	}
	return fmt.Errorf("%s is NOT valid: %w", file, err)
}

// printSealing says who has sealed a run, and gives each figure that a restatement has changed.
func printSealing(term *terminal.Terminal, history seals.History) {
	if seal := history.Seal; seal != nil {
		term.Out.Print(screen.Plain, "  At %s, %s was %s", report.Clock(seal.At), seal.On, seal.Account())
	}
	for _, restatement := range history.Restatements {
		reopened := restatement.Reopened
		term.Out.Print(screen.Yellow, "  At %s, %s was %s", report.Clock(reopened.At), reopened.On, reopened.Account())
		for _, figure := range restatement.Figures {
			if figure.Changed {
				term.Out.Print(screen.Yellow, "    %s, %s: was %s, is %s", figure.Step, figure.What,
					cmp.Or(figure.Before, "none"), cmp.Or(figure.After, "none"))
			}
		}
	}
}

func changesSince(
	ctx context.Context, term *terminal.Terminal, s *session.Session, certificate certificates.Certificate,
) string {
	id, _ := jobs.ParseID(certificate.Run) // it is signed
	var current certificates.Certificate
	signed, err := api.GetCertificate.CallRaw(ctx, s, api.Run(id.RunID))
	if err == nil {
		err = json.Unmarshal(signed, &current)
	}
	switch {
	case err != nil:
		return "Cannot tell whether the run has changed since: " + term.WordError(err)
	case current.Key != certificate.Key || current.Hash == certificate.Hash:
		return ""
	case certificate.Slices == nil && maps.Equal(current.Ledger, certificate.Ledger):
		// An earlier release said less of the same run, so its hash differs.
		return ""
	}
	standing := map[string]certificates.CertifiedStep{}
	for _, step := range current.Steps {
		standing[step.Name] = step
	}
	for _, step := range certificate.Steps {
		if now := standing[step.Name]; step.Version != "" && (now.Attempt != step.Attempt || now.Version == "") {
			return fmt.Sprintf("The run has since been redone, from %s, so this certificate no longer describes "+
				"its data.", step.Name)
		}
	}
	return fmt.Sprintf("The run's record has grown since, and its status is now %s.", current.Status)
}
