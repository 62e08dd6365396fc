// Package steps holds what the step kinds share. Each kind is a package below it, and kinds registers them.
package steps

import (
	"context"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Site is the place where a step runs. The values of references that it resolves are masked in the attempt's log,
// errors and results.
type Site interface {
	// Dir is the project folder.
	Dir() string
	// Resolve replaces each ${env:NAME} and ${secret:NAME}.
	Resolve(ctx context.Context, text string) (string, error)
	// Database opens one of the project's connections. The site keeps it for reuse, so the step does not close it.
	Database(ctx context.Context, connection string) (warehouse.Database, error)
	// Held opens the work of one of a job's Held steps.
	Held(ctx context.Context, job jobs.Job) (Held, error)
	// Location opens a connection that holds files. With no name, it is the project folder.
	Location(ctx context.Context, connection string) (files.Location, error)
}
