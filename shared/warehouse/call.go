package warehouse

import "context"

// Routine is a stored procedure or function, with the values for its inputs.
type Routine struct {
	// Name is as the user wrote it.
	Name     string
	Function bool
	// Args has nil for NULL.
	Args []*string
}

// Caller is any Reader of an engine that has stored procedures and functions.
type Caller interface {
	// Call returns what a function does or, as one row, a procedure's outputs under their names.
	Call(ctx context.Context, routine Routine) (Rows, error)
}
