// Package dbf reads the tables of dBase III and IV, FoxPro and Visual FoxPro.
package dbf

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// codePages maps the language byte of the header to an encoding.
var codePages = map[byte]string{
	0x01: "ibm437", 0x02: "ibm850", 0x03: "windows-1252", 0x04: "macintosh", 0x08: "ibm865",
	0x09: "ibm437", 0x0a: "ibm850", 0x0b: "ibm437", 0x0d: "ibm437", 0x0e: "ibm850",
	0x0f: "ibm437", 0x10: "ibm850", 0x11: "ibm437", 0x12: "ibm850", 0x13: "shift_jis",
	0x14: "ibm850", 0x15: "ibm437", 0x16: "ibm850", 0x17: "ibm865", 0x18: "ibm437",
	0x19: "ibm437", 0x1a: "ibm850", 0x1b: "ibm437", 0x1c: "ibm863", 0x1d: "ibm850",
	0x1f: "ibm852", 0x22: "ibm852", 0x23: "ibm852", 0x24: "ibm860", 0x25: "ibm850",
	0x26: "ibm866", 0x37: "ibm850", 0x40: "ibm852", 0x4d: "gbk", 0x4e: "euc-kr",
	0x4f: "big5", 0x50: "windows-874", 0x57: "windows-1252", 0x58: "windows-1252", 0x59: "windows-1252",
	0x64: "ibm852", 0x65: "ibm866", 0x66: "ibm865", 0x78: "big5", 0x79: "euc-kr",
	0x7a: "gbk", 0x7b: "shift_jis", 0x7c: "windows-874", 0x7d: "windows-1255", 0x7e: "windows-1256",
	0x96: "x-mac-cyrillic", 0xc8: "windows-1250", 0xc9: "windows-1251", 0xca: "windows-1254", 0xcb: "windows-1253",
	0xcc: "windows-1257",
}

// versions are the first bytes of the tables that can be read.
const versions = "\x03\x30\x31\x32\x43\x63\x83\x8b\xcb\xf5\xfb"

const (
	headerSize     = 32
	descriptorSize = 32
	deletedMark    = '*'
)

var errNotDBF = errors.New("the file is not a table of dBase III, dBase IV or FoxPro, or its header is damaged")

type reader struct {
	source  *bufio.Reader
	version byte
	columns []column
	// flags is the hidden column whose bits mark NULLs and short values.
	flags column
	// decoder is nil for UTF-8.
	decoder *encoding.Decoder
	memos   *memos

	count, read, deleted int64
	record, text, raw    []byte
}

// open reads the header. The encoding is the one given, else the one that the header names, else UTF-8.
func open(file formats.File, options formats.Options) (formats.Reader, error) {
	source, err := file.Open(0)
	if err != nil {
		return nil, err
	}
	r := &reader{source: bufio.NewReaderSize(source, 64<<10)}
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(r.source, header); err != nil {
		return nil, ended(err, errNotDBF)
	}
	r.version = header[0]
	r.count = int64(binary.LittleEndian.Uint32(header[4:]))
	size := int(binary.LittleEndian.Uint16(header[8:]))
	r.record = make([]byte, binary.LittleEndian.Uint16(header[10:]))
	if strings.IndexByte(versions, r.version) < 0 || size <= headerSize {
		return nil, errNotDBF
	}
	charset, err := rows.Encoding(cmp.Or(options.Encoding, codePages[header[29]]))
	if err != nil {
		return nil, err
	}
	if charset != unicode.UTF8 {
		r.decoder = charset.NewDecoder()
	}
	descriptors := make([]byte, size-headerSize)
	if _, err := io.ReadFull(r.source, descriptors); err != nil {
		return nil, ended(err, errors.New("the file is cut short, within its header"))
	}
	if err := r.describe(descriptors); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.columns, func(c column) bool { return r.inMemo(c) && isWanted(c.name, options.Needed()) }) {
		r.memos, err = openMemos(file, r.version)
	}
	return r, err
}

func isWanted(name string, names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(other string) bool {
		return formats.LooseKey(other) == formats.LooseKey(name)
	})
}

