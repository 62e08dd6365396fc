package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// Head points to the newest version.
type Head struct {
	Stored
	Format int `json:"format"`
	// State is as in Job.
	State   string `json:"state"`
	Version string `json:"version,omitempty"`
	// Machines holds each group's machine; Former, those of the version before.
	Machines map[string]string `json:"machines,omitempty"`
	Former   []string          `json:"former,omitempty"`
	// Scheduled tells since when each group has had its present schedule.
	Scheduled map[string]time.Time `json:"scheduled,omitempty"`
	// Adopted has the groups that have taken over from another writer.
	Adopted map[string]jobs.Adoption `json:"adopted,omitempty"`
	Ledger  ledger.Chain             `json:"ledger"`
}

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

// stateID is read once. Doing so before any record also refuses a newer format.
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
