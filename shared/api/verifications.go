package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/jobs"
)

// VerifyRequest has slices as a certificate or a report gives them.
type VerifyRequest struct {
	Slices []jobs.Slice `json:"slices" minItems:"1" maxItems:"256"`
}

var VerifySlices = define(Endpoint{
	Name: "verify-slices", Method: http.MethodPost, Path: "/api/verifications", Role: Auditor, OrRole: Operator,
	Summary:  "Compare slices with the warehouse. If time runs short, only the first are answered",
	MaxBytes: 5 << 20,
}, func(ctx context.Context, c call, in Request[VerifyRequest]) ([]jobs.Verdict, error) {
	project, err := c.Project(ctx)
	if err != nil {
		return nil, err
	}
	// A caller whose name is unverified is on the same machine, with the project's files and connections.
	return c.Engine.Data.VerifyGiven(ctx, project, in.Body.Slices, !c.caller.Verified)
})
