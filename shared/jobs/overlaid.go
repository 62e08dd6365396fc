package jobs

import (
	"fmt"

	"github.com/weir-etl/weir/shared/advice"
)

// Overlaid is why a load cannot be rolled back while another lies on its rows.
type Overlaid struct {
	Table string
	// By is that other load, and First the one to roll back to get at it.
	By, First string
}

// Error names the load that is in the way, and the one to roll back first.
func (o *Overlaid) Error() string {
	return fmt.Sprintf(
		"%s has since loaded the same part of %s, and would be harmed. Roll back the later loads, newest first: %s",
		o.By, o.Table, advice.Rollback(o.First))
}

// Actions implements advice.Adviser.
func (o *Overlaid) Actions() []advice.Action { return []advice.Action{advice.Rollback(o.First)} }
