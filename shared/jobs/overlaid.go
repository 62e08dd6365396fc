package jobs

import "fmt"

// Overlaid is why a load cannot be rolled back while another lies on its rows.
type Overlaid struct {
	Table string
	// By is that other load, and First the one to roll back to get at it.
	By, First string
}

func (o *Overlaid) Error() string {
	return fmt.Sprintf("%s has since loaded the same part of %s, and would be harmed. Roll back the later loads, newest first: weir rollback %s", o.By, o.Table, o.First)
}
