package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// Head is the project's record. It points to the newest version.
type Head struct {
	Stored
	Format int `json:"format"`
	// State is a random name for this state, which tells its receipts in a warehouse from another's.
	State   string `json:"state"`
	Version string `json:"version,omitempty"`
	// Checkout is the last that is known of the project's folder. Unlike the version, it is not kept for a run.
	Checkout ledger.Checkout `json:"checkout,omitzero"`
	// Machines names each group's state machine, and Former those of the version before.
	Machines map[string]string `json:"machines,omitempty"`
	Former   []string          `json:"former,omitempty"`
	// Scheduled tells since when each group has had its present schedule.
	Scheduled map[string]time.Time `json:"scheduled,omitempty"`
	// Adopted has the groups that have taken over from another writer.
	Adopted map[string]jobs.Adoption `json:"adopted,omitempty"`
	Ledger  ledger.Chain             `json:"ledger"`
}

// Head reads the project's record, which does not exist until the first apply.
func (s *Store) Head(ctx context.Context) (*Head, error) {
	head := &Head{Format: Format, State: rand.Text()}
	if err := s.Get(ctx, headKey, head); err != nil {
		return nil, err
	}
	if head.Format > Format {
		return nil, refusal.Newer("this state", head.Format, Format)
	}
	return head, nil
}

// stateID reads the head once. A view calls it before it reads any record, and so refuses a newer format.
func (s *Store) stateID(ctx context.Context) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.state == "" {
		head, err := s.Head(ctx)
		if err != nil || !head.Exists() {
			return "", err
		}
		s.state = head.State
	}
	return s.state, nil
}
