package snapshots

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/warehouse"
)

// snapshot is a transaction that stays open on a source.
type snapshot struct {
	taken time.Time
	// exported is the database as it was, where the engine lets several connections read that. Otherwise they take
	// turns on reader: whoever has put a value in turn has it.
	exported warehouse.Database
	reader   warehouse.Reader
	turn     chan struct{}
	// broken is set once reader may be of no more use.
	broken atomic.Bool
	// close ends the transaction, and may be called again.
	close func()
}

// take begins the transaction. It outlasts ctx, which governs only the wait for it.
func take(ctx context.Context, db warehouse.Database) (*snapshot, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ready, closing, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	s := &snapshot{turn: make(chan struct{}, 1)}
	hold := func() error {
		s.taken = time.Now()
		close(ready)
		<-closing
		return nil
	}
	s.close = sync.OnceFunc(func() {
		close(closing)
		<-ended // it has only read
	})
	go func() {
		defer cancel()
		if exporter, ok := db.(warehouse.SnapshotExporter); ok {
			ended <- exporter.ExportSnapshot(lasting, func(exported warehouse.Database) error {
				s.exported = exported
				return hold()
			})
			return
		}
		read := db.Read
		if long, ok := db.(warehouse.LongReader); ok {
			read = long.ReadLong
		}
		ended <- read(lasting, func(reader warehouse.Reader) error {
			s.reader = reader
			return hold()
		})
	}()
	select {
	case <-ready:
		return s, nil
	case err := <-ended:
		return nil, err
	case <-ctx.Done():
		cancel()
		s.close()
		return nil, context.Cause(ctx)
	}
}

// borrow gives a database whose Extract reads the snapshot, until giveBack is called.
func (s *snapshot) borrow(
	ctx context.Context, db warehouse.Database,
) (frozen warehouse.Database, giveBack func(), err error) {
	if s.exported != nil {
		return s.exported, func() {}, nil
	}
	select {
	case s.turn <- struct{}{}:
		return onReader{db, s}, sync.OnceFunc(func() { <-s.turn }), nil
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}

// onReader is a database that extracts through a snapshot's one connection.
type onReader struct {
	warehouse.Database
	snapshot *snapshot
}

// Extract implements warehouse.Extractor.
func (r onReader) Extract(ctx context.Context, query string, work func(warehouse.Batches) error) error {
	err := warehouse.Stream(ctx, r.snapshot.reader, query, work)
	if err != nil {
		r.snapshot.broken.Store(true)
	}
	return err
}
