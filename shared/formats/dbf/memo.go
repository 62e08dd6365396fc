package dbf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"

	"github.com/weir-etl/weir/shared/formats"
)

// memos is the file beside a table that holds its long values: FoxPro's .fpt, or dBase's .dbt.
type memos struct {
	file      *io.SectionReader
	fox       bool
	blockSize int64
}

var (
	errMemoShort = errors.New("the memo file is cut short, or belongs to another table")
	errMemoLong  = fmt.Errorf("the memo is longer than the limit of %d MB", formats.MaxRecord>>20)
)

func openMemos(table formats.File, version byte) (*memos, error) {
	const dBase3, usualBlock = 0x83, 512
	m := &memos{blockSize: usualBlock}
	extension := ".dbt"
	m.fox = version&0xf0 == 0x30 || version == 0xf5 || version == 0xfb
	if m.fox {
		extension = ".fpt"
	}
	var err error
	if m.file, err = table.Beside(extension); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the table has memo columns, but no %s file of the same name is beside it", extension)
	} else if err != nil {
		return nil, err
	}
	header, err := m.at(0, 22)
	switch {
	case err != nil:
		return nil, err
	case m.fox:
		m.blockSize = int64(binary.BigEndian.Uint16(header[6:]))
	case version != dBase3 && binary.LittleEndian.Uint16(header[20:]) != 0:
		m.blockSize = int64(binary.LittleEndian.Uint16(header[20:]))
	}
	if m.blockSize == 0 {
		return nil, errMemoShort
	}
	return m, nil
}

func (m *memos) at(offset, size int64) ([]byte, error) {
	switch {
	case size < 0 || offset+size > m.file.Size():
		return nil, errMemoShort
	case size > formats.MaxRecord:
		return nil, errMemoLong
	}
	data := make([]byte, size)
	if n, err := m.file.ReadAt(data, offset); n < len(data) {
		return nil, err
	}
	return data, nil
}

// read follows a table's reference. It gives nil for none, and if no memo column is wanted.
func (m *memos) read(reference []byte) ([]byte, error) {
	digits := bytes.Trim(reference, " \x00")
	if m == nil || len(digits) == 0 && (len(reference) != 4 || string(reference) == "    ") {
		return nil, nil
	}
	block, err := strconv.ParseUint(string(digits), 10, 32)
	if len(reference) == 4 {
		block = uint64(binary.LittleEndian.Uint32(reference))
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not the number of a memo", digits)
	}
	if block == 0 {
		return nil, nil
	}
	const prefix, dBase4Mark = 8, "\xff\xff\x08\x00"
	offset := int64(block) * m.blockSize
	start, err := m.at(offset, prefix)
	switch {
	case m.fox && err != nil:
		return nil, err
	case m.fox:
		return m.at(offset+prefix, int64(binary.BigEndian.Uint32(start[4:])))
	case bytes.HasPrefix(start, []byte(dBase4Mark)):
		return m.at(offset+prefix, int64(binary.LittleEndian.Uint32(start[4:]))-prefix)
	}
	return m.untilMark(offset)
}

// untilMark reads a memo of dBase III, which has an end mark in place of a length.
func (m *memos) untilMark(offset int64) ([]byte, error) {
	for size := m.blockSize; ; size *= 2 {
		data, err := m.at(offset, min(size, m.file.Size()-offset))
		if err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(data, 0x1a); end >= 0 {
			return data[:end], nil
		}
		if int64(len(data)) < size {
			return nil, errMemoShort
		}
	}
}
