package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/formats"
)

const maxDepth = 64

// shape is how a node is written as JSON.
type shape uint8

const (
	leaf shape = iota
	object
	list
	mapping
	variant
)

// node is a field of the schema, at any depth.
type node struct {
	name     string
	shape    shape
	children []*node
	// scalar is set for a leaf.
	scalar   scalar
	repeated bool
	// definition is the least definition level at which the node is neither NULL nor, if it is repeated, empty.
	// repetition is the repetition level of its second and later entries.
	definition, repetition byte
	// first and end are the range of the schema's leaves that lie within the node.
	first, end int
}

// flat tells whether a column has one plain value in each row.
func (n *node) flat() bool { return n.shape == leaf && !n.repeated }

// walk visits the node and all within it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// schemaReader makes a tree from the list in a footer, where each group is followed by its children.
type schemaReader struct {
	elements []format.SchemaElement
	leaves   int
}

// readSchema gives the file's columns.
func readSchema(elements []format.SchemaElement) ([]*node, error) {
	if len(elements) < 2 || elements[0].Type.Valid {
		return nil, damagef("it has no columns")
	}
	r, root := &schemaReader{elements: elements[1:]}, &node{}
	if err := r.readChildren(root, &elements[0], 0); err != nil {
		return nil, err
	}
	if len(r.elements) > 0 {
		return nil, damagef("its schema has fields that belong to no column")
	}
	return root.children, nil
}

func (r *schemaReader) readChildren(parent *node, element *format.SchemaElement, depth int) error {
	switch count := int(element.NumChildren.V); {
	case depth > maxDepth:
		return fmt.Errorf("the file's schema is nested deeper than the limit of %d levels", maxDepth)
	case count < 1 || count > len(r.elements):
		return damagef("the field %.60q has no type, or lacks the fields within it", element.Name)
	}
	for range element.NumChildren.V {
		child, err := r.readNode(parent, depth+1)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	return nil
}

func (r *schemaReader) readNode(parent *node, depth int) (_ *node, err error) {
	if len(r.elements) == 0 {
		return nil, damagef("its schema is cut short")
	}
	element := &r.elements[0]
	r.elements = r.elements[1:]
	n := &node{name: element.Name, definition: parent.definition, repetition: parent.repetition, first: r.leaves}
	switch element.RepetitionType.V {
	case format.Optional:
		n.definition++
	case format.Repeated:
		n.repeated = true
		n.definition++
		n.repetition++
	}
	if element.Type.Valid {
		r.leaves++
		n.scalar, err = scalarOf(element)
	} else {
		err = r.readChildren(n, element, depth)
		n.shape = shapeOf(element, n.children)
	}
	if r.leaves > formats.MaxFields {
		return nil, fmt.Errorf("the file has more than the limit of %d fields", formats.MaxFields)
	}
	n.end = r.leaves
	return n, err
}

func shapeOf(element *format.SchemaElement, children []*node) shape {
	annotated := object
	switch element.LogicalType.Value.(type) {
	case *format.VariantType:
		return variant
	case *format.ListType:
		annotated = list
	case *format.MapType:
		annotated = mapping
	}
	if old := element.ConvertedType; old.Valid && old.V == deprecated.List {
		annotated = list
	} else if old.Valid && (old.V == deprecated.Map || old.V == deprecated.MapKeyValue) {
		annotated = mapping
	}
	switch {
	case len(children) != 1 || !children[0].repeated:
		return object
	case annotated == mapping && len(children[0].children) != 2:
		// A map of only keys is a set.
		return list
	}
	return annotated
}

// element gives what one entry of a list is. That is the only field of its repeated group, except in the layouts of
// old writers, where it is that group itself.
func (n *node) element() *node {
	entry := n.children[0]
	if len(entry.children) != 1 || entry.children[0].repeated || entry.name == "array" || entry.name == n.name+"_tuple" {
		return entry
	}
	return entry.children[0]
}
