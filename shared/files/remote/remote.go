// Package remote makes a files.Location of a file server. It holds what SFTP and FTP share: sessions, patterns, hidden
// drafts, and carrying on after a broken connection.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/files"
)

// Session is one login, which does one thing at a time. Its paths are the server's. An error matches fs.ErrNotExist
// for a missing file, and satisfies files.Broken if the session is lost.
type Session interface {
	Stat(path string) (Entry, error)
	// List need not give sizes or times.
	List(folder string) ([]Entry, error)
	Read(path string, offset int64) (io.ReadCloser, error)
	Write(path string, content io.Reader) error
	// Rename may refuse to replace a file.
	Rename(from, to string) error
	Remove(path string) error
	MakeFolder(path string) error
	SetModified(path string, modified time.Time) error
	// Close may be called at any time, and ends what is under way.
	Close() error
}

// Entry is a file or a folder.
type Entry struct {
	Name     string
	Folder   bool
	Size     int64
	Modified time.Time
}

// Location implements files.Location. Close it after use.
type Location struct {
	root string
	dial func(context.Context) (Session, error)

	mutex sync.Mutex
	idle  []Session
}

// New returns the location at a URL's path. An empty path, or one that starts with /~, is in the login's own folder.
// It connects at first use.
func New(urlPath string, dial func(context.Context) (Session, error)) *Location {
	if urlPath == "/~" || strings.HasPrefix(urlPath, "/~/") {
		urlPath = "." + urlPath[2:]
	}
	return &Location{root: path.Clean(urlPath), dial: dial}
}

// Close ends the location's sessions.
func (l *Location) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, session := range l.idle {
		session.Close()
	}
	l.idle = nil
	return nil
}

// take gives sole use of a session until release is called with the outcome.
func (l *Location) take(ctx context.Context) (session Session, release func(error), err error) {
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	l.mutex.Lock()
	if last := len(l.idle) - 1; last >= 0 {
		session, l.idle = l.idle[last], l.idle[:last]
	}
	l.mutex.Unlock()
	if session == nil {
		if session, err = l.dial(ctx); err != nil {
			return nil, nil, err
		}
	}
	stop := context.AfterFunc(ctx, func() { session.Close() })
	return session, func(err error) {
		if !stop() || files.Broken(err) {
			session.Close()
			return
		}
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.idle = append(l.idle, session)
	}, nil
}

// withSession calls work once, with a session and the server's path for name.
func (l *Location) withSession(ctx context.Context, name string, work func(s Session, path string) error) error {
	full, err := l.path(name)
	if err != nil {
		return err
	}
	session, release, err := l.take(ctx)
	if err != nil {
		return err
	}
	err = work(session, full)
	release(err)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// withRetry is withSession for work that is safe to repeat after a broken connection.
func (l *Location) withRetry(ctx context.Context, name string, work func(s Session, path string) error) error {
	return files.Retry(ctx, func() error { return l.withSession(ctx, name, work) })
}

func (l *Location) path(name string) (string, error) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", fmt.Errorf("%s leads out of its connection", name)
	}
	return path.Join(l.root, name), nil
}

// Stat implements files.Location. Servers keep times to the second, so a stamp misses a change of the same size within
// one.
func (l *Location) Stat(ctx context.Context, name string) (info files.Info, err error) {
	err = l.withRetry(ctx, name, func(s Session, path string) (err error) {
		info, err = stat(s, path)
		return err
	})
	return info, err
}

func stat(s Session, path string) (files.Info, error) {
	entry, err := s.Stat(path)
	if err == nil && entry.Folder {
		err = errors.New("it is a folder, not a file")
	}
	return files.Info{
		Size: entry.Size, Modified: entry.Modified, Stamp: fmt.Sprintf("%d-%d", entry.Size, entry.Modified.Unix()),
	}, err
}

// Glob implements files.Location.
func (l *Location) Glob(ctx context.Context, pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if _, err := l.path(pattern); err != nil {
		return nil, err
	}
	names := []string{""}
	parts := strings.Split(path.Clean("/" + pattern)[1:], "/")
	for i, part := range parts {
		last := i == len(parts)-1
		var found []string
		for _, folder := range names {
			if !last && !strings.ContainsAny(part, `*?[\`) {
				found = append(found, path.Join(folder, part))
				continue
			}
			entries, err := l.list(ctx, folder)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if entry.Folder != last && files.Matches(part, entry.Name) {
					found = append(found, path.Join(folder, entry.Name))
				}
			}
		}
		names = found
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// list gives only the entries that lie in the folder itself, whatever the server says.
func (l *Location) list(ctx context.Context, folder string) (entries []Entry, err error) {
	err = l.withRetry(ctx, path.Clean(folder), func(s Session, path string) (err error) {
		entries, err = s.List(path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		return entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.ContainsAny(entry.Name, "/\\\x00")
	}), err
}

// Find fails unless the location's folder is there.
func (l *Location) Find(ctx context.Context) error {
	return l.withRetry(ctx, ".", func(s Session, path string) error {
		_, err := s.List(path)
		return err
	})
}
