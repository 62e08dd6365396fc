package spill

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
)

const bufferSize = 32 << 10

// File keeps records on disk. Its zero value is empty. It has no name, so not even a crash leaves it behind.
type File struct {
	file    *os.File
	writer  *bufio.Writer
	Records int64
}

// Add appends a record.
func (f *File) Add(key, value []byte) (err error) {
	if f.file == nil {
		if f.file, err = os.CreateTemp("", "weir-match-"); err != nil {
			return fault(err)
		}
		f.writer = bufio.NewWriterSize(f.file, bufferSize)
		if err := os.Remove(f.file.Name()); err != nil {
			return fault(err)
		}
	}
	f.Records++
	sizes := binary.AppendUvarint(binary.AppendUvarint(f.writer.AvailableBuffer(), uint64(len(key))),
		uint64(len(value)))
	for _, part := range [][]byte{sizes, key, value} {
		if _, err := f.writer.Write(part); err != nil {
			return fault(err)
		}
	}
	return nil
}

// Stream calls yield for each record so far. It can stand as a Stream.
func (f *File) Stream(yield func(key, value []byte) error) error {
	for reader := f.Reader(); ; {
		key, value, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = yield(key, value)
		}
		if err != nil {
			return err
		}
	}
}

// Reader reads a File from its start.
type Reader struct {
	from   *bufio.Reader
	left   int64
	record []byte
	err    error
}

// Reader reads the records that have been added so far.
func (f *File) Reader() *Reader {
	if f.file == nil {
		return &Reader{}
	}
	return &Reader{
		err: f.writer.Flush(), left: f.Records,
		from: bufio.NewReaderSize(io.NewSectionReader(f.file, 0, math.MaxInt64), bufferSize),
	}
}

// Next gives a record that is valid until the next call, or io.EOF.
func (r *Reader) Next() (key, value []byte, err error) {
	if r.left == 0 {
		return nil, nil, io.EOF
	}
	r.left--
	keySize, keyErr := binary.ReadUvarint(r.from)
	valueSize, valueErr := binary.ReadUvarint(r.from)
	r.record = slices.Grow(r.record[:0], int(keySize+valueSize))[:keySize+valueSize]
	if _, err = io.ReadFull(r.from, r.record); err != nil || r.err != nil || keyErr != nil || valueErr != nil {
		return nil, nil, fault(errors.Join(r.err, keyErr, valueErr, err))
	}
	return r.record[:keySize], r.record[keySize:], nil
}

// Close frees the disk space, and leaves the file empty.
func (f *File) Close() (err error) {
	if f.file != nil {
		err = f.file.Close()
	}
	*f = File{}
	return err
}

// fault describes an error of the temporary file. It does not wrap that error, since a file that is cut short must not
// pass for one that has ended.
func fault(err error) error {
	return fmt.Errorf("cannot keep records in the temporary folder, which TMPDIR names: %s", err.Error())
}
