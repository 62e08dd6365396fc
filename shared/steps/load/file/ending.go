package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
)

// cyclesToTrust is how many cycles running must end their files, once one has not, before that is expected again. A feed
// whose files people save in several programs can go a month between two that lack the line end.
const cyclesToTrust = 60

// checkEndings fails if a file lacks the line end that the feed's others have, since it may then stop inside a value.
// before, and what it returns, are as jobs.SourceLayout.Ended.
func (s *Source) checkEndings(before int) (after int, err error) {
	ended, unended := s.reader.firstThat(formats.Ended), s.reader.firstThat(formats.Unended)
	atEmpty := s.reader.firstThat(formats.AtEmpty)
	other := "the feed's earlier files do"
	switch {
	case s.from.Unended || s.verifier.provesWhole() || ended+unended+atEmpty == "":
		return before, nil
	case atEmpty != "" && (unended == "" || before <= 0):
		if before > 0 {
			s.reader.Warnings.Add("%s does not end in a line end, as %s. It stops in no value, so it is taken to be whole, "+
				"and the feed's next files may lack one too", atEmpty, other)
		}
		return 1 - cyclesToTrust, nil
	case unended == "":
		return min(before+1, 1), nil
	case before < 0 || before == 0 && ended == "":
		return 1 - cyclesToTrust, nil
	case before == 0:
		other = ended + " does"
	}
	return 0, fmt.Errorf("%s may be cut short: it does not end in a line end, as %s, so nothing was loaded. "+
		"Have it sent again. If it is whole, set from.unended to true, or add a line end to it", unended, other)
}

// provesWhole tells whether the sender's totals would show a cut inside the last value. A count of rows would not.
func (v *verifier) provesWhole() bool {
	c := v.from.Control
	return c != nil && (c.Trailer || v.layout == nil || slices.ContainsFunc([]string{"bytes", "sha256", "md5"}, v.layout.Has))
}

// firstThat names the first file that ends so. One that is only a header shows nothing of how rows are ended.
func (r *reader) firstThat(ending formats.Ending) string {
	for at, count := range r.Counts {
		if count.Ending == ending && (count.Rows > 0 || ending != formats.Ended) {
			return r.Files[at].File
		}
	}
	return ""
}

// allEnded reads its files through, and tells whether there are some, and all end in a line end.
func (r *reader) allEnded(ctx context.Context) bool {
	defer r.close()
	for ctx.Err() == nil {
		err := r.open(ctx)
		if errors.Is(err, io.EOF) {
			return r.firstThat(formats.Ended) != "" && r.firstThat(formats.Unended)+r.firstThat(formats.AtEmpty) == ""
		}
		for err == nil {
			_, err = r.next(nil)
			if err == nil {
				r.count().Rows++ // it matters only that there are some
			}
		}
		if !errors.Is(err, io.EOF) {
			break
		}
	}
	return false
}
