// Package disk keeps files in a local folder.
package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/files"
)

// Folder is a files.Location on the local disk.
type Folder struct{ dir string }

// New returns the location at which relative names start from dir.
func New(dir string) Folder { return Folder{dir: dir} }

func (f Folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

// Find fails unless the folder is there.
func (f Folder) Find(context.Context) error {
	stat, err := os.Stat(f.dir)
	if err == nil && !stat.IsDir() {
		return fmt.Errorf("%s is a file, not a folder", f.dir)
	}
	return err
}

// Stat describes a file by its size and modification time.
func (f Folder) Stat(_ context.Context, name string) (files.Info, error) {
	stat, err := os.Stat(f.path(name))
	if err != nil {
		return files.Info{}, named(name, err)
	}
	if stat.IsDir() {
		return files.Info{}, fmt.Errorf("%s is a folder, not a file", name)
	}
	if !stat.Mode().IsRegular() {
		return files.Info{}, fmt.Errorf("%s is not a regular file", name)
	}
	return describe(stat), nil
}

// Open streams a file.
func (f Folder) Open(ctx context.Context, name string) (io.ReadCloser, files.Info, error) {
	info, err := f.Stat(ctx, name)
	if err != nil {
		return nil, files.Info{}, err
	}
	stream, err := f.Reopen(ctx, name, info.Stamp, 0)
	return stream, info, err
}

// Reopen streams a file from offset, unless it has changed.
func (f Folder) Reopen(_ context.Context, name, stamp string, offset int64) (io.ReadCloser, error) {
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, named(name, err)
	}
	opened := &version{file: file, name: name, stamp: stamp}
	if err = opened.check(); err == nil {
		_, err = file.Seek(offset, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return opened, nil
}

// ReadRange implements files.Ranger.
func (f Folder) ReadRange(ctx context.Context, name, stamp string, offset int64, into []byte) error {
	stream, err := f.Reopen(ctx, name, stamp, offset)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.ReadFull(stream, into)
	return err
}

// Glob lists matching files. As in a shell, a wildcard does not match a hidden file.
func (f Folder) Glob(_ context.Context, pattern string) ([]string, error) {
	full := pattern
	if !filepath.IsAbs(pattern) {
		full = filepath.Join(files.Escape(f.dir), pattern)
	}
	matches, err := filepath.Glob(full)
	if err != nil {
		return nil, named(pattern, err)
	}
	hidden := func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }
	var names []string
	for _, name := range matches {
		if hidden(name) && !hidden(pattern) {
			continue
		}
		if stat, err := os.Stat(name); err == nil && stat.IsDir() {
			continue
		}
		if !filepath.IsAbs(pattern) {
			if name, err = filepath.Rel(f.dir, name); err != nil {
				return nil, err
			}
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names, nil
}

// version streams one version of a file. It ends with an error in place of EOF if the file was written to meanwhile.
type version struct {
	file        *os.File
	name, stamp string
}

func (v *version) Read(p []byte) (int, error) {
	n, err := v.file.Read(p)
	if errors.Is(err, io.EOF) {
		if changed := v.check(); changed != nil {
			return n, changed
		}
	}
	return n, err
}

func (v *version) Close() error { return v.file.Close() }

func (v *version) check() error {
	stat, err := v.file.Stat()
	if err != nil {
		return named(v.name, err)
	}
	if describe(stat).Stamp != v.stamp {
		return fmt.Errorf("%s: %w", v.name, files.ErrChanged)
	}
	return nil
}

func describe(stat fs.FileInfo) files.Info {
	return files.Info{
		Size: stat.Size(), Modified: stat.ModTime(),
		Stamp: fmt.Sprintf("%d-%d", stat.Size(), stat.ModTime().UnixNano()),
	}
}

// named words an error with the name that the user wrote.
func named(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
