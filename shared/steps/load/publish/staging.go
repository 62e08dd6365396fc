package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Staging makes, finds and drops the tables in which a step's rows wait to be published.
type Staging struct {
	to      destination
	creator creator
}

// cleanupTime is how long a failed load may take to drop its staging table.
const cleanupTime = 10 * time.Second

func (s *Staging) prefix() string {
	return fmt.Sprintf("weir_stage_%016x", receipts.LoadOf(s.to.job))
}

// NewName names a new staging table, without a schema.
func (s *Staging) NewName() string { return warehouse.Unique(s.prefix()) }

// Promotes tells whether a staging table could become the table.
func (s *Staging) Promotes() bool {
	_, able := s.to.db.(warehouse.Promoter)
	return able && len(s.creator.key) == 0 && !s.creator.hasLayout()
}

// besideTarget puts a staging table in the schema of the table that it is to become. Others are in the default schema.
func (s *Staging) besideTarget(name string) string {
	parts := warehouse.SplitName(s.to.table)
	parts[len(parts)-1] = name
	return strings.Join(parts, ".")
}

// Find describes a staging table. It returns nil if that is gone.
func (s *Staging) Find(ctx context.Context, reader warehouse.Reader, name string) (*warehouse.Table, error) {
	staging, err := warehouse.Find(ctx, reader, s.besideTarget(name))
	if staging != nil || err != nil {
		return staging, err
	}
	return warehouse.Find(ctx, reader, name)
}

// Create makes a private table for the rows that fit gives a shape to. found is the table or its template. If
// that is nil, the rows are fitted to the table that columns would make.
func (s *Staging) Create(
	ctx context.Context, tx warehouse.Tx, name string, found *warehouse.Table, columns []warehouse.Column,
	fit func(warehouse.Table) (Shape, error),
) (staging warehouse.Table, err error) {
	if found == nil {
		// A column of a key or a partition may get another type than it would by itself.
		design, err := s.creator.design(ctx, tx, columns)
		if err != nil {
			return staging, err
		}
		found = &warehouse.Table{Columns: slices.DeleteFunc(design.Columns, func(c warehouse.Column) bool {
			return steps.IsStamp(c.Name)
		})}
		if s.Promotes() {
			name = s.besideTarget(name)
		}
	}
	shape, err := fit(*found)
	if err != nil || len(shape.Columns) == 0 {
		return staging, err
	}
	if staging, err = warehouse.CreatePrivate(ctx, tx, s.to.dialect.Table(name), shape.Sent(s.to.dialect)); err != nil {
		return staging, fmt.Errorf("cannot create the table %s, or its staging table: %w", s.to.table, err)
	}
	return staging, nil
}

// Sweep drops the staging tables that the step's attempts have left, but for the one named keep.
func (s *Staging) Sweep(ctx context.Context, keep string) error {
	if stager, ok := s.to.db.(warehouse.Stager); ok {
		return stager.Sweep(ctx, s.prefix(), keep)
	}
	return nil
}

// Drop drops one staging table. It goes on after the step is stopped.
func (s *Staging) Drop(ctx context.Context, name string) {
	stager, ok := s.to.db.(warehouse.Stager)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if err := stager.Sweep(ctx, strings.ToLower(name), ""); err != nil {
		s.to.job.Unsettle()
		s.to.logf("The staging table %s is left for the next attempt to drop: %v", name, err)
	}
}

// promote makes a staging table, which is SQL, the table.
func (s *Staging) promote(ctx context.Context, tx warehouse.Tx, staging string, now time.Time) (warehouse.Table, error) {
	stamps, err := s.to.stampsFor(warehouse.Table{Columns: steps.Stamps}, now)
	if err == nil {
		name := s.to.dialect.Quote(s.to.dialect.Bare(s.to.table))
		err = s.to.db.(warehouse.Promoter).Promote(ctx, tx, staging, name, stamps)
	}
	if err != nil {
		return warehouse.Table{}, fmt.Errorf("cannot create the table %s: %w", s.to.table, err)
	}
	return tx.Describe(ctx, s.to.table)
}
