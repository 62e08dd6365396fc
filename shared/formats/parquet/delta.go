package parquet

import (
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

// wideDeltas decodes 32-bit values by way of 64 bits. DuckDB packs the differences between such values in up to 33
// bits, which the library's 32-bit decoder turns into wrong values, with no error.
type wideDeltas struct{ delta.BinaryPackedEncoding }

// wideDeltasCode is one that Parquet does not use. The library lets no encoding take the place of its own, so the guard
// puts this code in a page's header.
const wideDeltasCode format.Encoding = 63

var registerWideDeltas = sync.OnceFunc(func() { parquet.RegisterEncoding(&wideDeltas{}) })

func (*wideDeltas) Encoding() format.Encoding { return wideDeltasCode }

func (e *wideDeltas) DecodeInt32(to []int32, encoded []byte) ([]int32, error) {
	wide, err := e.DecodeInt64(nil, encoded)
	to = to[:0]
	for _, n := range wide {
		to = append(to, int32(n))
	}
	return to, err
}

// widenDeltas changes the header of a page of 32-bit values, if it needs wideDeltas.
func widenDeltas(header *format.PageHeader) (changed bool) {
	v1, v2 := &header.DataPageHeader.V, &header.DataPageHeaderV2.V
	if v1.Encoding != format.DeltaBinaryPacked && v2.Encoding != format.DeltaBinaryPacked {
		return false
	}
	v1.Encoding, v2.Encoding = wideDeltasCode, wideDeltasCode
	return true
}
