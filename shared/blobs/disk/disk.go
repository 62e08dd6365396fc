// Package disk keeps blobs as files in a folder.
package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-etl/weir/shared/blobs"
)

// Store is a blobs.Store in the folder that it names.
type Store string

func (s Store) path(name string) (string, error) {
	local, err := filepath.Localize(name)
	return filepath.Join(string(s), local), err
}

func (s Store) create(name string, flag int) (*os.File, error) {
	path, err := s.path(name)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o666)
}

// Put implements blobs.Store.
func (s Store) Put(_ context.Context, name string, value []byte) error {
	path, err := s.path(name)
	if err != nil {
		return err
	}
	// A draft that is an hour old is that of a process which was killed.
	s.sweep(drafts, time.Hour)
	s.sweep(blobs.Downloads, 24*time.Hour)
	file, err := s.create(drafts+"/"+rand.Text(), os.O_EXCL)
	if err != nil {
		return err
	}
	draft := file.Name()
	defer os.Remove(draft)
	_, err = file.Write(value)
	if err := errors.Join(err, file.Sync(), file.Close(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// drafts is the folder of the files that Put has yet to finish.
const drafts = "drafts"

// sweep removes a folder's files that are past an age. What it cannot remove harms nothing.
func (s Store) sweep(name string, age time.Duration) {
	folder := filepath.Join(string(s), name)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// Append implements blobs.Store.
func (s Store) Append(_ context.Context, name string) (io.WriteCloser, error) {
	return s.create(name, os.O_APPEND)
}

// Open implements blobs.Store.
func (s Store) Open(_ context.Context, name string, offset int64) (io.ReadCloser, error) {
	path, err := s.path(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Delete implements blobs.Store.
func (s Store) Delete(_ context.Context, name string) error {
	path, err := s.path(name)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
