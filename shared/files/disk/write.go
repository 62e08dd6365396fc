package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/weir-etl/weir/shared/files"
)

// Put writes a hidden file beside name, and renames it once it is on the disk.
func (f Folder) Put(ctx context.Context, name string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(f.path(name)), 0o777); err != nil {
		return named(filepath.Dir(name), err)
	}
	draft := f.path(files.Draft(name))
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return named(name, err)
	}
	// Closing the file ends a copy that is no longer wanted.
	defer context.AfterFunc(ctx, func() { file.Close() })()
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		err = f.move(draft, name)
	}
	if err != nil {
		os.Remove(draft)
	}
	return err
}

// Rename moves a file. Between two disks it copies.
func (f Folder) Rename(ctx context.Context, from, to string) error {
	if _, err := f.Stat(ctx, from); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path(to)), 0o777); err != nil {
		return named(filepath.Dir(to), err)
	}
	if err := f.move(f.path(from), to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	content, info, err := f.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := f.Put(ctx, to, content); err != nil {
		return err
	}
	_ = f.SetModified(ctx, to, info.Modified) // not every file system can
	return f.Remove(ctx, from)
}

// move renames a file and syncs its new folder, since a transfer may delete the file's source next.
func (f Folder) move(path, name string) error {
	if stat, err := os.Stat(f.path(name)); err == nil && stat.IsDir() {
		return fmt.Errorf("%s is a folder, not a file", name)
	}
	if err := os.Rename(path, f.path(name)); err != nil {
		return named(name, errors.Unwrap(err))
	}
	if folder, err := os.Open(filepath.Dir(f.path(name))); err == nil {
		_ = folder.Sync() // not every file system can
		folder.Close()
	}
	return nil
}

// Remove deletes a file.
func (f Folder) Remove(ctx context.Context, name string) error {
	if found, err := files.Exists(ctx, f, name); !found {
		return err
	}
	if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return named(name, err)
	}
	return nil
}

// SetModified sets a file's time of change.
func (f Folder) SetModified(_ context.Context, name string, modified time.Time) error {
	if err := os.Chtimes(f.path(name), time.Time{}, modified); err != nil {
		return named(name, err)
	}
	return nil
}
