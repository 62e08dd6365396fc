package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	maxFooter = 64 << 20
	// endSize is that of the footer's length and the magic, which end a file.
	endSize        = 8
	encryptedMagic = "PARE"
)

var errEncrypted = errors.New("the file is encrypted, and Weir reads only Parquet that is not")

// damage is a fault in the file itself, as opposed to one in fetching it.
type damage struct{ cause error }

func (d damage) Error() string { return "the Parquet file is damaged: " + d.cause.Error() }

func damagef(format string, args ...any) error { return damage{fmt.Errorf(format, args...)} }

// recoverDamage turns a panic into an error. The library trusts some of the sizes and counts in a file.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damagef("%v", cause)
	}
}

// readFooter describes the file, and gives the columns of its schema.
func readFooter(source *io.SectionReader) (file *parquet.File, columns []*node, err error) {
	defer recoverDamage(&err)
	tail, err := fetchFooter(source)
	if err != nil {
		return nil, nil, err
	}
	// The schema is held to its limits before the library builds on it.
	var footer struct {
		Schema     thrift.Slice[format.SchemaElement] `thrift:"2,required"`
		Encryption format.EncryptionAlgorithm         `thrift:"8,optional"`
	}
	encoded := bytes.NewReader(tail.bytes[:len(tail.bytes)-endSize])
	if err := decodeThrift(encoded, &footer); err != nil {
		return nil, nil, damagef("its footer cannot be read (%w)", err)
	}
	if footer.Encryption.Value != nil {
		return nil, nil, errEncrypted
	}
	if columns, err = readSchema(footer.Schema); err != nil {
		return nil, nil, err
	}
	file, err = parquet.OpenFile(tail, source.Size(), parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true),
		parquet.SkipBloomFilters(true), parquet.FileCompressionCodecs(boundedCodecs...))
	if err != nil {
		return nil, nil, damagef("its footer cannot be read (%w)", err)
	}
	return file, columns, checkGroups(file)
}

// fetchFooter gives the file from the start of its footer on.
func fetchFooter(source *io.SectionReader) (excerpt, error) {
	// Most footers are smaller than this, and so take one request.
	const usual = 64 << 10
	size := source.Size()
	tail, err := fetch(source, max(0, size-usual), size)
	if err != nil {
		return tail, err
	}
	if len(tail.bytes) < len(Magic)+endSize {
		return tail, errors.New("the file is too small to be Parquet; it is cut short")
	}
	end := tail.bytes[len(tail.bytes)-endSize:]
	length, magic := int64(binary.LittleEndian.Uint32(end)), string(end[4:])
	start := size - endSize - length
	switch {
	case magic == encryptedMagic:
		return tail, errEncrypted
	case magic != Magic:
		return tail, errors.New("the file does not end as Parquet does; it is cut short, or of another format")
	case start < int64(len(Magic)):
		return tail, damagef("its footer is said to be larger than the file")
	case length > maxFooter:
		return tail, fmt.Errorf("the file's footer is larger than the limit of %d MB", maxFooter>>20)
	case start < tail.start:
		return fetch(source, start, size)
	}
	return excerpt{start: start, bytes: tail.bytes[start-tail.start:]}, nil
}

// checkGroups makes sure that the row groups lie within the file, and have all its rows.
func checkGroups(file *parquet.File) error {
	left := file.NumRows()
	for i, group := range file.Metadata().RowGroups {
		if group.NumRows < 0 || group.NumRows > left {
			return damagef("its row groups have more than the %d rows that its footer states", file.NumRows())
		}
		left -= group.NumRows
		for at := range group.Columns {
			chunk := &group.Columns[at]
			start, end := extent(chunk)
			switch {
			case chunk.FilePath != "":
				return errors.New("the file only describes other Parquet files; load those")
			case group.NumRows > 0 && (start < int64(len(Magic)) || end <= start || end > file.Size()):
				return damagef("row group %d lies outside it", i+1)
			}
		}
	}
	if left != 0 {
		return damagef("its row groups have fewer than the %d rows that its footer states", file.NumRows())
	}
	return nil
}

// extent is where a chunk's pages are.
func extent(chunk *format.ColumnChunk) (start, end int64) {
	start = chunk.MetaData.DataPageOffset
	if chunk.MetaData.DictionaryPageOffset != 0 {
		start = chunk.MetaData.DictionaryPageOffset
	}
	return start, start + chunk.MetaData.TotalCompressedSize
}
