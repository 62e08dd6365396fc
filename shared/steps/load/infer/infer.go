// Package infer proposes how to load files, for weir init, weir inspect and the console. It is where Weir guesses. Each
// guess goes into the proposal, with a note if it could be wrong, and a load then only follows that.
package infer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Inference is a proposal for loading files.
type Inference struct {
	// From is the source as given, with the options that the files need. Its File is a pattern, which may have macros.
	From   loadspec.Source
	Format string
	// Files names those that were read.
	Files []string
	// Series is nil unless the files are those of cycles, each with its date in its name.
	Series  *Series
	Columns loadspec.Columns
	// Seen has an entry for each column.
	Seen []Seen
	Rows int64
	// MaxRejects is the most rows of one load that cannot be read, and AllowEmpty is set if one would have no rows.
	MaxRejects int64
	AllowEmpty bool
	// Partial is set if reading stopped before the end of the file.
	Partial bool
	// NotNull names the columns that have no NULL; Unique, those of them that are int or text and repeat no value.
	NotNull, Unique []string
	// Notes are what the user should check. Each is one line.
	Notes []string
}

// Seen is what a column holds.
type Seen struct {
	Nulls int64 `json:"nulls"`
	// Samples are the first distinct values, each cut to about 40 bytes.
	Samples []string `json:"samples"`
}

// Files reads all of from.File, which is a file, a folder or a glob, and proposes types that hold every value unchanged.
// What could be read two ways stays text, with a note.
func Files(ctx context.Context, location files.Location, from loadspec.Source) (Inference, error) {
	feed, err := findFeed(ctx, location, from.File)
	if err != nil {
		return Inference{}, err
	}
	return propose(ctx, location, from, feed, math.MaxInt64)
}

// First is Files for one file, and begins no new block once it has read so many rows.
func First(ctx context.Context, location files.Location, from loadspec.Source, most int64) (Inference, error) {
	return propose(ctx, location, from, oneFile(from.File), most)
}

// errAgain says that a reading has found a setting that changes what the rows are, so it must start again.
var errAgain = errors.New("the files must be read again")

func propose(
	ctx context.Context, location files.Location, from loadspec.Source, feed feed, most int64,
) (Inference, error) {
	read := func(from loadspec.Source) (*inferrer, error) {
		in := &inferrer{Inference: Inference{From: from}, unmerged: map[string]bool{}}
		err := errAgain
		for errors.Is(err, errAgain) {
			in = &inferrer{
				Inference: Inference{From: in.From}, location: location, feed: feed, most: most, given: from, unmerged: in.unmerged,
			}
			err = in.readAll(ctx)
		}
		return in, err
	}
	in, err := read(from)
	if quote := in.offeredQuote(err); quote != "" {
		from.Quote = quote
		if other, otherErr := read(from); otherErr == nil && other.malformed == 0 {
			in, err = other, nil
			in.note("%s", quoteNotes[quote])
		}
	}
	if err == nil {
		err = in.settleSource()
	}
	if err != nil {
		return Inference{}, err
	}
	in.chooseNulls()
	in.chooseTypes()
	in.settleFooter()
	in.Notes = slices.Concat(feed.notes, in.Notes)
	return in.Inference, nil
}

// inferrer is one reading of all the files.
type inferrer struct {
	Inference
	location files.Location
	feed     feed
	// given is the source before this reading guessed anything.
	given loadspec.Source
	// most is how many rows are enough.
	most int64
	// readings has an entry for each file that has a header, and profiles one for each column.
	readings []*reading
	profiles []*profile
	// unmerged has the headings that an earlier reading wrongly took for short forms of others.
	unmerged map[string]bool
	// malformed counts the rows that cannot be read, and firstFault describes the first.
	malformed  int64
	firstFault string
}

func (in *inferrer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(in.Notes, note) {
		in.Notes = append(in.Notes, note)
	}
}

// short names a file without its folder, if all the files are in that.
func (in *inferrer) short(file string) string {
	if names := in.feed.names; path.Dir(names[0]) == path.Dir(names[len(names)-1]) {
		return path.Base(file)
	}
	return file
}

// place names a line, and its file if there are several.
func (in *inferrer) place(file string, line int64) string {
	if len(in.feed.names) > 1 {
		return fmt.Sprintf("line %d of %s", line, in.short(file))
	}
	return fmt.Sprintf("line %d", line)
}
