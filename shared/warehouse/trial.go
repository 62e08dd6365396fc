package warehouse

import (
	"context"
	"errors"
)

// ErrCannotBeTried is the refusal, in a trial, of work that would stay.
var ErrCannotBeTried = errors.New("this database could not take its change back")

// Nester is a Tx within which steps can be tried, each as if it had a transaction of its own.
type Nester interface {
	// Nest takes back what work did if it fails. Either way, it then drops the scratch tables.
	Nest(ctx context.Context, work func() error) error
}

// OnDemand is a Database that is created by its first use.
type OnDemand interface {
	// OrBlank gives the database if it exists, and otherwise an empty one that ends with each connection.
	OrBlank() Database
}

// OrBlank gives a database that can be read without creating db.
func OrBlank(db Database) Database {
	if onDemand, ok := db.(OnDemand); ok {
		return onDemand.OrBlank()
	}
	return db
}
