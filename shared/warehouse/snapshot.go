package warehouse

import "context"

// SnapshotExporter is a Database in which several connections can read one snapshot at once.
type SnapshotExporter interface {
	// ExportSnapshot lends the same database, every Extract of which sees it as it is now. Do not close that one.
	ExportSnapshot(ctx context.Context, work func(Database) error) error
}

// LongReader is a Database that lets only so many read at once. Those that wait for each other could take every place.
type LongReader interface {
	// ReadLong is Read for work that waits for other readers. It takes none of their places.
	ReadLong(ctx context.Context, work func(Reader) error) error
}
