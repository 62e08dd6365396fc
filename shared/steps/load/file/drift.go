package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/drift"
)

// header is the columns of a file. It is a stored format, as part of a Place.
type header struct {
	File    string              `json:"file"`
	Columns []jobs.SourceColumn `json:"columns"`
}

// noteTail keeps what a reader that resumes the open file may not see again.
func (r *reader) noteTail(tail formats.Tail) {
	count := r.count()
	count.Ending = cmp.Or(tail.Ending, count.Ending)
	for _, name := range tail.Late {
		count.Late = lists.AppendNew(count.Late, name)
	}
}

// noteHeader adds the header of the open file to Headers, unless it is there.
func (r *reader) noteHeader() {
	var columns []jobs.SourceColumn
	for at, name := range append(cells.Headings(r.head.Header), r.count().Late...) {
		columns = append(columns, jobs.SourceColumn{Name: name})
		if at < len(r.head.Types) {
			columns[at].Type = r.head.Types[at].String()
		}
	}
	r.count().Late = nil
	if len(columns) > 0 && !slices.ContainsFunc(r.Headers, func(h header) bool { return slices.Equal(h.Columns, columns) }) {
		r.Headers = append(r.Headers, header{File: r.name(), Columns: columns})
	}
}

// compareLayout compares the files, once they have all been read, with those of the cycle before.
func (s *Source) compareLayout(ctx context.Context) (err error) {
	source := drift.Digest(s.from.Connection, s.from.File, s.from.Member, s.from.Sheet, s.from.Record, fmt.Sprint(s.from.Fields))
	before := s.job.Layouts.Before.Of(source)
	if s.job.Layouts.Before == nil {
		before.Ended = s.job.Layouts.Redone.Of(source).Ended
	}
	if s.job.Layouts.Underway != "" {
		before = s.lookAtUnderway(ctx, before)
	}
	now := jobs.SourceLayout{Source: source}
	if now.Ended, err = s.checkEndings(before.Ended); err != nil {
		return err
	}
	s.changes = nil
	// A glob may bring files of several layouts every day, so only one that is new among them is a change.
	for _, h := range s.reader.Headers {
		if drift.Among(now.Sets, h.Columns) {
			continue
		}
		if known := slices.Concat(before.Sets, now.Sets); len(known) > 0 && !drift.Among(before.Sets, h.Columns) {
			s.changes = append(s.changes, drift.Between(known[len(known)-1], h.Columns, s.step.Columns).Describe(h.File)...)
		}
		now.Sets = append(now.Sets, h.Columns)
	}
	now.Sets = drift.Kept(now.Sets)
	if len(s.reader.Headers) == 0 {
		now.Sets = before.Sets
	}
	s.layout = &now
	return nil
}

// lookAtUnderway takes the layout of the cycle before from its files, since its own load has yet to report that. If they
// cannot be read, as that load will say, it gives the layout from before them.
func (s *Source) lookAtUnderway(ctx context.Context, earlier jobs.SourceLayout) jobs.SourceLayout {
	job := s.job
	job.File, job.Arrivals = "", nil
	var err error
	if job.Macros.Cycle, err = job.Macros.Calendar.Parse(job.Layouts.Underway); err != nil {
		return earlier
	}
	if pattern, _ := job.Macros.Path(s.from.File); pattern == s.pattern {
		return earlier
	}
	r := s.reader.another(nil)
	r.options.AllFields = true
	if r.location, err = locationOf(ctx, s.site, job); err != nil {
		return earlier
	}
	names, _, err := pickFiles(ctx, r.location, job, nil)
	if err != nil || len(names) > maxFiles || r.pin(ctx, names...) != nil {
		return earlier
	}
	found := jobs.SourceLayout{Source: earlier.Source, Ended: earlier.Ended}
	err = r.eachHead(ctx, func(r *reader) error {
		r.noteHeader()
		return s.checkListed(r)
	})
	if err != nil {
		return earlier
	}
	for _, h := range r.Headers {
		found.Sets = append(found.Sets, h.Columns)
	}
	if len(found.Sets) == 0 {
		found.Sets = earlier.Sets
	}
	// How a file ends shows only when all of it is read, so that is done only if it will decide something.
	if found.Ended == 0 && s.reader.firstThat(formats.Unended) != "" && r.another(r.Files).allEnded(ctx) {
		found.Ended = 1
	}
	return found
}
