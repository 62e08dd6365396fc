package queries

import (
	"context"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/store"
)

// One call of a search looks at so many attempts or runs, and so much of each log, and returns so much of each.
const (
	searchedPerPage = 50
	searchedBytes   = 2 << 20
	foundLines      = 10
	foundLineBytes  = 400
	foundEntries    = 200
)

// LogHit is an attempt whose log has the text, or is too long to tell.
type LogHit struct {
	state.ResultEntry
	Lines []LogLine `json:"lines"`
	// More counts the further lines that have the text.
	More int `json:"more,omitempty"`
	// Partial is set if only the first 2 MB of the log were searched.
	Partial bool `json:"partial,omitempty"`
}

// LogLine is a line of a log, or the part of a long one that has the text.
type LogLine struct {
	Number int    `json:"line"`
	Offset int64  `json:"offset"`
	Text   string `json:"text"`
}

// LogHits is a page of a search, the newest first.
type LogHits struct {
	Hits     []LogHit `json:"hits"`
	Searched int      `json:"searched" doc:"How many attempts this call looked at."`
	// Next is as in ResultPage.
	Next string `json:"next,omitempty"`
}

// SearchLogs finds the filter's text, in any case, in what the attempts that have ended wrote.
func (r *Reader) SearchLogs(ctx context.Context, filter ResultFilter) (LogHits, error) {
	wanted := strings.ToLower(filter.Text)
	filter.Text, filter.Limit = "", min(filter.Limit, searchedPerPage)
	page, err := r.Results(ctx, filter)
	if err != nil {
		return LogHits{}, err
	}
	hits, err := parallel.Map(page.Results, func(attempt state.ResultEntry) (LogHit, error) {
		log, err := r.logs.Beginning(ctx, attempt.StepID, attempt.Attempt, searchedBytes+1)
		hit := LogHit{ResultEntry: attempt, Lines: []LogLine{}, Partial: len(log) > searchedBytes}
		hit.find(string(log), wanted)
		return hit, err
	})
	hits = slices.DeleteFunc(hits, func(hit LogHit) bool { return len(hit.Lines) == 0 && !hit.Partial })
	return LogHits{Hits: hits, Searched: len(page.Results), Next: page.Next}, err
}

func (h *LogHit) find(log, wanted string) {
	var at LogLine
	for line := range strings.Lines(log) {
		at.Number++
		if i := strings.Index(strings.ToLower(line), wanted); i >= 0 && len(h.Lines) == foundLines {
			h.More++
		} else if i >= 0 {
			from := max(0, min(i-foundLineBytes/4, len(line)-foundLineBytes))
			at.Text = strings.ToValidUTF8(strings.TrimRight(line[from:min(from+foundLineBytes, len(line))], "\r\n"), "")
			h.Lines = append(h.Lines, LogLine{at.Number, at.Offset, strings.Clone(at.Text)})
		}
		at.Offset += int64(len(line))
	}
}

// LedgerFilter selects entries of the runs' ledgers. An empty field selects all.
type LedgerFilter struct {
	Group string `query:"group" maxLength:"200"`
	Text  string `query:"q" maxLength:"200" doc:"Part of an entry's run, step, actor, event, detail or note, in any case."`
	After string `query:"after" maxLength:"600" doc:"The value of next in the page before."`
}

// LedgerHits is a page of a search, the newest run first.
type LedgerHits struct {
	Entries  []ledger.Entry `json:"entries"`
	Searched int            `json:"searched" doc:"How many runs this call looked at."`
	// Next is as in ResultPage.
	Next string `json:"next,omitempty"`
}

// SearchLedgers does not check the hash chains, as Ledger does. It finds a deleted run only within its group.
func (r *Reader) SearchLedgers(ctx context.Context, filter LedgerFilter) (LedgerHits, error) {
	page, query := LedgerHits{Entries: []ledger.Entry{}}, store.Query{Partition: state.AgePartition, After: filter.After, Descending: true, Limit: searchedPerPage}
	if filter.Group != "" {
		query.Partition = state.GroupPartition(filter.Group)
	}
	runs, err := r.records.ListItems(ctx, query)
	if err != nil {
		return page, err
	}
	for batch := range slices.Chunk(runs, parallel.Width) {
		ledgers, err := parallel.Map(batch, func(item store.Item) ([]ledger.Entry, error) {
			var run state.RunSummary
			if err := state.Decode(item, &run); err != nil {
				return nil, err
			}
			entries, err := state.List[ledger.Entry](ctx, r.records, store.Query{Partition: state.LedgerPartition(run.ID)})
			return slices.DeleteFunc(entries, func(entry ledger.Entry) bool { return !entry.Mentions(filter.Text) }), err
		})
		if err != nil {
			return page, err
		}
		for i, entries := range ledgers {
			slices.SortStableFunc(entries, func(a, b ledger.Entry) int { return b.At.Compare(a.At) })
			page.Entries, page.Searched = append(page.Entries, entries...), page.Searched+1
			if len(page.Entries) >= foundEntries || page.Searched == searchedPerPage {
				page.Next = batch[i].Key.Sort
				return page, nil
			}
		}
	}
	return page, nil
}
