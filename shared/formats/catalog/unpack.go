package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"

	"github.com/weir-etl/weir/shared/formats"
)

func gunzipped(open opener) opener {
	return skipping(func() (io.Reader, error) {
		packed, err := open(0)
		if err != nil {
			return nil, err
		}
		return gunzip(packed)
	})
}

// skipping reaches an offset in a stream that can only be read from its start.
func skipping(open func() (io.Reader, error)) opener {
	return func(offset int64) (io.Reader, error) {
		stream, err := open()
		if err == nil {
			_, err = io.CopyN(io.Discard, stream, offset)
		}
		return stream, err
	}
}

func gunzip(packed io.Reader) (io.Reader, error) {
	counted := &counter{Reader: packed}
	stream, err := gzip.NewReader(counted)
	return &unpacker{counter: counter{Reader: stream}, packed: counted}, damaged(err)
}

type counter struct {
	io.Reader
	count uint64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += uint64(n)
	return n, err
}

// unpacker explains a decompressor's errors and, if packed is set, limits its growth.
type unpacker struct {
	counter
	packed *counter
	// err is returned by every later Read too, since a bufio.Reader reports an error only once.
	err error
}

func (u *unpacker) Read(p []byte) (n int, err error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err = u.counter.Read(p)
	u.err = damaged(err)
	if err == nil && u.packed != nil {
		u.err = formats.CheckExpansion(u.packed.count, u.count)
	}
	return n, u.err
}

func damaged(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	kinds := []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, gzip.ErrHeader, zip.ErrChecksum, zip.ErrFormat}
	if corrupt || slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
		return fmt.Errorf("the compressed file is cut short or damaged: %w", err)
	}
	return err
}

// enterArchive makes one member of a zip archive the content, unless the archive is a workbook. No member is ever
// written under its own name.
func (o *Opened) enterArchive(pattern string) (workbook bool, err error) {
	whole, err := o.file.Whole()
	if err != nil {
		return false, err
	}
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return false, damaged(err)
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "[Content_Types].xml" }) {
		return true, nil
	}
	member, err := chooseMember(archive, pattern)
	if err != nil {
		return false, err
	}
	o.name = member.Name
	o.file.Open = skipping(func() (io.Reader, error) { return o.unzip(member) })
	o.file.Beside = func(extension string) (*io.SectionReader, error) {
		name := strings.TrimSuffix(member.Name, path.Ext(member.Name)) + extension
		at := slices.IndexFunc(archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, name) })
		if at < 0 {
			return nil, fs.ErrNotExist
		}
		stream, err := o.unzip(archive.File[at])
		if err != nil {
			return nil, err
		}
		return o.spool(stream)
	}
	return false, nil
}

func (o *Opened) unzip(member *zip.File) (io.Reader, error) {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return nil, errors.New("the archive has a password; save it without one")
	}
	// The zip package fails a member that outgrows the size that it declares.
	if err := formats.CheckExpansion(uint64(o.file.Size), member.UncompressedSize64); err != nil {
		return nil, err
	}
	stream, err := member.Open()
	return &unpacker{counter: counter{Reader: stream}}, damaged(err)
}

// companions are the extensions of a DBF's memos and indexes.
var companions = []string{".dbt", ".fpt", ".cdx", ".mdx", ".ndx"}

func chooseMember(archive *zip.Reader, pattern string) (*zip.File, error) {
	var names []string
	var chosen []*zip.File
	for _, member := range archive.File {
		name := strings.ReplaceAll(member.Name, `\`, "/")
		if path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..") {
			return nil, fmt.Errorf("the archive holds %q, a name that leads out of its folder", member.Name)
		}
		if strings.HasSuffix(name, "/") || strings.HasPrefix(path.Base(name), ".") ||
			slices.Contains(companions, strings.ToLower(path.Ext(name))) {
			continue
		}
		names = append(names, name)
		whole, _ := path.Match(pattern, name)
		if base, _ := path.Match(pattern, path.Base(name)); pattern == "" || pattern == name || whole || base {
			chosen = append(chosen, member)
		}
	}
	if len(chosen) == 1 {
		return chosen[0], nil
	}
	if len(names) == 0 {
		return nil, errors.New("the archive holds no file")
	}
	const shown = 10
	return nil, fmt.Errorf("from.member must pick one file of the archive, not %d; it holds %q",
		len(chosen), names[:min(len(names), shown)])
}
