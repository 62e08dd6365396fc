package attempts

import (
	"cmp"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
)

const (
	// maxInterruptions stops a step that kills its process, or outlasts its function, from starting for ever.
	maxInterruptions = 3
	maxBackoff       = time.Hour
)

// planRetry counts a failure, and sets the time of the next attempt if there is to be one. An interrupted transaction
// has done no harm, so it starts again at once, and uses none of the step's retries.
func planRetry(retries *state.Retries, definition *spec.Step, end ending) {
	if end.interrupted && definition.Transactional() && retries.Interruptions+1 < maxInterruptions {
		retries.Interruptions++
		retries.RetryAt = state.Now()
		return
	}
	retries.Failures++
	if end.final || retries.Failures > definition.Retries {
		return
	}
	wait := cmp.Or(time.Duration(definition.RetryDelay), time.Second)
	for range retries.Failures - 1 {
		wait = max(wait, min(2*wait, maxBackoff))
	}
	retries.RetryAt = state.Now().Add(wait)
}
