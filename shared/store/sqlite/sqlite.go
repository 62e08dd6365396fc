// Package sqlite keeps the engine's state in one SQLite file, which several processes may share.
package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"syscall"

	_ "github.com/ncruces/go-sqlite3/driver" // registers the driver

	"github.com/weir-etl/weir/shared/store"
)

// format is the layout of the file, kept as its user_version.
const format = 1

// Store is a store.Store.
type Store struct {
	db *sql.DB
	// These are prepared once, since that takes about as long as running them.
	get, revision, ascending, descending, put, remove *sql.Stmt
}

// Open opens the file at an absolute path, creating it if need be.
func Open(path string) (*Store, error) {
	// Each commit is synced, so that a power cut loses no decision and repeats no step.
	address := url.URL{
		Scheme: "file", Path: path,
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(full)&_pragma=cache_size(-16000)",
	}
	db, err := sql.Open("sqlite3", address.String())
	if err != nil {
		return nil, err
	}
	// Goroutines queue here, which is quicker and fairer than in SQLite's busy loop.
	db.SetMaxOpenConns(1)
	s := &Store{db: db}
	if err = prepare(db, path); err == nil {
		err = s.prepareStatements()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return s, nil
}

func (s *Store) prepareStatements() (err error) {
	const (
		one  = " from items where partition = ? and sort = ?"
		some = "select sort, revision, value from items where partition = ? and sort >= ? and sort < ?"
	)
	for statement, text := range map[**sql.Stmt]string{
		&s.get:      "select revision, value" + one,
		&s.revision: "select revision" + one,
		&s.remove:   "delete" + one,
		&s.put:      "insert or replace into items values (?, ?, ?, ?)",
		// The + 0 keeps SQLite from preparing the statement again for each value of the limit.
		&s.ascending:  some + " order by sort limit ? + 0",
		&s.descending: some + " order by sort desc limit ? + 0",
	} {
		if *statement, err = s.db.Prepare(text); err != nil {
			return err
		}
	}
	return nil
}

func prepare(db *sql.DB, path string) error {
	// SQLite does not wait when two processes switch a new file to WAL at once.
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	var found int
	if err := db.QueryRow("pragma user_version").Scan(&found); err != nil {
		return err
	}
	if found > format {
		return fmt.Errorf("a newer Weir wrote this state (format %d; this one reads up to %d): upgrade weir",
			found, format)
	}
	if found == 0 {
		_, err = db.Exec(fmt.Sprintf(`
			pragma journal_mode = wal;
			create table if not exists items (
				partition text not null, sort text not null, revision text not null, value blob not null,
				primary key (partition, sort)
			) without rowid;
			pragma user_version = %d`, format))
	}
	return err
}

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }

// Generation changes whenever another process commits.
func (s *Store) Generation(ctx context.Context) (generation int64, err error) {
	err = s.db.QueryRowContext(ctx, "pragma data_version").Scan(&generation)
	return generation, err
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Item, error) {
	item := store.Item{Key: key}
	if err := ctx.Err(); err != nil {
		return item, err
	}
	// Watching the context would take a goroutine, which costs more than the read.
	err := s.get.QueryRowContext(context.WithoutCancel(ctx), key.Partition, key.Sort).Scan(&item.Revision, &item.Value)
	if errors.Is(err, sql.ErrNoRows) {
		return item, nil
	}
	return item, err
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) ([]store.Item, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// No UTF-8 text holds the byte FF, so it sorts after every key with the prefix.
	from := query.Prefix
	below := query.Prefix + "\xff"
	listing := s.ascending
	if query.Descending {
		listing = s.descending
	}
	if query.After != "" && query.Descending {
		below = query.After
	} else if query.After != "" {
		from = query.After + "\x00"
	}
	limit := query.Limit
	if limit == 0 {
		limit = -1
	}
	rows, err := listing.QueryContext(context.WithoutCancel(ctx), query.Partition, from, below, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []store.Item
	for rows.Next() {
		item := store.Item{Key: store.Key{Partition: query.Partition}}
		if err := rows.Scan(&item.Key.Sort, &item.Revision, &item.Value); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, writes ...store.Write) error {
	if err := store.CheckLimits(writes); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	for _, write := range writes {
		if err := s.apply(tx, write); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (s *Store) apply(tx *sql.Tx, write store.Write) error {
	key := write.Key
	if write.If != store.Any {
		var found store.Revision
		err := tx.Stmt(s.revision).QueryRow(key.Partition, key.Sort).Scan(&found)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if found != write.If {
			return store.ErrConflict
		}
	}
	var err error
	if write.Value == nil {
		_, err = tx.Stmt(s.remove).Exec(key.Partition, key.Sort)
	} else {
		_, err = tx.Stmt(s.put).Exec(key.Partition, key.Sort, rand.Text(), write.Value)
	}
	return err
}
