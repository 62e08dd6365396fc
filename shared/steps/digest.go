package steps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
)

// Digest reads a stream to its end, and returns its SHA-256 as jobs.Input holds it.
func Digest(stream io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, stream)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Differs tells whether a file's content is no longer what was read. It reads the file only if nothing else can tell.
func Differs(ctx context.Context, location files.Location, input jobs.Input) (bool, error) {
	info, err := location.Stat(ctx, input.File)
	if err != nil || info.Stamp == input.Stamp {
		return false, err
	}
	if info.Size != input.Size {
		return true, nil
	}
	stream, _, err := location.Open(ctx, input.File)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	sum, err := Digest(stream)
	return err == nil && sum != input.SHA256, err
}
