// Package sqlite is the warehouse.Database for a SQLite file.
//
// Opening a file costs little, so each piece of work gets a connection of its own and leaves nothing on it.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	maxReaders = 8
	// maxMemory caps one connection. It is taken only as a query needs it.
	maxMemory = 2 << 30
	// quietWait is how long a transaction waits for the file before it says so.
	quietWait = time.Second
)

type database struct {
	path string
	// Writers in this process queue here; those in other processes wait on the file's lock.
	readers, writers chan struct{}
}

// Open returns the database at sqlite:PATH. The file is created on first use.
func Open(_ context.Context, url, dir string) (warehouse.Database, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(url, "sqlite:"), "//")
	if path == "" || path == ":memory:" || strings.Contains(path, "?") {
		return nil, errors.New("a SQLite connection is the path of a file, with no options, as in sqlite:warehouse.db")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return &database{path: path, readers: make(chan struct{}, maxReaders), writers: make(chan struct{}, 1)}, nil
}

// Path is that of the file, which need not exist yet.
func (db *database) Path() string { return db.path }

// OrBlank implements warehouse.OnDemand. With no path, SQLite makes a private file that it removes by itself.
func (db *database) OrBlank() warehouse.Database {
	if _, err := os.Stat(db.path); !errors.Is(err, fs.ErrNotExist) {
		return db
	}
	return &database{readers: db.readers, writers: db.writers}
}

func (db *database) Dialect() warehouse.Dialect { return dialect }

func (db *database) Close() error { return nil }

func (db *database) Read(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.connect(ctx, db.readers, func(s *session) error {
		if err := s.script(ctx, "pragma query_only = on; begin; select count(*) from sqlite_schema"); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(db.path), err)
		}
		s.readOnly, s.inTransaction = true, true
		return work(s)
	})
}

// ReadLong implements warehouse.LongReader.
func (db *database) ReadLong(ctx context.Context, work func(warehouse.Reader) error) error {
	apart := *db
	apart.readers = make(chan struct{}, 1)
	return apart.Read(ctx, work)
}

func (db *database) Transact(ctx context.Context, log io.Writer, work func(warehouse.Tx) error) error {
	waiting := time.AfterFunc(quietWait, func() {
		if log != nil {
			fmt.Fprintf(log, "Waiting for %s, which another step or program is writing to.\n", filepath.Base(db.path))
		}
	})
	defer waiting.Stop()
	return db.write(ctx, func(s *session) error {
		if err := s.script(ctx, "begin immediate"); err != nil {
			return err
		}
		waiting.Stop()
		s.inTransaction = true
		if err := work(s); err != nil {
			return err
		}
		s.inTransaction = false
		return s.script(ctx, "commit")
	})
}

func (db *database) Session(ctx context.Context, _ io.Writer, work func(warehouse.Writer) error) error {
	return db.write(ctx, func(s *session) error {
		if err := work(s); err != nil {
			return err
		}
		if !s.conn.GetAutocommit() {
			return warehouse.ErrTransactionOpen
		}
		return nil
	})
}

// write puts the file in WAL mode, in which a writer does not block readers. A new file gets large pages, which take
// fewer system calls to fill.
func (db *database) write(ctx context.Context, work func(*session) error) error {
	if err := os.MkdirAll(filepath.Dir(db.path), 0o755); err != nil {
		return err
	}
	return db.connect(ctx, db.writers, func(s *session) error {
		for try := 0; ; try++ {
			// Changing the mode can report a lock without waiting for it.
			err := s.script(ctx, "pragma page_size = 16384; pragma journal_mode = wal; pragma synchronous = full")
			if err == nil {
				return work(s)
			}
			if !errors.Is(err, sqlite3.BUSY) || !wait(ctx, try) {
				return fmt.Errorf("%s: %w", filepath.Base(db.path), explain(ctx, err))
			}
		}
	})
}

// connect closes the connection after work, which rolls back a transaction that is still open.
func (db *database) connect(ctx context.Context, slots chan struct{}, work func(*session) error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, maxMemory), db.path)
	if err != nil {
		return fmt.Errorf("%s: %w", db.path, explain(ctx, err))
	}
	s := &session{conn: conn}
	defer s.close()
	err = errors.Join(conn.BusyHandler(wait), conn.SetAuthorizer(s.authorize),
		conn.CreateFunction("weir_hash", -1, sqlite3.DETERMINISTIC|sqlite3.DIRECTONLY, hashRow))
	if err != nil {
		return err
	}
	return work(s)
}

// wait pauses before another try at a lock, for as long as ctx lasts.
func wait(ctx context.Context, tries int) bool {
	select {
	case <-time.After(time.Duration(min(tries+1, 20)) * time.Millisecond):
		return true
	case <-ctx.Done():
		return false
	}
}
