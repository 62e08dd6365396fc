// Package previews ties a request to the dry run that came before it.
//
// A dry run ends with a digest of what it showed. A request that quotes the digest is refused if a dry run would now
// give another. It is also done only once, since the record that it changes keeps the digest.
package previews

import (
	"encoding/json"
	"errors"

	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

// ErrRepeated means that a request quotes the digest of a preview which has been carried out already.
var ErrRepeated = errors.New("the request has been carried out already")

// Digest names what a dry run showed, and anything else that must be the same when the request is carried out.
func Digest(shown ...any) string {
	encoded, _ := json.Marshal(shown) // they are plain data
	return proof.SHA256(encoded)[:32]
}

// Outdated is the refusal of a request whose preview no longer holds. what is the run or group that has changed.
func Outdated(what any) error {
	return refusal.Conflictf("%s has changed since the preview, so nothing was done", what)
}
