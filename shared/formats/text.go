package formats

import (
	"bufio"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-etl/weir/shared/rows"
)

// ByteOrderMark may start a file of text.
const ByteOrderMark = "\ufeff"

// Text is a file's content as UTF-8.
type Text struct {
	io.Reader
	// Decoded is set if the file is not UTF-8.
	Decoded bool
	// MarkSize is the size of the UTF-8 byte-order mark that the file starts with, if any.
	MarkSize int64
}

// Decode reads source in the named encoding, unless it starts with a byte-order mark.
func Decode(source io.Reader, name string) (Text, error) {
	encoding, err := rows.Encoding(name)
	if err != nil {
		return Text{}, err
	}
	buffered := bufio.NewReaderSize(source, 32<<10)
	start, err := buffered.Peek(len(ByteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return Text{}, err
	}
	// UTF-8 is not decoded, since that would replace bad bytes where they should be reported.
	if string(start) == ByteOrderMark {
		_, err = buffered.Discard(len(start))
		return Text{Reader: buffered, MarkSize: int64(len(start))}, err
	}
	if encoding != unicode.UTF8 || len(start) > 1 && start[0] >= 0xfe && start[0]^start[1] == 1 {
		return Text{
			Reader: transform.NewReader(buffered, unicode.BOMOverride(encoding.NewDecoder())), Decoded: true,
		}, nil
	}
	return Text{Reader: buffered}, nil
}
