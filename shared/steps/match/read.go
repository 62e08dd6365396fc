package match

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// record is one row of a side.
type record struct {
	// all is what stands for the record in a join: the values that are kept, then each rule's key, and then each
	// compared field twice, as it is and normalised.
	all cells
	// keys has, for each rule, its number and then its fields. One is empty if a field is NULL or empty.
	keys []cells
	// text and argument are buffers.
	text     []byte
	argument [1]rows.Value
}

func (r *record) blank() bool {
	for _, key := range r.keys {
		if len(key) > 0 {
			return false
		}
	}
	return true
}

// each visits the records of a side. rest is SQL that follows its condition.
func (s *side) each(ctx context.Context, rest string, visit func(*record) error) error {
	r := &record{keys: make([]cells, len(s.rules)), text: make([]byte, 0, 1024)}
	var visiting error
	err := warehouse.Extract(ctx, s.db, s.query(len(s.read))+rest, func(batches warehouse.Batches) error {
		for i, found := range batches.Columns() {
			s.read[i].Type = found.Type
		}
		return eachRow(batches, func(row []rows.Value) error {
			visiting = s.fill(r, row)
			if visiting == nil {
				visiting = visit(r)
			}
			return visiting
		})
	})
	if visiting != nil {
		return visiting
	}
	if err != nil {
		return s.fault(err)
	}
	return nil
}

func (s *side) fill(r *record, row []rows.Value) error {
	r.all = r.all[:0]
	for i := range s.kept {
		if i < s.ids && row[i].Null {
			return fmt.Errorf("%s has a row in which the id %s is NULL, so it cannot be told from others; "+
				"leave such rows out with where", s.label, s.read[i].Name)
		}
		r.all = r.all.with(s.read[i].text(r.text, &row[i]))
	}
	for rule, fields := range s.rules {
		key := r.keys[rule][:0].with([]byte{byte(rule)})
		for _, f := range fields {
			text, err := s.normalised(r, f, row)
			if err != nil {
				return err
			}
			if len(text) == 0 {
				key = key[:0]
				break
			}
			key = key.with(text)
		}
		r.keys[rule], r.all = key, r.all.with(key)
	}
	for _, f := range s.compared {
		r.all = r.all.with(s.read[f.at].text(r.text, &row[f.at]))
		text, err := s.normalised(r, f, row)
		if err != nil {
			return err
		}
		r.all = r.all.with(text)
	}
	return nil
}

// normalised gives a field's text as it is compared. It returns nil only for NULL.
func (s *side) normalised(r *record, f field, row []rows.Value) ([]byte, error) {
	text := s.read[f.at].text(r.text, &row[f.at])
	if f.normalise == nil {
		return text, nil
	}
	r.argument[0] = rows.Value{Text: text, Null: text == nil}
	v, err := f.normalise(r.argument[:])
	switch {
	case err != nil:
		id, _ := r.all.cut(max(s.ids, 1))
		return nil, fmt.Errorf("cannot normalise %s of %s in the record %s: %w", s.read[f.at].Name, s.label, id, err)
	case v.Null:
		return nil, nil
	case v.Text == nil:
		return r.text, nil
	}
	return v.Text, nil
}
