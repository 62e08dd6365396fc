package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// cleanupTime is how long a failed load may take to drop its staging table.
const cleanupTime = 10 * time.Second

// Staged are rows in a staging table, with all that it takes to publish them. It is a stored format, as part of a hold.
type Staged struct {
	// Table is SQL.
	Table string `json:"table"`
	// Promotable is set if the staging table can itself become the table, should that be missing.
	Promotable bool   `json:"promotable,omitempty"`
	Shape      Shape  `json:"shape"`
	Tally      Tally  `json:"tally"`
	Report     Report `json:"report"`
}

// DeliverStaged is Deliver for rows that the load has put in a staging table itself.
func (t *Target) DeliverStaged(ctx context.Context, staged Staged) (jobs.Result, error) {
	if t.job.HeldBy == nil {
		return t.publish(ctx, &stagedRows{t, &staged})
	}
	err := t.db.Transact(ctx, nil, func(tx warehouse.Tx) error { return t.saveHold(ctx, tx, staged) })
	return t.heldResult(staged), err
}

func (t *Target) stagePrefix() string {
	return fmt.Sprintf("weir_stage_%016x", receipts.LoadOf(t.job))
}

// NewStagingName gives one that has no schema.
func (t *Target) NewStagingName() string { return warehouse.Unique(t.stagePrefix()) }

// Promotes tells whether a staging table could become the table.
func (t *Target) Promotes() bool {
	_, able := t.db.(warehouse.Promoter)
	return able && !t.Mode.Merges() && !t.hasLayout()
}

// besideTarget puts a staging table in the schema of the table that it is to become. Others are in the default schema.
func (t *Target) besideTarget(name string) string {
	parts := warehouse.SplitName(t.table)
	parts[len(parts)-1] = name
	return strings.Join(parts, ".")
}

// FindStaging returns nil if the staging table is gone.
func (t *Target) FindStaging(ctx context.Context, reader warehouse.Reader, name string) (*warehouse.Table, error) {
	staging, err := warehouse.Find(ctx, reader, t.besideTarget(name))
	if staging != nil || err != nil {
		return staging, err
	}
	return warehouse.Find(ctx, reader, name)
}

// CreateStaging makes a private table for the rows that fit gives a shape to. found is the table or its template. If
// that is nil, the rows are fitted to the table that columns would make.
func (t *Target) CreateStaging(ctx context.Context, tx warehouse.Tx, name string, found *warehouse.Table, columns []warehouse.Column,
	fit func(warehouse.Table) (Shape, error),
) (staging warehouse.Table, err error) {
	if found == nil {
		// A column of a key or a partition may get another type than it would by itself.
		design, err := t.design(ctx, tx, columns)
		if err != nil {
			return staging, err
		}
		found = &warehouse.Table{Columns: slices.DeleteFunc(design.Columns, func(c warehouse.Column) bool { return steps.IsStamp(c.Name) })}
		if t.Promotes() {
			name = t.besideTarget(name)
		}
	}
	shape, err := fit(*found)
	if err != nil || len(shape.Columns) == 0 {
		return staging, err
	}
	if staging, err = warehouse.CreatePrivate(ctx, tx, t.dialect.Table(name), shape.Sent(t.dialect)); err != nil {
		return staging, fmt.Errorf("cannot create the table %s, or its staging table: %w", t.table, err)
	}
	return staging, nil
}

// Sweep drops what the step's other attempts have left: held rows, and every staging table but the one named keep.
func (t *Target) Sweep(ctx context.Context, keep string) error {
	if t.job.Rollback {
		if err := t.dropHold(ctx); err != nil {
			return err
		}
	}
	if stager, ok := t.db.(warehouse.Stager); ok {
		return stager.Sweep(ctx, t.stagePrefix(), keep)
	}
	return nil
}

// DropStaging goes on after the step is stopped.
func (t *Target) DropStaging(ctx context.Context, name string) {
	stager, ok := t.db.(warehouse.Stager)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if err := stager.Sweep(ctx, strings.ToLower(name), ""); err != nil {
		t.job.Unsettle()
		t.logf("The staging table %s is left for the next attempt to drop: %v", name, err)
	}
}

