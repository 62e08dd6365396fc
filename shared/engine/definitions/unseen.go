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

// editsKey holds the edits that an apply must have seen. It is written only together with the head.
var editsKey = store.Key{Partition: "project", Sort: "edits"}

// editsRecord lists the versions that were edited in place, oldest first. Files that are applied must have each edit:
// they say which they last pulled, and the later ones are looked for in their text.
type editsRecord struct {
	state.Stored
	Format int        `json:"format"`
	Edits  []editMark `json:"edits"`
}

// editMark is one saved edit, with the version that it made.
type editMark struct {
	// ID comes from the edit's ledger entry, so unlike a version's it never comes again.
	ID string `json:"id"`
	Version
}

// maxEdits keeps the record within the size of an item.
const maxEdits = 500

// putEdits writes the record of edits, adding this update if it is one. It must follow PutHead, since an edit's ID is
// made from the ledger entry that PutHead adds.
func (u *update) putEdits(c *state.Change) {
	if u.entry.Event == eventEdited {
		version := Version{
			Version:  u.next.ID,
			Previous: u.last.ID,
			At:       state.Now(),
			Author:   ledger.Actor{Name: u.entry.Actor.Name},
			Edited:   true,
		}
		u.edits.Edits = append(u.edits.Edits, editMark{ID: u.head.Ledger.Hash[:16], Version: version})
	}
	if all := u.edits.Edits; len(all) > maxEdits {
		// The two oldest count as one from now on.
		all[1].Previous = all[0].Previous
		u.edits.Edits = all[1:]
	}
	if u.edits.Exists() || len(u.edits.Edits) > 0 {
		c.Put(editsKey, u.edits.Revision(), u.edits)
	}
}

// since returns the edits after the one that was seen. An unknown one tells nothing, so that is all of them.
func (r *editsRecord) since(seen string) []editMark {
	return r.Edits[slices.IndexFunc(r.Edits, func(edit editMark) bool { return edit.ID == seen })+1:]
}

// withEdits is the result of making, in some files, the edits that they had not seen.
type withEdits struct {
	files spec.Files
	// lacked lists the edits that the files did not have already.
	lacked []editMark
	// clashes names the files that change the same lines as an edit.
	clashes []string
}

// replay makes the unseen edits in a copy of the files.
func (l *Library) replay(ctx context.Context, files spec.Files, unseen []editMark) (withEdits, error) {
	r := withEdits{files: files}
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
		r.files = merged
		r.clashes = append(r.clashes, clashes...)
		unseen = unseen[length:]
	}
	if len(r.clashes) == 0 && maps.Equal(r.files, files) {
		r.lacked = nil
	}
	slices.Sort(r.clashes)
	r.clashes = slices.Compact(r.clashes)
	return r, nil
}

// guardEdits sees to it that an apply loses no edit unawares. If the files lack some, it gives those up or makes them
// in the next version, as the request says, and returns them. Otherwise it refuses the apply.
func (l *Library) guardEdits(ctx context.Context, u *update, request ApplyRequest) (lacked []Version, err error) {
	if maps.Equal(request.Files, u.last.Files) {
		return nil, nil
	}
	replayed, err := l.replay(ctx, request.Files, u.edits.since(request.Seen))
	if err != nil || len(replayed.lacked) == 0 {
		return nil, err
	}
	for _, edit := range replayed.lacked {
		lacked = append(lacked, edit.Version)
	}
	what := describeEdits(lacked)
	switch {
	case request.Overwrite == u.last.ID:
		u.entry.Detail = "overwrote " + what
		u.edits.Edits = slices.DeleteFunc(u.edits.Edits, func(edit editMark) bool {
			return slices.ContainsFunc(replayed.lacked, func(other editMark) bool { return other.ID == edit.ID })
		})
		return lacked, nil
	case len(replayed.clashes) > 0:
		what += ", and change the same lines of " + strings.Join(replayed.clashes, ", ")
	case request.KeepEdits:
		files, _ := spec.Contents(replayed.files, u.next.Env)
		merged, err := l.newVersion(ctx, files, u.next.Env)
		if err == nil {
			u.next = merged
			return lacked, nil
		}
		what += ", and are not valid together with it"
	}
	return nil, refusal.Conflictf("the files lack %s. Bring that into them with %s, or give it up with %s",
		what, advice.Pull(), advice.Overwrite(u.last.ID))
}

// describeEdits says who made some edits, and when the last was made.
func describeEdits(edited []Version) string {
	var authors []string
	for _, version := range edited {
		authors = lists.AppendNew(authors, version.Author.Name)
	}
	last := edited[len(edited)-1].At.Format("2006-01-02 15:04 UTC")
	return fmt.Sprintf("what %s edited in the console (last on %s)", lists.Few(authors), last)
}

// WithEdits returns files with the edits that they lack, or the newest version's if the two clash.
func (l *Library) WithEdits(ctx context.Context, files spec.Files, seen string) (spec.Files, error) {
	u, err := l.beginUpdate(ctx)
	if err != nil {
		return nil, err
	}
	replayed, err := l.replay(ctx, files, u.edits.since(seen))
	if len(replayed.clashes) > 0 {
		return u.last.Files, err
	}
	return replayed.files, err
}
