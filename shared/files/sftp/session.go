package sftp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/remote"
)

// readAhead is the size of a download's buffer. A large one lets the client have many requests in flight.
const readAhead = 1 << 20

// session implements remote.Session.
type session struct {
	ssh    *ssh.Client
	client *sftp.Client
}

func start(conn *ssh.Client) (remote.Session, error) {
	client, err := sftp.NewClient(conn)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the server did not start SFTP: %w", classify(err))
	}
	go keepAlive(conn)
	return &session{ssh: conn, client: client}, nil
}

// keepAlive asks the server for a reply now and then, so that the connection does not time out while an upload waits
// for a slow query.
func keepAlive(conn *ssh.Client) {
	closed := make(chan error, 1)
	go func() { closed <- conn.Wait() }()
	for {
		select {
		case <-closed:
			return
		case <-time.After(remote.IdleTimeout / 4):
			_, _, _ = conn.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
		}
	}
}

// classify counts whatever is not the server's own answer as a broken connection.
func classify(err error) error {
	_, answered := errors.AsType[*sftp.StatusError](err)
	switch {
	case err == nil || answered:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fs.ErrNotExist
	case errors.Is(err, fs.ErrPermission):
		return fs.ErrPermission
	}
	return fmt.Errorf("%w: %s", files.ErrBroken, err.Error())
}

func (s *session) Stat(name string) (remote.Entry, error) {
	info, err := s.client.Stat(name)
	if err != nil {
		return remote.Entry{}, classify(err)
	}
	return remote.Entry{Folder: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}, nil
}

func (s *session) List(folder string) ([]remote.Entry, error) {
	infos, err := s.client.ReadDir(folder)
	entries := make([]remote.Entry, len(infos))
	for i, info := range infos {
		entries[i] = remote.Entry{Name: info.Name(), Folder: info.IsDir()}
		if info.Mode()&fs.ModeSymlink != 0 {
			linked, _ := s.Stat(path.Join(folder, info.Name())) // a dead link is reported when it is read
			entries[i].Folder = linked.Folder
		}
	}
	return entries, classify(err)
}

func (s *session) Read(name string, offset int64) (io.ReadCloser, error) {
	file, err := s.client.Open(name)
	if err == nil {
		_, err = file.Seek(offset, io.SeekStart)
	}
	return download{bufio.NewReaderSize(file, readAhead), file}, classify(err)
}

type download struct {
	buffered *bufio.Reader
	file     *sftp.File
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.buffered.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, classify(err)
}

func (d download) Close() error { return classify(d.file.Close()) }

func (s *session) Write(name string, content io.Reader) error {
	file, err := s.client.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return classify(err)
	}
	_, err = file.ReadFromWithConcurrency(content, 0)
	if _, syncs := s.client.HasExtension("fsync@openssh.com"); syncs && err == nil {
		err = file.Sync()
	}
	closed := file.Close()
	if err == nil {
		err = closed
	}
	return classify(err)
}

func (s *session) Rename(from, to string) error {
	if _, replaces := s.client.HasExtension("posix-rename@openssh.com"); replaces {
		return classify(s.client.PosixRename(from, to))
	}
	return classify(s.client.Rename(from, to))
}

func (s *session) Remove(name string) error     { return classify(s.client.Remove(name)) }
func (s *session) MakeFolder(name string) error { return classify(s.client.Mkdir(name)) }
func (s *session) Close() error                 { return s.ssh.Close() }

func (s *session) SetModified(name string, modified time.Time) error {
	return classify(s.client.Chtimes(name, modified, modified))
}
