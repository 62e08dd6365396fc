package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/weir-etl/weir/shared/files"
)

// Open implements files.Location.
func (l *Location) Open(ctx context.Context, name string) (io.ReadCloser, files.Info, error) {
	info, err := l.Stat(ctx, name)
	if err != nil {
		return nil, info, err
	}
	return &stream{ctx: ctx, location: l, name: name, stamp: info.Stamp, size: info.Size}, info, nil
}

// Reopen implements files.Location.
func (l *Location) Reopen(ctx context.Context, name, stamp string, offset int64) (io.ReadCloser, error) {
	s := &stream{ctx: ctx, location: l, name: name, stamp: stamp, at: offset}
	if err := l.withRetry(ctx, name, s.check); err != nil {
		return nil, err
	}
	return s, nil
}

// stream reads one version of a file. When its connection breaks, it goes on from the same byte on a new one.
type stream struct {
	ctx         context.Context
	location    *Location
	name, stamp string
	at, size    int64

	// body and release are set while a download is under way.
	body    io.ReadCloser
	release func(error)
	err     error
}

func (s *stream) check(session Session, path string) error {
	info, err := stat(session, path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Stamp != s.stamp {
		return files.ErrChanged
	}
	if err == nil {
		s.size = info.Size
	}
	return err
}

func (s *stream) Read(p []byte) (n int, err error) {
	if s.err != nil || len(p) == 0 {
		return 0, s.err
	}
	if s.at >= s.size {
		s.finish()
		return 0, s.err
	}
	err = files.Retry(s.ctx, func() (err error) {
		n, err = s.read(p[:min(int64(len(p)), s.size-s.at)])
		return err
	})
	if err != nil {
		s.err = fmt.Errorf("%s: %w", s.name, err)
	}
	return n, s.err
}

func (s *stream) read(p []byte) (int, error) {
	if s.body == nil {
		if err := s.start(); err != nil {
			return 0, err
		}
	}
	n, err := s.body.Read(p)
	s.at += int64(n)
	if err == nil || n > 0 && s.at == s.size {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = files.ErrBroken
	}
	s.abandon()
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (s *stream) start() error {
	session, release, err := s.location.take(s.ctx)
	if err != nil {
		return err
	}
	path, _ := s.location.path(s.name) // it has been checked
	if err = s.check(session, path); err == nil {
		s.body, err = session.Read(path, s.at)
	}
	s.release = release
	if err != nil {
		s.body = nil
		release(err)
	}
	return err
}

// finish gives EOF only if the file is still the version that was read.
func (s *stream) finish() {
	if s.body != nil {
		_, err := io.CopyN(io.Discard, s.body, 1)
		if errors.Is(err, io.EOF) {
			s.release(s.body.Close())
			s.body = nil
		}
		s.abandon()
	}
	s.err = s.location.withRetry(s.ctx, s.name, s.check)
	if s.err == nil {
		s.err = io.EOF
	}
}

// abandon ends a download early. It closes the session too, since servers differ in what they say after a download is
// cut short.
func (s *stream) abandon() {
	if s.body != nil {
		s.release(files.ErrBroken)
		s.body.Close()
		s.body = nil
	}
}

func (s *stream) Close() error {
	s.abandon()
	s.err = fs.ErrClosed
	return nil
}
