package warehouse

import (
	"context"
	"time"
)

// Grace is how long a server has to answer a cancellation or a clean-up before its connection is cut.
const Grace = 5 * time.Second

// CleanupContext is for a statement that should run, briefly, even though ctx may have ended.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), Grace)
}
