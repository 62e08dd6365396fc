package logs

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/spec"
)

// A step keeps hidden values out of what it writes. This file is for what was written before a column was hidden, or
// by an earlier release.

// seenText gives what may be seen of a part of a log that starts at an offset.
func (r *Reader) seenText(ctx context.Context, name string, offset int64, text []byte) (string, error) {
	hidden := sight.Of(ctx).Hidden()
	if len(hidden) == 0 || offset == 0 || len(text) == 0 {
		return hidden.Log(string(text)), nil
	}
	// An offset in the middle of a line must not part a value from the words that show it to be hidden.
	from := max(offset-ExcerptBytes, 0)
	before, err := r.readPart(ctx, name, from, offset-from)
	before = before[bytes.LastIndexByte(before, '\n')+1:]
	rest, after, _ := bytes.Cut(text, []byte("\n"))
	if line := string(before) + string(rest); len(before) > 0 && hidden.Text(line) != line {
		return sight.Mask + "\n" + hidden.Log(string(after)), err
	}
	return hidden.Log(string(text)), err
}

// hideRejects masks the rows that hold a hidden column's value, in place. Their fields cannot be told apart any more,
// so each is masked whole.
func (r *Reader) hideRejects(ctx context.Context, id jobs.StepID, page *RejectsPage) error {
	if len(sight.Of(ctx).Hidden()) == 0 || len(page.Rejects) == 0 {
		return nil
	}
	v, err := r.records.ViewOfRun(ctx, id.RunID)
	if err != nil {
		return err
	}
	heading, err := r.heading(ctx, id, page.Attempt)
	if err != nil {
		return err
	}
	step := v.Graph.Step(id.Name)
	hidden := sight.Of(ctx).HiddenFrom(step)
	inEveryRow := slices.ContainsFunc(heading, hidden.Has) ||
		slices.ContainsFunc(sight.ColumnsOf(step), func(column spec.ColumnUse) bool { return hidden.Has(column.Name) })
	for i := range page.Rejects {
		row := &page.Rejects[i]
		inEveryRow = inEveryRow || row.Layout != nil && slices.ContainsFunc(headings(row.Layout), hidden.Has)
		exposed := inEveryRow || hidden.Labels(row.Record)
		if row.Hidden {
			exposed = showsAny(row.Record, hidden)
		}
		if exposed {
			row.Hidden = true
			row.Key, row.Value, row.Record, row.Raw = "", sight.Mask, sight.Mask, nil
		}
	}
	return nil
}

// showsAny tells whether a record that was masked as it was written has a column that has been hidden since.
func showsAny(record string, hidden sight.Hidden) bool {
	var values map[string]string
	// A record that is masked whole has no values.
	_ = json.Unmarshal([]byte(record), &values)
	for name, value := range values {
		if value != sight.Mask && hidden.Has(name) {
			return true
		}
	}
	return false
}

// heading gives the header of the file that an attempt's first rejected row is from.
func (r *Reader) heading(ctx context.Context, id jobs.StepID, attempt int) ([]string, error) {
	blob, err := r.records.Blobs.Open(ctx, rejectsBlob(id, attempt), 0)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	var first jobs.Reject
	if err := json.NewDecoder(blob).Decode(&first); err != nil || first.Layout == nil {
		return nil, err
	}
	return headings(first.Layout), nil
}

// headings splits a header at whatever may be its delimiter, and again at its spaces.
func headings(layout *jobs.Layout) []string {
	isDelimiter := func(r rune) bool { return !strings.ContainsRune(" _-.", r) && !unicode.In(r, unicode.L, unicode.N) }
	names := strings.FieldsFunc(layout.Heading, isDelimiter)
	if len(names) == 1 {
		names = append(names, strings.Fields(layout.Heading)...)
	}
	return names
}
