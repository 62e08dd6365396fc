package export

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

const bufferSize = 256 << 10

// part is one file of an export.
type part struct {
	name, draft string
	rows        int64
	// sums has a place for each column.
	sums []rows.Sum
	// size and sha256 are those of the file as stored, once it has ended.
	size   int64
	sha256 string

	// text takes the plain text. It is nil once the part has ended.
	text *bufio.Writer
	// typed, if the format has no Encoder, takes the rows and writes to text.
	typed formats.RowWriter
	// layers lie between text and pipe, the nearest to pipe first.
	layers []func() error
	pipe   *io.PipeWriter
	stored chan error
}

// openPart starts to store the next part. The caller ends it, even after an error.
func (w *writer) openPart(ctx context.Context) (*part, error) {
	p := &part{
		name: w.files.names.part(len(w.files.parts) + 1), draft: files.Temporary(w.files.names.part(1)),
		sums: make([]rows.Sum, len(w.columns)), stored: make(chan error, 1),
	}
	w.files.parts = append(w.files.parts, p)
	content, pipe := io.Pipe()
	go func() {
		hash := sha256.New()
		err := w.files.location.Put(ctx, p.draft, io.TeeReader(content, hash))
		if err != nil {
			err = fmt.Errorf("cannot write %s: %w", p.name, err)
		}
		p.sha256 = hex.EncodeToString(hash.Sum(nil))
		content.CloseWithError(err)
		p.stored <- err
	}()
	p.pipe = pipe
	// Compressors write in small pieces, each of which would wait on the pipe.
	stored := bufio.NewWriterSize(counter{pipe, &p.size}, bufferSize)
	p.layers = append(p.layers, stored.Flush)
	text, err := w.wrap(p, stored)
	p.text = bufio.NewWriterSize(text, bufferSize)
	p.layers = append(p.layers, p.text.Flush)
	if start := w.format.Export.NewRowWriter; start != nil && err == nil {
		if p.typed, err = start(p.text, w.options); err == nil {
			p.layers = append(p.layers, p.typed.Close)
		}
	}
	return p, err
}

// wrap adds compression, and whatever the format puts around its text.
func (w *writer) wrap(p *part, to io.Writer) (_ io.Writer, err error) {
	switch w.files.to.Compression() {
	case ".gz":
		compressor := gzip.NewWriter(to)
		to = compressor
		p.layers = append(p.layers, compressor.Close)
	case ".zip":
		member := strings.TrimSuffix(path.Base(p.name), path.Ext(p.name))
		if path.Ext(member) == "" {
			member += cmp.Or(cmp.Or(w.format.Extensions...), ".txt")
		}
		archive := zip.NewWriter(to)
		p.layers = append(p.layers, archive.Close)
		// The cycle's time, and not the clock's, gives a redo of the same rows the same bytes.
		to, err = archive.CreateHeader(&zip.FileHeader{
			Name: member, Method: zip.Deflate, Modified: w.files.job.Macros.Cycle.End,
		})
		if err != nil {
			return nil, err
		}
	}
	if w.format.Export.Wrap == nil {
		return to, nil
	}
	wrapped, err := w.format.Export.Wrap(to, w.options)
	if err != nil {
		return nil, err
	}
	p.layers = append(p.layers, wrapped.Close)
	return wrapped, nil
}

// end completes the file or, given a cause, gives it up.
func (p *part) end(cause error) error {
	if p.text == nil {
		return nil
	}
	for _, flush := range slices.Backward(p.layers) {
		if cause == nil {
			cause = flush()
		}
	}
	p.text, p.typed, p.layers = nil, nil, nil
	p.pipe.CloseWithError(cause)
	return cmp.Or(cause, <-p.stored)
}

type counter struct {
	io.Writer
	count *int64
}

func (c counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	*c.count += int64(n)
	return n, err
}
