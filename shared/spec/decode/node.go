// Package decode reads YAML into Go types, and reports each problem at its line and column. It knows nothing of
// projects or steps.
//
// A Report parses a file into Nodes. A Node decodes itself into a value, as the tags of the value's fields say (see
// Setting), and is afterwards the place at which to report whatever else is wrong with that value.
package decode

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	nullNode
	listNode
	mapNode
)

// Node is a YAML value and its place, with aliases and merges applied.
type Node struct {
	Position Position
	// Text is a scalar as it was written.
	Text string
	// Items are the values of a list or a mapping. Keys are a mapping's keys, in the same order.
	Items, Keys []*Node

	report *Report
	kind   nodeKind
	// index gives the place of each key in Keys.
	index map[string]int
	// braces is set for a mapping written as {...}, and block for text that follows | or >.
	braces, block bool
	faulty        bool
}

// File returns a node for the whole text of a file that is not YAML, such as a script.
func (r *Report) File(name, text string) *Node {
	return &Node{Position: Position{name, 1, 1}, Text: text, report: r}
}

// Mapping makes a mapping that the user did not write, at the place of a node that they did.
func Mapping(at *Node, values map[string]*Node) *Node {
	made := &Node{Position: at.Position, report: at.report, kind: mapNode}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		made.Put(Text(at, key), values[key])
	}
	return made
}

// List makes a list of texts that the user did not write, at the place of a node that they did.
func List(at *Node, texts []string) *Node {
	made := &Node{Position: at.Position, report: at.report, kind: listNode}
	for _, text := range texts {
		made.Items = append(made.Items, Text(at, text))
	}
	return made
}

// Text makes a single value that the user did not write, at the place of a node that they did.
func Text(at *Node, text string) *Node {
	return &Node{Position: at.Position, Text: text, report: at.report}
}

// IsScalar is true of a single value other than null.
func (n *Node) IsScalar() bool { return n.kind == scalarNode }

// IsNull is true where no value is written, or null is.
func (n *Node) IsNull() bool { return n.kind == nullNode }

// IsList is true of a list.
func (n *Node) IsList() bool { return n.kind == listNode }

// IsMapping is true of a mapping.
func (n *Node) IsMapping() bool { return n.kind == mapNode }

// Has tells whether a mapping has a key. A required key that is missing counts as there, with a faulty value.
func (n *Node) Has(key string) bool { return n.Index(key) >= 0 }

// Index gives the place of a key in Keys, or -1.
func (n *Node) Index(key string) int {
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

// Get follows keys as far as they exist, so that what it returns is always a place to report at.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n.faulty || !n.Has(key) {
			break
		}
		n = n.Items[n.index[key]]
	}
	return n
}

// Key returns the node of a mapping's key itself, or the mapping if it lacks the key.
func (n *Node) Key(key string) *Node {
	if !n.Has(key) {
		return n
	}
	return n.Keys[n.index[key]]
}

// Item returns a value of a list. A single value stands for a list of one.
func (n *Node) Item(i int) *Node {
	if n.kind != listNode || i >= len(n.Items) {
		return n
	}
	return n.Items[i]
}

// Put adds a key to a mapping that lacks it.
func (n *Node) Put(key, value *Node) {
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[key.Text] = len(n.Keys)
	n.Keys = append(n.Keys, key)
	n.Items = append(n.Items, value)
}

// Size is roughly the bytes that a copy of the node would take.
func (n *Node) Size() int {
	bytes := NodeBytes/2 + len(n.Text)
	for _, item := range n.Items {
		bytes += item.Size()
	}
	return bytes
}

// Fault reports a problem with the node, unless the node is faulty already.
func (n *Node) Fault(format string, args ...any) {
	if !n.faulty {
		n.report.Add(n.Position, format, args...)
	}
}

// FaultAt is Fault for the character at a byte offset of the node's text.
func (n *Node) FaultAt(offset int, format string, args ...any) {
	if !n.faulty && !n.report.Full() {
		n.report.Add(n.locate(offset), format, args...)
	}
}

// Refuse reports that the node cannot be used at all, and makes it faulty.
func (n *Node) Refuse(format string, args ...any) {
	n.Fault(format, args...)
	n.faulty = true
}

// Excuse makes the node faulty without a word, since a problem that was reported elsewhere explains it.
func (n *Node) Excuse() *Node {
	n.faulty = true
	return n
}

// Faulty is true once the node has been refused. It then takes no more problems, so that one mistake gives one.
func (n *Node) Faulty() bool { return n.faulty }

// Filled refuses the value under a key if its text is blank, and tells whether that value is usable.
func (n *Node) Filled(key, text string) bool {
	value := n.Get(key)
	if strings.TrimSpace(text) == "" {
		value.Refuse("%s is empty", key)
	}
	return !value.faulty
}

// excuseKey stops further problems about a key that is missing or misspelt.
func (n *Node) excuseKey(key string) {
	if !n.Has(key) {
		standIn := Text(n, key).Excuse()
		n.Put(standIn, standIn)
	}
}

// locate finds in the file the character at an offset of a scalar's text. YAML changes only the spaces and quotes of
// text, so it counts the occurrences of that character.
func (n *Node) locate(offset int) Position {
	file := n.Position.file
	lines, isYAML := n.report.lines[file]
	if !isYAML {
		return PositionIn(file, n.Text, offset)
	}
	if offset >= len(n.Text) {
		return n.Position
	}
	want, _ := utf8.DecodeRuneInString(n.Text[offset:])
	skip := strings.Count(n.Text[:offset], string(want))
	line, from := n.Position.line, n.Position.column
	if n.block {
		line, from = line+1, 1
	}
	for ; line >= 1 && line <= len(lines); line, from = line+1, 1 {
		column := 0
		for _, r := range lines[line-1] {
			column++
			if column < from || r != want {
				continue
			}
			if skip == 0 {
				return Position{file, line, column}
			}
			skip--
		}
	}
	return n.Position
}

// Distinct finds names that are repeated. Letter case does not tell them apart, as on some disks it does not.
type Distinct map[string]*Node

// Add reports a name that has been added before. what is the noun for it, such as "column".
func (seen Distinct) Add(n *Node, what, name string) {
	folded := strings.ToLower(name)
	if first, ok := seen[folded]; ok {
		n.Fault("duplicate %s %q; the first is at %s", what, name, first.Position)
	} else if !n.faulty {
		seen[folded] = n
	}
}
