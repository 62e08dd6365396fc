package parquet

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// boundedCodecs stay within the room that a page's header asks for. The library's own allocate whatever the compressed
// bytes claim. Those of gzip and LZ4 are kept, since they cannot claim a size and expand only so far.
var boundedCodecs = []compress.Codec{
	bounded{&parquet.Snappy, decodeSnappy}, bounded{&parquet.Zstd, decodeZstd}, bounded{&parquet.Brotli, decodeBrotli},
}

var errPageGrows = errors.New("a page expands to more than its header states")

type bounded struct {
	compress.Codec
	decode func(room, packed []byte) ([]byte, error)
}

func (b bounded) Decode(room, packed []byte) ([]byte, error) {
	// A page of only NULLs may have no compressed part at all.
	if len(packed) == 0 {
		return room[:0], nil
	}
	return b.decode(room[:len(room):len(room)], packed)
}

func decodeSnappy(room, packed []byte) ([]byte, error) {
	if size, err := snappy.DecodedLen(packed); err == nil && size > len(room) {
		return nil, errPageGrows
	}
	return snappy.Decode(room, packed)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func decodeZstd(room, packed []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(packed, room[:0])
}

func decodeBrotli(room, packed []byte) ([]byte, error) {
	stream := brotli.NewReader(bytes.NewReader(packed))
	size, err := io.ReadFull(stream, room)
	// The library asks for too much room in a page whose levels are not compressed.
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return room[:size], nil
	}
	if more, _ := stream.Read(make([]byte, 1)); err == nil && more > 0 {
		return nil, errPageGrows
	}
	return room, err
}
