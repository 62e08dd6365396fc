package jobs

import (
	"encoding/json"
	"path"
	"time"
)

// Result is what an attempt did. A step kind that fails returns as much of it as it knows.
type Result struct {
	Rows *RowCounts `json:"rows,omitempty"`
	// SourceRows is the number of rows that a replicated table had, as its own database counted them.
	SourceRows *int64 `json:"source_rows,omitempty"`
	// Totals holds the exact sum of each column named in a load's totals.
	Totals map[string]string `json:"totals,omitempty"`
	Inputs []Input           `json:"inputs,omitempty"`
	// Outputs are the files that an export wrote.
	Outputs []Input `json:"outputs,omitempty"`
	// Watermark is the value of its column up to which an incremental load has read.
	Watermark string `json:"watermark,omitempty"`
	// Lookups has the misses of each column that has a lookup.
	Lookups map[string]Misses `json:"lookups,omitempty"`
	// Source and Target name what was read and written, for the result log.
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
	// Changed is the number of rows that an sql or update step changed, or that a match wrote.
	Changed *int64 `json:"changed,omitempty"`
	// Rules has the share of each rule of an update.
	Rules []RuleCount  `json:"rules,omitempty"`
	Match *MatchCounts `json:"match,omitempty"`
	// Code and Message are what a call step's procedure or function returned.
	Code    *int64 `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	// Summary says in one line what was done.
	Summary string `json:"summary,omitempty"`
	// SourceLayout is set by a load, unless it copies a query within one database.
	SourceLayout *SourceLayout `json:"source_layout,omitempty"`
	// LayoutChanges are those of Warnings that tell of a change in the columns of a load's source, or of its table.
	LayoutChanges []string `json:"layout_changes,omitempty"`
	// Warnings are what the user should see although the step went on, such as a new column in a file.
	Warnings []string `json:"warnings,omitempty"`

	// Alerts are each raised as an alert, whether or not the step fails. They quote no data.
	Alerts []string `json:"alerts,omitempty"`
	// SchemaChanges are those warnings that are also raised as an alert: tables that a source has gained or lost.
	SchemaChanges []string `json:"schema_changes,omitempty"`

	// Held is set if the step's rows waited, or still wait, for an audit.
	Held *Hold `json:"held,omitempty"`

	// Slices has a digest of the rows that the step has published or audited, and of its run's that it has changed.
	// Digested is set by every load, match and audit, even with no slice, since earlier releases took none.
	Slices   []Slice `json:"slices,omitempty"`
	Digested bool    `json:"digested,omitempty"`

	// Release is what an audit did with the rows that it held.
	Release *Release `json:"-"`
	// Findings are an audit's. The engine judges them and freezes them as evidence.
	Findings *Findings `json:"-"`
	// Undone is set once the step's undo has taken effect, even if the attempt then failed.
	Undone bool `json:"-"`
	// Checkpoint, if set, pauses the attempt. It holds at most 64 KB.
	Checkpoint json.RawMessage `json:"-"`
	// ResumeAt, with a Checkpoint, is the earliest time to go on. Summary then says what the step waits for.
	ResumeAt time.Time `json:"-"`
}

// RowCounts account for every row: Read = Loaded + Rejected + Filtered, once a load has succeeded.
type RowCounts struct {
	Read     int64 `json:"read"`
	Loaded   int64 `json:"loaded"`
	Rejected int64 `json:"rejected"`
	Filtered int64 `json:"filtered"`
	// Merged is set for an upsert or a sync.
	*Merged
}

// Merged says what became of the loaded rows of an upsert or a sync. Only the deletes of a change log are among them:
// those of a sync were never read.
type Merged struct {
	Inserted  int64 `json:"inserted" required:"false"`
	Updated   int64 `json:"updated" required:"false"`
	Unchanged int64 `json:"unchanged" required:"false"`
	Deleted   int64 `json:"deleted" required:"false"`
	// Superseded counts the rows that lost to another with their key.
	Superseded int64 `json:"superseded,omitempty"`
}

// RuleCount is what one rule of an update did.
type RuleCount struct {
	Name    string `json:"name"`
	Table   string `json:"table"`
	Changed int64  `json:"changed"`
}

// MatchCounts are what a match found.
type MatchCounts struct {
	// Compared and List count the records of each side. Blank counts those with nothing to be matched on.
	Compared int64 `json:"compared"`
	List     int64 `json:"list"`
	Blank    int64 `json:"blank"`
	// Matched counts pairs of records or, in a merge, the duplicates that were left out.
	Matched int64 `json:"matched"`
	// New counts the rows that were written.
	New        int64 `json:"new"`
	OnlySource int64 `json:"only_source,omitempty"`
	OnlyList   int64 `json:"only_list,omitempty"`
	// Different counts the matched pairs in which a field differs.
	Different int64 `json:"different,omitempty"`
}

// Misses count the loaded rows for which a lookup found no match, and so gave -1, or had a null key, and so gave -2.
type Misses struct {
	Unmatched int64 `json:"unmatched"`
	Null      int64 `json:"null"`
}

// Add adds other to m.
func (m *Misses) Add(other Misses) {
	m.Unmatched += other.Unmatched
	m.Null += other.Null
}

// Input is a file that an attempt read.
type Input struct {
	// Connection is empty for a local file.
	Connection string `json:"connection,omitempty"`
	File       string `json:"file"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	// Stamp is the location's own mark of the file's version, which spares reading an unchanged file again.
	Stamp string `json:"stamp,omitempty"`
}

// Matches tells whether a file's name fits a glob. One that is not valid fits nothing.
func (i Input) Matches(pattern string) bool {
	matched, _ := path.Match(path.Clean(pattern), path.Clean(i.File))
	return matched
}

// Reject is a row that was not loaded.
type Reject struct {
	File string `json:"file"`
	Line int64  `json:"line"`
	// Key names a row of a table, as in "id = 7". Line is then its place in what was read.
	Key    string `json:"key,omitempty"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	// Record is the whole row as the file has it.
	Record string `json:"record"`
	// Raw is the bytes of the row, if they are not UTF-8.
	Raw []byte `json:"raw,omitempty"`
	// Hidden is set if the row has a hidden column. Record is then a JSON object with *** for each such value, or
	// only ***, and cannot be loaded again.
	Hidden bool `json:"hidden,omitempty"`
	// Layout is set on a file's first reject, and perhaps on later ones.
	Layout *Layout `json:"layout,omitempty"`
}

// Layout is what a file needs besides its rows.
type Layout struct {
	Format string `json:"format"`
	// Heading is the header as the file has it, on the line that the step expects. Record is
	// the path that the step gives for an XML file's rows.
	Heading  string `json:"heading,omitempty"`
	Record   string `json:"record,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// Footer is lines that the step would take for the footer of a file, if it expects one.
	Footer string `json:"footer,omitempty"`
	// Marked is set if the file starts with a byte-order mark.
	Marked bool `json:"marked,omitempty"`
	// Controlled is set if the load checks the file against its sender's totals.
	Controlled bool `json:"controlled,omitempty"`
}

// Progress is how far a running attempt has come.
type Progress struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// TotalBytes is zero if it is not known.
	TotalBytes int64 `json:"total_bytes"`
}
