// Package previews ties a request to the dry run that came before it.
package previews

import (
	"encoding/json"
	"errors"

	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

var ErrRepeated = errors.New("the request has been carried out already")

func Digest(shown ...any) string {
	encoded, _ := json.Marshal(shown) // they are plain data
	return proof.SHA256(encoded)[:32]
}

func Outdated(what any) error {
	return refusal.Conflictf("%s has changed since the preview, so nothing was done", what)
}
