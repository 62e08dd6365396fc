package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"path"
	"slices"
	"time"

	"github.com/jlaffaye/ftp"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/remote"
)

// session implements remote.Session.
type session struct {
	conn *ftp.ServerConn
	// home is the login's folder. Every path is sent in full, since looking at a folder enters it.
	home string
	// When life ends, every connection of the session is closed.
	life context.Context
	end  context.CancelFunc
}

func (s *session) connect(address string, data bool) (net.Conn, error) {
	conn, err := remote.Dial(s.life, address)
	if err != nil {
		return nil, err
	}
	return sessionConn{conn, data, context.AfterFunc(s.life, func() { conn.Close() })}, nil
}

type sessionConn struct {
	remote.Conn
	data    bool
	unwatch func() bool
}

// Close first waits for the server to hang up. Closing with bytes unread, such as TLS's session tickets, would reset
// the connection, and the server would lose the end of an upload.
func (c sessionConn) Close() error {
	if c.data && c.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.Conn) // the server's reply tells how the transfer went
	}
	c.unwatch()
	return c.Conn.Close()
}

func (s *session) full(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(s.home, name)
}

// classify counts a lost connection, and the replies that FTP calls transient, as broken.
func classify(err error) error {
	reply, answered := errors.AsType[*textproto.Error](err)
	if answered && reply.Code/100 == 4 || !answered && (errors.Is(err, io.EOF) || files.Broken(err)) {
		return fmt.Errorf("%w: %s", files.ErrBroken, err.Error())
	}
	return err
}

// unavailable tells whether an error is FTP's one reply for a file that is missing, forbidden or a folder.
func unavailable(err error) bool {
	reply, answered := errors.AsType[*textproto.Error](err)
	return answered && reply.Code == ftp.StatusFileUnavailable
}

func (s *session) Stat(name string) (entry remote.Entry, err error) {
	name = s.full(name)
	entry.Size, err = s.conn.FileSize(name)
	if unavailable(err) {
		if err = s.conn.ChangeDir(name); unavailable(err) {
			err = fs.ErrNotExist
		}
		return remote.Entry{Folder: true}, classify(err)
	}
	if err == nil && s.conn.IsGetTimeSupported() {
		// Some servers give a folder a size, but no time.
		if entry.Modified, err = s.conn.GetTime(name); unavailable(err) {
			err = nil
		}
	}
	return entry, classify(err)
}

func (s *session) List(folder string) ([]remote.Entry, error) {
	// Servers read the argument of LIST as options or a pattern, so it gets none.
	if err := s.conn.ChangeDir(s.full(folder)); unavailable(err) {
		return nil, s.explainRefusal(s.full(folder), err)
	} else if err != nil {
		return nil, classify(err)
	}
	listed, err := s.conn.List("")
	entries := make([]remote.Entry, len(listed))
	for i, entry := range listed {
		entries[i] = remote.Entry{Name: entry.Name, Folder: entry.Type == ftp.EntryTypeFolder}
	}
	return entries, classify(err)
}

// explainRefusal tells a forbidden folder, which its parent lists, from a missing one.
func (s *session) explainRefusal(folder string, refusal error) error {
	if parent := path.Dir(folder); parent != folder {
		entries, err := s.List(parent)
		if files.Broken(err) {
			return err
		}
		if !slices.Contains(entries, remote.Entry{Name: path.Base(folder), Folder: true}) {
			return fs.ErrNotExist
		}
	}
	return refusal
}

func (s *session) Read(name string, offset int64) (io.ReadCloser, error) {
	response, err := s.conn.RetrFrom(s.full(name), uint64(offset))
	return download{response}, classify(err)
}

type download struct{ *ftp.Response }

func (d download) Close() error { return classify(d.Response.Close()) }

func (s *session) Write(name string, content io.Reader) error {
	return classify(s.conn.Stor(s.full(name), content))
}

func (s *session) Rename(from, to string) error {
	return classify(s.conn.Rename(s.full(from), s.full(to)))
}

func (s *session) Remove(name string) error     { return classify(s.conn.Delete(s.full(name))) }
func (s *session) MakeFolder(name string) error { return classify(s.conn.MakeDir(s.full(name))) }

func (s *session) SetModified(name string, modified time.Time) error {
	if !s.conn.IsSetTimeSupported() {
		return errors.ErrUnsupported
	}
	return classify(s.conn.SetTime(s.full(name), modified))
}

func (s *session) Close() error {
	s.end()
	return nil
}
