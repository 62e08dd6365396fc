package snapshots

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
)

// counter is a database with one number, and seats for some loads that read it.
type counter struct {
	*testing.T
	db       warehouse.Database
	registry *Registry
}

func load(number int) jobs.StepID { return jobs.StepID{Name: strconv.Itoa(number)} }

func newCounter(t *testing.T, loads int) counter {
	db, err := engines.Open(t.Context(), "sqlite:source.db", t.TempDir())
	c := counter{t, db, NewRegistry()}
	c.check(err)
	t.Cleanup(func() {
		c.registry.Close()
		c.check(db.Close())
	})
	c.exec("create table counter (n int)", "insert into counter values (0)")
	var ids []jobs.StepID
	for i := range loads {
		ids = append(ids, load(i))
	}
	c.registry.Reserve(ids)
	return c
}

func (c counter) check(err error) {
	c.Helper()
	if err != nil {
		c.Error(err)
	}
}

func (c counter) exec(statements ...string) {
	c.check(c.db.Session(c.Context(), nil, func(w warehouse.Writer) error {
		return warehouse.ExecAll(c.Context(), w, statements...)
	}))
}

// expect has a load read the number, which then grows.
func (c counter) expect(number int, want int64, shared bool) {
	seat := c.registry.Join(load(number))
	defer seat.Leave()
	frozen, err := seat.Read(c.Context(), c.db)
	if err != nil {
		c.Error(err)
		return
	}
	c.check(warehouse.Extract(c.Context(), frozen, "select n from counter", func(batches warehouse.Batches) error {
		batch, err := batches.Next()
		if err == nil && (batch.Values[0].Int != want || seat.Shared != shared) {
			c.Errorf("load %d read %d, shared %t; want %d, %t", number, batch.Values[0].Int, seat.Shared, want, shared)
		}
		return err
	}))
	c.exec("update counter set n = n + 1")
}

func TestEachLoadReadsTheSnapshotOnce(t *testing.T) {
	c := newCounter(t, 21)
	var loads sync.WaitGroup
	for i := range 20 {
		loads.Go(func() { c.expect(i, 0, true) })
	}
	loads.Wait()
	c.expect(0, 20, false)
	c.expect(20, 0, true)
	if len(c.registry.parties) > 0 {
		t.Error("the snapshot is still open after its last load")
	}
}

func TestALoadThatFailsHoldsUpNoOther(t *testing.T) {
	c := newCounter(t, 3)
	first, second := c.registry.Join(load(0)), c.registry.Join(load(1))
	frozen, err := first.Read(t.Context(), c.db)
	c.check(err)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := second.Read(stopped, c.db); !errors.Is(err, context.Canceled) {
		t.Errorf("a load that was stopped while it waited gave %v", err)
	}
	second.Leave()
	broken := errors.New("the target is full")
	err = warehouse.Extract(t.Context(), frozen, "select n from counter", func(warehouse.Batches) error { return broken })
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	first.Leave()
	c.expect(2, 0, false)
}

func TestOpenSnapshotsLeaveRoomForOtherReaders(t *testing.T) {
	c := newCounter(t, 1)
	for i := range 12 {
		seat := c.registry.Join(load(i))
		t.Cleanup(seat.Leave)
		_, err := seat.Read(t.Context(), c.db)
		c.check(err)
	}
	c.expect(12, 0, false)
}
