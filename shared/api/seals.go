package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/jobs"
)

var SealRun = define(Endpoint{
	Name: "seal", Method: http.MethodPost, Path: runPath + "/seal", Role: Auditor,
	Summary: "Verify the data of a run and of all that it needed, and lock them",
}, func(ctx context.Context, c call, in RunRequest[seals.SealRequest]) (seals.SealProgress, error) {
	return c.Engine.Seals.Seal(ctx, c.caller.requester(), in.run(), in.Body)
})

var ReopenRun = define(Endpoint{
	Name: "reopen", Method: http.MethodPost, Path: runPath + "/reopen", Role: Auditor,
	Summary: "Lift a run's seal",
}, func(ctx context.Context, c call, in RunRequest[seals.SealRequest]) (seals.ReopenProgress, error) {
	return c.Engine.Seals.Reopen(ctx, c.caller.requester(), in.run(), in.Body)
})

// SealOf is the input of SealRun and of ReopenRun.
func SealOf(id jobs.RunID, note string) RunRequest[seals.SealRequest] {
	return RunRequest[seals.SealRequest]{Run(id), seals.SealRequest{Note: note}}
}

// VerdictsQuery says from which of a run's slices to go on.
type VerdictsQuery struct {
	RunPath
	Offset int `query:"offset" minimum:"0"`
}

// VerifyRun is not for viewers, since each call reads whole tables.
var VerifyRun = define(Endpoint{
	Name: "verify-run", Method: http.MethodPost, Path: runPath + "/verify", Role: Auditor, OrRole: Operator,
	Summary: "Compare the warehouse with the rows that a run has published or audited",
}, func(ctx context.Context, c call, in VerdictsQuery) (seals.VerdictPage, error) {
	return c.Engine.Seals.VerifyRun(ctx, in.run(), in.Offset)
})
