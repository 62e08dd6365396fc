package main

import (
	"crypto/ecdsa"
	"encoding/json"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/reports"
)

// reportVerification is the result of weir verify on a report.
type reportVerification struct {
	Valid bool `json:"valid"`
	reports.Cover
}

// isReport tells a report from a certificate, before either is trusted.
func isReport(document []byte) bool {
	var marked struct{ Kind string }
	return json.Unmarshal(document, &marked) == nil && marked.Kind == reports.DocumentKind
}

// verifyReport checks a report's signature, and prints its first page.
func verifyReport(term *terminal.Terminal, key *ecdsa.PublicKey, file string, document []byte) error {
	signed, err := reports.Verify(key, document)
	if err != nil {
		return notValid(file, err)
	}
	return term.Show(reportVerification{Valid: true, Cover: signed.Cover}, func() {
		term.Out.Print(screen.Green, "%s is valid. Its hash is %s, and as of %s it says:", file, signed.Hash,
			report.Clock(signed.Issued))
		report.FirstPage(term.Out, signed.Cover)
	})
}
