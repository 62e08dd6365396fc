package main

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"encoding/json"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/engine/reports"
)

// reportVerification is the result of weir verify on a report.
type reportVerification struct {
	Valid bool `json:"valid"`
	reports.Cover
	// Data is of the warehouse now. The summary has how it was when the report was written.
	Data *dataCheck `json:"data,omitempty"`
}

// isReport tells a report from a certificate, before either is trusted.
func isReport(document []byte) bool {
	var marked struct{ Kind string }
	return json.Unmarshal(document, &marked) == nil && marked.Kind == reports.DocumentKind
}

// verifyReport checks a report's signature, and prints its first page.
func verifyReport(
	ctx context.Context, term *terminal.Terminal, s *session.Session, request verifyRequest, key *ecdsa.PublicKey,
	document []byte,
) error {
	signed, err := reports.Verify(key, document)
	if err != nil {
		return notValid(request.file, err)
	}
	data, err := checkData(ctx, s, request, signed.Slices)
	if err != nil {
		return err
	}
	err = term.Show(reportVerification{Valid: true, Cover: signed.Cover, Data: data}, func() {
		term.Out.Print(screen.Green, "%s is valid. Its hash is %s, and as of %s it says:", request.file, signed.Hash,
			report.Clock(signed.Issued))
		report.FirstPage(term.Out, signed.Cover)
		data.print(term.Out, request.file)
	})
	return cmp.Or(err, data.failure())
}
