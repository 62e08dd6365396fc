package parquet

import (
	"errors"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

var errTooDeep = errors.New("it is nested too deeply")

// decodeThrift reads a footer or a page's header, before the library does. Its decoder recurses as deep as the input
// nests, and a stack that overflows ends the process. So now and then a read looks at how deep it has been called.
func decodeThrift(encoded io.Reader, into any) error {
	const every, deepest = 1024, 2000
	reads := 0
	watched := readerFunc(func(p []byte) (int, error) {
		reads++
		if reads%every == 0 && runtime.Callers(deepest, make([]uintptr, 1)) > 0 {
			return 0, errTooDeep
		}
		return encoded.Read(p)
	})
	err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(watched)).Decode(into)
	if errors.Is(err, errTooDeep) {
		// The decoder's own error lists every level.
		return errTooDeep
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
