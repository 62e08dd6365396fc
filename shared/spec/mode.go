package spec

// Mode says what becomes of the rows that a table already has.
type Mode string

// The load modes.
const (
	// Append replaces only what the same step loaded for the same cycle.
	Append Mode = "append"
	// Replace replaces every row, or those within the target's where.
	Replace Mode = "replace"
	// Upsert inserts the rows whose key is new, and updates those that differ.
	Upsert Mode = "upsert"
	// Sync is Upsert, and deletes the rows that the source lacks.
	Sync Mode = "sync"
	// SCD2 keeps each version of a key's row, with the cycles in which it was valid.
	SCD2 Mode = "scd2"
)

// Merges reports whether the mode matches rows by key.
func (m Mode) Merges() bool { return m == Upsert || m == Sync || m == SCD2 }
