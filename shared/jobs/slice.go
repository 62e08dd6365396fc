package jobs

import (
	"cmp"
	"slices"
	"time"
)

// Slice is some rows of a table, as one step published or audited them. A certificate holds it, so it is a stored
// format.
type Slice struct {
	Run        string `json:"run"`
	Step       string `json:"step"`
	Connection string `json:"connection,omitempty"`
	Table      string `json:"table,omitempty"`
	// Stamp, if set, picks the rows by their etl_load: it is a number, or NoRun. Otherwise Where picks them, as SQL,
	// and with neither the slice is the whole table.
	Stamp string `json:"stamp,omitempty"`
	Where string `json:"where,omitempty"`
	// Audited is set if the step only looked at the rows.
	Audited bool `json:"audited,omitempty"`
	// Shared is set if the rows are not the run's alone, so that a seal does not lock them. Foreign is set too if no
	// step writes them and they are not those of one cycle, so that they may well change: a seal leaves them out.
	Shared  bool `json:"shared,omitempty"`
	Foreign bool `json:"foreign,omitempty"`
	// View is set if Table was one.
	View bool `json:"view,omitempty"`
	// Unrecorded is set if later cycles may change the rows, in a database where Weir cannot record that they did.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Host is set if the step ran on a worker, whose database the server may not reach.
	Host string `json:"host,omitempty"`

	// Columns are those that Digest covers. A column that the table gains later is not among them.
	Columns []string `json:"columns,omitempty"`
	Rows    int64    `json:"rows"`
	Digest  string   `json:"digest,omitempty"`
	// Changes counts the changes to the slice that the warehouse had listed by then. Any further one came later.
	Changes int64 `json:"changes,omitempty"`
	// Drift is how far the rows were by then from the sum that the warehouse keeps, after a change by something else.
	Drift string `json:"drift,omitempty"`
	// Uncovered says why there is no Digest.
	Uncovered string `json:"uncovered,omitempty"`
}

// NoRun is the Stamp of the rows that no run has published, in a table that Weir created.
const NoRun = "none"

// OnlyWritten is why a table that SQL has written is not covered.
const OnlyWritten = "SQL wrote it, and no load or audit of the run covers it"

// NoDigest is why the work of an earlier release is not covered. A seal can lock the rows of such a load all the same.
const NoDigest = "it ran before Weir took digests of the rows that it publishes and audits"

// SameRows tells whether two slices pick the same rows, and the same columns of them.
func (s Slice) SameRows(other Slice) bool {
	return s.SameTable(other) && s.Stamp == other.Stamp && s.Where == other.Where &&
		slices.Equal(s.Columns, other.Columns)
}

// SameTable tells whether two slices are of one table.
func (s Slice) SameTable(other Slice) bool {
	return s.Connection == other.Connection && s.Table == other.Table
}

// Describe names the slice's rows for a reader, as in "dw:calls where day = '2026-11-30'".
func (s Slice) Describe() string {
	table := s.Connection + ":" + s.Table
	switch {
	case s.Table == "":
		return "the work of " + s.Step
	case s.Stamp == NoRun:
		return table + ", rows that no load published"
	case s.Stamp != "":
		return table + ", the rows of " + s.Step
	case s.Where != "":
		return table + " where " + s.Where
	}
	return table
}

// SortByTable puts the slices of each table together, so that one reading of it serves them all.
func SortByTable(all []Slice) {
	slices.SortStableFunc(all, func(a, b Slice) int {
		return cmp.Or(cmp.Compare(a.Connection, b.Connection), cmp.Compare(a.Table, b.Table))
	})
}

// DataStatus is what has become of a slice's rows.
type DataStatus string

const (
	// DataUnchanged rows are exactly as they were.
	DataUnchanged DataStatus = "unchanged"
	// DataChangedByRun rows differ by exactly what later runs have listed as their changes.
	DataChangedByRun DataStatus = "changed_by_run"
	// DataAltered rows have been changed by something else.
	DataAltered DataStatus = "altered"
	// DataUncovered rows cannot be vouched for either way.
	DataUncovered DataStatus = "uncovered"
)

// Verdict is the result of comparing a slice with the warehouse.
type Verdict struct {
	Run        string `json:"run"`
	Step       string `json:"step"`
	Connection string `json:"connection,omitempty"`
	Table      string `json:"table,omitempty"`
	// Slice names the rows for a reader.
	Slice  string     `json:"slice"`
	Status DataStatus `json:"status" enum:"unchanged,changed_by_run,altered,uncovered"`
	// By names the runs that have changed the rows, up to a cap, the earliest first.
	By []string `json:"by,omitempty"`
	// Detail is the verdict in words, such as "changed by daily/2026-12-01". It quotes no data.
	Detail string `json:"detail"`
}

// Verdict gives one on the slice.
func (s Slice) Verdict(status DataStatus, detail string) Verdict {
	return Verdict{
		Run: s.Run, Step: s.Step, Connection: s.Connection, Table: s.Table,
		Slice: s.Describe(), Status: status, Detail: detail,
	}
}

// Seal is what a warehouse is told of a seal, so that it can refuse a change to the rows that are covered.
type Seal struct {
	// Run is the one that the auditor sealed.
	Run string `json:"run"`
	// Ends has the end of the last sealed cycle of each group under the seal. Those groups' later cycles go on.
	Ends map[string]time.Time `json:"ends"`
}