// ended replaces an error that only says that the file has ended with one that says what is missing.
func ended(err, instead error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // A wrapped one already says what broke.
		return instead
	}
	return err
}

func (r *reader) visual() bool { return r.version&0xf0 == 0x30 }

func (r *reader) describe(descriptors []byte) error {
	const endMark, nullable = 0x0d, 0x02
	offset, bits := 1, 0
	for ; len(descriptors) >= descriptorSize && descriptors[0] != endMark; descriptors = descriptors[descriptorSize:] {
		name, _, _ := bytes.Cut(descriptors[:11], []byte{0})
		name = r.decode(nil, bytes.TrimSpace(name))
		if reason := formats.Unreadable(name, r.decoder != nil); reason != "" {
			return errors.New("a column's name " + reason)
		}
		c := column{
			name: string(name), kind: descriptors[11], start: offset,
			end: offset + int(descriptors[16]), nullBit: -1, shortBit: -1,
		}
		// Clipper keeps the high byte of a long text's size where others keep the decimals.
		if long := c.end + int(descriptors[17])<<8; c.kind == 'C' && long <= len(r.record) {
			c.end = long
		}
		offset = c.end
		if c.kind == '0' {
			r.flags = c
			continue
		}
		if err := r.check(c); err != nil {
			return err
		}
		if c.kind == 'V' || c.kind == 'Q' {
			c.shortBit, bits = bits, bits+1
		}
		if r.visual() && descriptors[18]&nullable != 0 {
			c.nullBit, bits = bits, bits+1
		}
		r.columns = append(r.columns, c)
	}
	if offset != len(r.record) || len(r.columns) == 0 {
		return errNotDBF
	}
	return nil
}

func (r *reader) decode(to, text []byte) []byte {
	if r.decoder != nil && slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 }) {
		text, _ = r.decoder.Bytes(text) // Decoders mark bad bytes, and do not fail.
	}
	return append(to, text...)
}

func (r *reader) Head() formats.Head {
	var head formats.Head
	var fields []formats.Field
	for _, c := range r.columns {
		head.Header = append(head.Header, c.name)
		fields = append(fields, formats.Field{Text: []byte(c.name)})
	}
	head.Heading = string(formats.AppendCSV(nil, fields))
	return head
}

func (r *reader) Tail() (tail formats.Tail) {
	if r.deleted > 0 {
		tail.Notes = []string{
			fmt.Sprintf("marks %d of its %d records as deleted, which are not loaded", r.deleted, r.count),
		}
	}
	return tail
}

func (r *reader) Next(buffer []byte) (*formats.Block, error) {
	return formats.Gather(buffer, r.decoder != nil, r.next)
}

func (r *reader) next(record *formats.Record) error {
	for r.read < r.count {
		if _, err := io.ReadFull(r.source, r.record); err != nil {
			return ended(err,
				fmt.Errorf("the file is cut short: its header counts %d records, and it has %d", r.count, r.read))
		}
		r.read++
		switch r.record[0] {
		case deletedMark:
			r.deleted++
		case ' ', 0:
			return r.fill(record)
		default:
			return formats.Errorf(r.read, "the record is marked as neither live nor deleted, so the file is damaged")
		}
	}
	const endOfFile = 0x1a
	next, _ := r.source.Peek(1)
	more := len(next) > 0 && next[0] != endOfFile && next[0] != 0
	rest, err := io.Copy(io.Discard, r.source)
	if err == nil && more && rest >= int64(len(r.record)) {
		err = fmt.Errorf("the file is damaged: its header counts %d records, and it has %d",
			r.count, r.count+rest/int64(len(r.record)))
	}
	return cmp.Or(err, io.EOF)
}

func (r *reader) fill(record *formats.Record) error {
	record.Line, r.text = r.read, r.text[:0]
	for _, c := range r.columns {
		field, err := r.field(c)
		if err != nil {
			return formats.Errorf(r.read, "column %s: %v", c.name, err)
		}
		record.Fields = append(record.Fields, field)
		if len(r.text) > formats.MaxRecord {
			return formats.TooLong(r.read)
		}
	}
	r.raw = formats.AppendCSV(r.raw[:0], record.Fields)
	record.Raw = r.raw
	return nil
}
