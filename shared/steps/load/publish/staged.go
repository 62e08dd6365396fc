package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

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
		return t.publish(ctx, &stagedRows{to: &t.destination, Staged: &staged})
	}
	err := t.db.Transact(ctx, nil, func(tx warehouse.Tx) error { return t.holds.save(ctx, tx, t.receipt, staged) })
	return t.heldResult(staged), err
}

// stagedRows are the Rows of a staging table.
type stagedRows struct {
	to *destination
	*Staged
	// suits, if set, tells whether a column of the table may differ from the staging table's.
	suits func(has, staged warehouse.Column) bool
}

func (s *stagedRows) Open(context.Context, warehouse.Tx, *warehouse.Table) ([]warehouse.Column, error) {
	return s.Shape.stored(), nil
}

// Fit fails if the table's types are no longer those of the staging table, since the database would then convert
// values.
func (s *stagedRows) Fit(table warehouse.Table) (Shape, error) {
	shape := s.Shape
	shape.Columns = slices.Clone(shape.Columns)
	for i, staged := range shape.Columns {
		if staged.Carried {
			continue
		}
		column, found := table.Column(staged.Name)
		if !found {
			return shape, fmt.Errorf("the table %s was created or altered after the rows were read, "+
				"and has no column %s, so nothing was loaded; run the step again",
				s.to.table, staged.Name)
		}
		if !strings.EqualFold(column.Native, staged.Native) && (s.suits == nil || !s.suits(column, staged.Column)) {
			return shape, fmt.Errorf("the table %s was created or altered after the rows were read: %s is %s, "+
				"and was %s. Nothing was loaded; run the step again",
				s.to.table, column.Name, column.Native, staged.Native)
		}
		if column.Untyped {
			column.Type = staged.Type
		}
		shape.Columns[i].Column = column
	}
	return shape, nil
}

func (s *stagedRows) Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	d, tally := s.to.dialect, s.Staged.Tally
	return s.to.InsertFrom(ctx, tx, into, s.Shape.Source, d.Names(s.Shape.Sent(d), nil), s.Table,
		tally.Loaded+tally.Spared)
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
	c.Declared = s.Declared.restore()
	c.Carried = s.Carried
	return err
}
