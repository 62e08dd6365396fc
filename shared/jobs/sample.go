package jobs

// Sample is what one load would make of its first rows.
type Sample struct {
	Step string `json:"step"`
	// Skipped says why the load was not tried, and Error why it could not be.
	Skipped string `json:"skipped,omitempty"`
	Error   string `json:"error,omitempty"`

	Rows    RowCounts         `json:"rows"`
	Lookups map[string]Misses `json:"lookups,omitempty"`
	Columns []string          `json:"columns,omitempty"`
	// Values has each row that would be loaded, as exact text.
	Values   [][]*string `json:"values,omitempty"`
	Rejects  []Reject    `json:"rejects,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
	// Fails is set if these rows have more rejects than the load allows.
	Fails bool `json:"fails,omitempty"`
}
