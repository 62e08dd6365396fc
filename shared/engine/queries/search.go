package queries

import (
	"context"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/store"
)

// These limits keep one call of a search quick, and its answer small.
const (
	// searchedPerPage is how many attempts or runs it looks at, and searchedBytes how much of each log.
	searchedPerPage = 50
	searchedBytes   = 2 << 20
	// foundLines is how many lines of each log it returns, and foundLineBytes how much of each line.
	foundLines     = 10
	foundLineBytes = 400
	// foundEntries is how many ledger entries make it stop, at the end of the run that it has come to.
	foundEntries = 200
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
	// The text is looked for in the logs, so it must not narrow the list of attempts.
	filter.Text = ""
	filter.Limit = min(filter.Limit, searchedPerPage)
	page, err := r.Results(ctx, filter)
	if err != nil {
		return LogHits{}, err
	}
	hits, err := parallel.Map(page.Results, func(attempt state.ResultEntry) (LogHit, error) {
		log, err := r.logs.Beginning(ctx, attempt.StepID, attempt.Attempt, searchedBytes+1)
		hit := LogHit{ResultEntry: attempt, Lines: []LogLine{}, Partial: len(log) > searchedBytes}
		hit.find(string(log), wanted, sight.Of(ctx).Hidden())
		return hit, err
	})
	hits = slices.DeleteFunc(hits, func(hit LogHit) bool { return len(hit.Lines) == 0 && !hit.Partial })
	return LogHits{Hits: hits, Searched: len(page.Results), Next: page.Next}, err
}

// find notes the lines of a log that have the wanted text, which is in lower case.
func (h *LogHit) find(log, wanted string, hidden sight.Hidden) {
	number := 0
	var offset int64
	for stored := range strings.Lines(log) {
		number++
		line := hidden.Log(stored)
		if at := strings.Index(strings.ToLower(line), wanted); at >= 0 {
			if len(h.Lines) == foundLines {
				h.More++
			} else {
				h.Lines = append(h.Lines, LogLine{Number: number, Offset: offset, Text: textAround(line, at)})
			}
		}
		offset += int64(len(stored))
	}
}

// textAround returns the part of a line around an index. It is a copy, so that it does not keep the log in memory.
func textAround(line string, at int) string {
	from := max(0, min(at-foundLineBytes/4, len(line)-foundLineBytes))
	to := min(from+foundLineBytes, len(line))
	text := strings.TrimRight(line[from:to], "\r\n")
	return strings.Clone(strings.ToValidUTF8(text, ""))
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

// SearchLedgers finds the filter's text in the ledgers of runs. Unlike Ledger, it does not check the hash chains.
func (r *Reader) SearchLedgers(ctx context.Context, filter LedgerFilter) (LedgerHits, error) {
	page := LedgerHits{Entries: []ledger.Entry{}}
	query := store.Query{Partition: state.AgePartition, After: filter.After, Descending: true, Limit: searchedPerPage}
	if filter.Group != "" {
		query.Partition = state.GroupPartition(filter.Group)
	}
	runs, err := r.records.ListItems(ctx, query)
	if err != nil {
		return page, err
	}
	for batch := range slices.Chunk(runs, parallel.Width) {
		ledgers, err := parallel.Map(batch, func(run store.Item) ([]ledger.Entry, error) {
			return r.entriesThatMention(ctx, run, filter.Text)
		})
		if err != nil {
			return page, err
		}
		for i, entries := range ledgers {
			page.Entries = append(page.Entries, entries...)
			page.Searched++
			if len(page.Entries) >= foundEntries || page.Searched == searchedPerPage {
				page.Next = batch[i].Key.Sort
				return page, nil
			}
		}
	}
	return page, nil
}

// entriesThatMention searches the ledger of the run whose summary an item holds. The newest entry comes first.
func (r *Reader) entriesThatMention(ctx context.Context, item store.Item, text string) ([]ledger.Entry, error) {
	var run state.RunSummary
	if err := state.Decode(item, &run); err != nil {
		return nil, err
	}
	entries, err := state.List[ledger.Entry](ctx, r.records, store.Query{Partition: state.LedgerPartition(run.ID)})
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry ledger.Entry) bool { return !entry.Mentions(text) })
	slices.SortStableFunc(entries, func(a, b ledger.Entry) int { return b.At.Compare(a.At) })
	return entries, nil
}