// promote makes the staging table the table.
func (p *publication) promote(ctx context.Context) (warehouse.Table, error) {
	stamps, err := p.stampsFor(warehouse.Table{Columns: steps.Stamps})
	if err == nil {
		err = p.db.(warehouse.Promoter).Promote(ctx, p.tx, p.staged.Table, p.dialect.Quote(p.dialect.Bare(p.table)), stamps)
	}
	if err != nil {
		return warehouse.Table{}, fmt.Errorf("cannot create the table %s: %w", p.table, err)
	}
	return p.tx.Describe(ctx, p.table)
}

// stagedRows are the Rows of a staging table.
type stagedRows struct {
	target *Target
	*Staged
}

func (s *stagedRows) Open(context.Context, warehouse.Tx, *warehouse.Table) (columns []warehouse.Column, _ error) {
	for _, column := range s.Shape.Columns {
		if !column.Carried {
			columns = append(columns, column.Column)
		}
	}
	return columns, nil
}

// Fit makes sure that no value is converted on its way out of the staging table.
func (s *stagedRows) Fit(table warehouse.Table) (Shape, error) {
	shape := s.Shape
	shape.Columns = slices.Clone(shape.Columns)
	for i, staged := range shape.Columns {
		if staged.Carried {
			continue
		}
		column, found := table.Column(staged.Name)
		if !found {
			return shape, fmt.Errorf("the table %s was created or altered after the rows were read, and has no column %s, so nothing was loaded; run the step again",
				s.target.table, staged.Name)
		}
		if !strings.EqualFold(column.Native, staged.Native) {
			return shape, fmt.Errorf("the table %s was created or altered after the rows were read: %s is %s, and was %s. Nothing was loaded; run the step again",
				s.target.table, column.Name, column.Native, staged.Native)
		}
		if column.Untyped {
			column.Type = staged.Type
		}
		shape.Columns[i].Column = column
	}
	return shape, nil
}

func (s *stagedRows) Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	d, tally := s.target.dialect, s.Staged.Tally
	return s.target.InsertFrom(ctx, tx, into, s.Shape.Source, d.Names(s.Shape.Sent(d), nil), s.Table, tally.Loaded+tally.Spared)
}

func (s *stagedRows) Tally() Tally { return s.Staged.Tally }

func (s *stagedRows) Report() (Report, error) { return s.Staged.Report, nil }

// storedColumn is the JSON form of a Column.
type storedColumn struct {
	Name     string     `json:"name"`
	Native   string     `json:"native"`
	Type     storedType `json:"type"`
	Declared storedType `json:"declared"`
	Untyped  bool       `json:"untyped,omitempty"`
	Carried  bool       `json:"carried,omitempty"`
}

// storedType names its kind, whose number may change between releases.
type storedType struct {
	Kind      string `json:"kind"`
	Precision int    `json:"precision,omitempty"`
	Scale     int    `json:"scale,omitempty"`
	Length    int    `json:"length,omitempty"`
}

func storeType(t rows.Type) storedType {
	return storedType{t.Kind.String(), t.Precision, t.Scale, t.Length}
}

func (s storedType) restore() rows.Type {
	return rows.Type{Kind: rows.KindNamed(s.Kind), Precision: s.Precision, Scale: s.Scale, Length: s.Length}
}

// MarshalJSON keeps only what a staged column needs.
func (c Column) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedColumn{c.Name, c.Native, storeType(c.Type), storeType(c.Declared), c.Untyped, c.Carried})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Column) UnmarshalJSON(encoded []byte) error {
	var s storedColumn
	err := json.Unmarshal(encoded, &s)
	c.Column = warehouse.Column{Name: s.Name, Native: s.Native, Type: s.Type.restore(), Untyped: s.Untyped}
	c.Declared, c.Carried = s.Declared.restore(), s.Carried
	return err
}
