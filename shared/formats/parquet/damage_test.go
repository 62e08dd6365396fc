package parquet_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/formats/parquet"
)

func TestAFileThatIsCutAnywhereFails(t *testing.T) {
	content := column(t, library.String(), "a", "b")
	for size := range len(content) {
		fails(t, content[:size], "cut short")
	}
	fails(t, content[:len(content)-4]+"PARE", "encrypted")
}

func TestAFooterThatIsWrongFails(t *testing.T) {
	calls, _ := randomCalls(20)
	content := formatstest.Parquet(t, calls, library.MaxRowsPerRowGroup(10))
	for want, change := range map[string]func(*format.FileMetaData){
		"fewer than the 21 rows": func(f *format.FileMetaData) { f.NumRows++ },
		"the 11 rows of their":   func(f *format.FileMetaData) { f.NumRows++; f.RowGroups[1].NumRows++ },
		"the 9 rows of their":    func(f *format.FileMetaData) { f.NumRows--; f.RowGroups[1].NumRows-- },
		"lies outside":           func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = 1 << 40 },
		"changes its compress":   func(f *format.FileMetaData) { f.RowGroups[1].Columns[0].MetaData.Codec = format.Gzip },
		"LZO":                    func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].MetaData.Codec = format.LZO },
		"only describes other":   func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].FilePath = "b.parquet" },
		"lacks the fields":       func(f *format.FileMetaData) { f.Schema[0].NumChildren.V = 1 << 30 },
		"limit of 64 levels": func(f *format.FileMetaData) {
			group := format.SchemaElement{Name: "g", NumChildren: thrift.Null[int32]{V: 1, Valid: true}}
			f.Schema = slices.Insert(f.Schema, 1, slices.Repeat([]format.SchemaElement{group}, 10_000)...)
		},
	} {
		fails(t, withFooter(t, content, change), want)
	}
}

func TestAFooterThatNestsWithoutEndFails(t *testing.T) {
	// These bytes each open a struct, a list and a set.
	for _, opening := range []string{"\x1c", "\x19", "\x1a"} {
		footer := []byte(strings.Repeat(opening, 20<<20))
		fails(t, parquet.Magic+string(binary.LittleEndian.AppendUint32(footer, 20<<20))+parquet.Magic, "nested too deeply")
	}
}

// onePage makes a file of a required int whose only page has this header and body.
func onePage(t *testing.T, codec format.CompressionCodec, size, count int32, body string) string {
	header := format.PageHeader{UncompressedPageSize: size, CompressedPageSize: int32(len(body))}
	header.DataPageHeader = thrift.Null[format.DataPageHeader]{V: format.DataPageHeader{NumValues: count}, Valid: true}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	formatstest.Must(t, err)
	page := string(encoded) + body
	content := formatstest.Parquet(t, []struct{ N int64 }{{1}})
	return withFooter(t, parquet.Magic+page+content, func(f *format.FileMetaData) {
		chunk := &f.RowGroups[0].Columns[0].MetaData
		chunk.Codec, chunk.TotalCompressedSize, chunk.NumValues = codec, int64(len(page)), int64(count)
	})
}

func TestAPageCannotAskForMuchMemory(t *testing.T) {
	const seven = "\x07\x00\x00\x00\x00\x00\x00\x00"
	reads(t, onePage(t, format.Snappy, 8, 1, "\x08\x1c"+seven), "int: 7")
	for content, want := range map[string]string{
		onePage(t, format.Snappy, 1<<30, 1, "\x08\x1c"+seven):                                 "over the limit",
		onePage(t, format.Uncompressed, 8, 1<<30, seven):                                      "over the limit",
		onePage(t, format.Snappy, 8, 1, "\xff\xff\xff\xff\x07\x1c"+seven):                     "expands to more",
		onePage(t, format.Zstd, 8, 1, "\x28\xb5\x2f\xfd\x80\x00\xff\xff\xff\x7f\x01\x00\x00"): "damaged",
	} {
		before := allocated()
		fails(t, content, want)
		if used := allocated() - before; used > 16<<20 {
			t.Errorf("refusing a page as %q took %d MB", want, used>>20)
		}
	}
}

func TestARowOverTheLimitFails(t *testing.T) {
	long := strings.Repeat("x", formats.MaxRecord/4)
	fails(t, formatstest.Parquet(t, []struct{ Parts []string }{{}, {slices.Repeat([]string{long}, 5)}}),
		"line 2: the row is longer")
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func FuzzParquet(f *testing.F) {
	calls, _ := randomCalls(6)
	// Without its checksum, a changed page reaches the decoders.
	for i, codec := range codecs {
		f.Add(withoutChecksums(f, formatstest.Parquet(f, calls, library.Compression(codec), library.DataPageVersion(1+i%2))))
	}
	f.Add(withoutChecksums(f, column(f, library.Decimal(1, 30, library.ByteArrayType), []byte{0x80, 8: 0}, nil)))
	f.Add(withoutChecksums(f, column(f, library.Encoded(library.String(), &library.DeltaByteArray), "ab", "ac", nil)))
	f.Add(withoutChecksums(f, column(f, library.Encoded(library.Date(), &library.DeltaBinaryPacked), int32(1), int32(900), int32(5))))
	f.Fuzz(func(t *testing.T, content string) {
		before := allocated()
		_, _ = text(content)
		if used := allocated() - before; used > 1<<30 {
			t.Fatalf("a file of %d bytes took %d MB", len(content), used>>20)
		}
	})
}

// withoutChecksums sets each page's to 0, in as many bytes as it had.
func withoutChecksums(t testing.TB, content string) string {
	file, err := library.OpenFile(strings.NewReader(content), int64(len(content)))
	formatstest.Must(t, err)
	changed := []byte(content)
	for _, chunk := range file.Metadata().RowGroups[0].Columns {
		start := cmp.Or(chunk.MetaData.DictionaryPageOffset, chunk.MetaData.DataPageOffset)
		for pages := changed[start:][:chunk.MetaData.TotalCompressedSize]; len(pages) > 0; {
			var header format.PageHeader
			encoded := new(thrift.CompactProtocol).NewReaderFromBytes(pages)
			formatstest.Must(t, thrift.NewDecoder(encoded).Decode(&header))
			checksum := binary.AppendVarint(nil, int64(header.CRC))
			if at := bytes.Index(pages, checksum); at >= 0 && header.CRC != 0 {
				copy(pages[at:], append(bytes.Repeat([]byte{0x80}, len(checksum)-1), 0))
			}
			pages = pages[encoded.BytesRead()+int(header.CompressedPageSize):]
		}
	}
	_, err = text(string(changed))
	formatstest.Must(t, err)
	return string(changed)
}
