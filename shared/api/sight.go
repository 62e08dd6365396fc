package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/certificates"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/sight"
)

// SeesRows tells whether the caller may read rows of the data, and the logs and errors that may quote them.
func (c Caller) SeesRows() bool { return c.May(RowReader) }

// withSight limits what a call reads to what its caller may see. The calls that change something need the records
// whole, and none of those that reads a run is open to a viewer.
func (c call) withSight(ctx context.Context, endpoint Endpoint) (context.Context, error) {
	if endpoint.Method != http.MethodGet || endpoint.Role == Anyone {
		return ctx, nil
	}
	// The newest version counts, so that a column which is hidden now is hidden in earlier runs too.
	project, err := c.Engine.Definitions.Project(ctx)
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Ground == refusal.NotFound {
		// Nothing has been applied yet.
		err = nil
	}
	seen := sight.Into(project)
	seen.ResultsOnly = !c.caller.SeesRows()
	return sight.With(ctx, seen), err
}

// getCertificate gives a viewer the same certificate as everyone else, or none: a run must have only one hash.
func getCertificate(ctx context.Context, c call, in RunPath) (certificates.Certificate, error) {
	seen, err := c.Engine.Certificates.Issue(ctx, in.run())
	wider := sight.Of(ctx)
	if err != nil || !wider.ResultsOnly {
		return seen, err
	}
	wider.ResultsOnly = false
	whole, err := c.Engine.Certificates.Issue(sight.With(ctx, wider), in.run())
	if err == nil && whole.Hash != seen.Hash {
		return certificates.Certificate{}, refusal.Forbiddenf(
			"the certificate of %s has an error that may quote data, so reading it needs %s", in.run(), sight.Roles)
	}
	return seen, err
}
