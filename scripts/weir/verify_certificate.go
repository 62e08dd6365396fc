package main

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"maps"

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
)

// certificateVerification is the result of weir verify on a certificate.
type certificateVerification struct {
	Valid      bool         `json:"valid"`
	Run        string       `json:"run"`
	Status     state.Status `json:"status"`
	Hash       string       `json:"hash"`
	Exceptions []string     `json:"exceptions"`
	seals.History
	// Since says how the run has changed. It is empty if it has not, or if its state is out of reach.
	Since string     `json:"since,omitempty"`
	Data  *dataCheck `json:"data,omitempty"`
}

func verifyCertificate(
	ctx context.Context, term *terminal.Terminal, s *session.Session, request verifyRequest, key *ecdsa.PublicKey,
	document []byte,
) error {
	certificate, err := certificates.Verify(key, document)
	if err != nil {
		return notValid(request.file, err)
	}
	result := certificateVerification{
		Valid: true, Run: certificate.Run, Status: certificate.Status, Hash: certificate.Hash,
		Exceptions: certificate.Exceptions, History: certificate.History,
	}
	if result.Data, err = checkData(ctx, s, request, certificate.Slices); err != nil {
		return err
	}
	if s != nil {
		result.Since = changesSince(ctx, term, s, certificate)
	}
	err = term.Show(result, func() {
		term.Out.Print(screen.Green, "%s is valid. Run %s of %s (%s), as of %s: %s.", request.file, certificate.Run,
			certificate.Project, certificate.Environment, report.Clock(certificate.Issued), certificate.Status)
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
		result.Data.print(term.Out, request.file)
	})
	return cmp.Or(err, result.Data.failure())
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
	if current.Status == certificate.Status {
		return "The run's record has grown since, and none of its work has been redone."
	}
	return fmt.Sprintf("The run's record has grown since, and its status is now %s.", current.Status)
}
