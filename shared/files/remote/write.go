package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/weir-etl/weir/shared/files"
)

// Put implements files.Location. It cannot read content twice, so after a broken connection the caller repeats it.
func (l *Location) Put(ctx context.Context, name string, content io.Reader) error {
	if err := l.withRetry(ctx, name, makeParents); err != nil {
		return err
	}
	draft := files.Draft(name)
	source := &counted{Reader: content}
	err := l.withSession(ctx, name, func(s Session, full string) error {
		full = path.Join(path.Dir(full), path.Base(draft))
		if err := s.Write(full, source); err != nil {
			return err
		}
		info, err := stat(s, full)
		if err == nil && info.Size != source.size {
			err = fmt.Errorf("%w: %d bytes were sent, and the server has %d", files.ErrBroken, source.size, info.Size)
		}
		return err
	})
	if source.err != nil {
		err = source.err
	}
	if err == nil && draft != name {
		err = l.Rename(ctx, draft, name)
	}
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = l.Remove(cleanup, draft) // If this fails, files.Sweep removes the draft later.
	}
	return err
}

// counted counts the bytes that are read, and keeps the reader's error. An FTP or SFTP client might take that error
// for the end of the content, or for a fault of its own connection.
type counted struct {
	io.Reader
	size int64
	err  error
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.size += int64(n)
	if err != nil && err != io.EOF { // an error that wraps EOF is a failure
		c.err = err
	}
	return n, err
}

func makeParents(s Session, name string) error {
	folder := path.Dir(name)
	if _, err := s.Stat(folder); !errors.Is(err, fs.ErrNotExist) || folder == path.Dir(folder) {
		return err
	}
	if err := makeParents(s, folder); err != nil {
		return err
	}
	err := s.MakeFolder(folder)
	if err != nil && !files.Broken(err) {
		// Another step may have made it meanwhile.
		if _, missing := s.Stat(folder); missing != nil {
			return fmt.Errorf("cannot make the folder %s: %w", folder, err)
		}
		return nil
	}
	return err
}

// Rename implements files.Location.
func (l *Location) Rename(ctx context.Context, from, to string) error {
	target, err := l.path(to)
	if err != nil {
		return err
	}
	asked := false
	return l.withRetry(ctx, from, func(s Session, source string) error {
		if _, err := stat(s, source); errors.Is(err, fs.ErrNotExist) && asked {
			// The server did it, and its answer was lost.
			return nil
		} else if err != nil {
			return err
		}
		if err := makeParents(s, target); err != nil {
			return err
		}
		asked = true
		if err := replace(s, source, target); err != nil {
			return fmt.Errorf("cannot rename it to %s: %w", to, err)
		}
		return nil
	})
}

// replace renames source to target. If the server will not rename over a file, it first moves the old target aside,
// and moves it back if the rename still fails.
func replace(s Session, source, target string) error {
	err := s.Rename(source, target)
	if err == nil || files.Broken(err) {
		return err
	}
	if _, missing := stat(s, target); missing != nil {
		return err
	}
	aside := files.Temporary(target)
	if err := s.Rename(target, aside); err != nil {
		return err
	}
	if err := s.Rename(source, target); err != nil {
		return errors.Join(err, s.Rename(aside, target))
	}
	return s.Remove(aside)
}

// Remove implements files.Location.
func (l *Location) Remove(ctx context.Context, name string) error {
	return l.withRetry(ctx, name, func(s Session, path string) error {
		if _, err := stat(s, path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return s.Remove(path)
	})
}

// SetModified implements files.Location.
func (l *Location) SetModified(ctx context.Context, name string, modified time.Time) error {
	return l.withRetry(ctx, name, func(s Session, path string) error { return s.SetModified(path, modified) })
}
