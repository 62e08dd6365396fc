package definitions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// editsRecord lists the versions that were edited in place, oldest first. Files that are applied must have each edit:
// they say which they last pulled, and the later ones are looked for in their text.
type editsRecord struct {
	state.Stored
	Format int        `json:"format"`
	Edits  []editMark `json:"edits"`
}

type editMark struct {
	// ID comes from the edit's ledger entry, so unlike a version's it never comes again.
	ID string `json:"id"`
	Version
}

// maxEdits keeps the record within the size of an item.
const maxEdits = 500

func putEdits(c *state.Change, s *succession) {
	if s.entry.Event == eventEdited {
		s.edits.Edits = append(s.edits.Edits, editMark{s.head.Ledger.Hash[:16], Version{
			Version: s.next.ID, Previous: s.last.ID, At: state.Now(), Author: ledger.Actor{Name: s.entry.Actor.Name}, Edited: true,
		}})
	}
	if all := s.edits.Edits; len(all) > maxEdits {
		// The two oldest count as one from now on.
		all[1].Previous, s.edits.Edits = all[0].Previous, all[1:]
	}
	if s.edits.Exists() || len(s.edits.Edits) > 0 {
		c.Put(editsKey, s.edits.Revision(), s.edits)
	}
}

// since returns the edits after the one that was seen. An unknown one tells nothing, so that is all of them.
func (r *editsRecord) since(seen string) []editMark {
	return r.Edits[slices.IndexFunc(r.Edits, func(edit editMark) bool { return edit.ID == seen })+1:]
}

// replayed is some files with the edits that they lacked.
type replayed struct {
	files   spec.Files
	lacked  []editMark
	clashes []string
}

func (l *Library) replay(ctx context.Context, files spec.Files, unseen []editMark) (replayed, error) {
	r := replayed{files: files}
	for len(unseen) > 0 {
		// Edits that follow one another are taken together, since one may undo another.
		length := 1
		for length < len(unseen) && unseen[length].Previous == unseen[length-1].Version.Version {
			length++
		}
		before, err := l.records.Version(ctx, unseen[0].Previous)
		if err != nil {
			return r, err
		}
		after, err := l.records.Version(ctx, unseen[length-1].Version.Version)
		if err != nil {
			return r, err
		}
		merged, clashes := edits.Replay(r.files, before.Files, after.Files)
		if len(clashes) > 0 || !maps.Equal(merged, r.files) {
			r.lacked = append(r.lacked, unseen[:length]...)
		}
		r.files, r.clashes, unseen = merged, append(r.clashes, clashes...), unseen[length:]
	}
	if len(r.clashes) == 0 && maps.Equal(r.files, files) {
		r.lacked = nil
	}
	slices.Sort(r.clashes)
	r.clashes = slices.Compact(r.clashes)
	return r, nil
}

// guardEdits sees to it that the next version loses no edit unawares. It returns those that the files lack.
func (l *Library) guardEdits(ctx context.Context, s *succession, request ApplyRequest) (lacked []Version, err error) {
	if maps.Equal(request.Files, s.last.Files) {
		return nil, nil
	}
	r, err := l.replay(ctx, request.Files, s.edits.since(request.Seen))
	if err != nil || len(r.lacked) == 0 {
		return nil, err
	}
	var authors []string
	for _, edit := range r.lacked {
		lacked, authors = append(lacked, edit.Version), lists.AppendNew(authors, edit.Author.Name)
	}
	what := fmt.Sprintf("what %s edited in the console (last on %s)", lists.Few(authors), lacked[len(lacked)-1].At.Format("2006-01-02 15:04 UTC"))
	switch {
	case request.Overwrite == s.last.ID:
		s.entry.Detail = "overwrote " + what
		s.edits.Edits = slices.DeleteFunc(s.edits.Edits, func(edit editMark) bool { return slices.Contains(r.lacked, edit) })
		return lacked, nil
	case len(r.clashes) > 0:
		what += ", and change the same lines of " + strings.Join(r.clashes, ", ")
	case request.KeepEdits:
		files, _ := spec.Contents(r.files, s.next.Env)
		if s.next, err = l.newVersion(ctx, files, s.next.Env); err == nil {
			return lacked, nil
		}
		what += ", and are not valid together with it"
	}
	return nil, refusal.Conflictf("the files lack %s. Bring that into them with %s, or give it up with %s",
		what, advice.Pull(), advice.Overwrite(s.last.ID))
}

// WithEdits returns files with the edits that they lack, or the newest version's if the two clash.
func (l *Library) WithEdits(ctx context.Context, files spec.Files, seen string) (spec.Files, error) {
	s, err := l.succession(ctx)
	if err != nil {
		return nil, err
	}
	r, err := l.replay(ctx, files, s.edits.since(seen))
	if len(r.clashes) > 0 {
		return s.last.Files, err
	}
	return r.files, err
}

// editsKey holds the edits that an apply must have seen. It is written only together with the head.
var editsKey = store.Key{Partition: "project", Sort: "edits"}
