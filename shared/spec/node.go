package spec

import (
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

// node is a YAML value and its place, with aliases and merges applied.
type node struct {
	position
	kind nodeKind
	// text is a scalar as it was written.
	text string
	// items are a list's values, or a mapping's; keys are the mapping's keys, in the same order.
	items, keys []*node
	// index finds a key of a mapping.
	index map[string]int
	// braces is set for a mapping written as {...}; block, for text that follows | or >.
	braces, block bool
	// faulty is set once the node has been refused, so that one mistake gives one problem.
	faulty bool
}

func (n *node) has(key string) bool {
	_, ok := n.index[key]
	return ok
}

// get follows keys as far as they exist, so that what it returns is always a place to report at.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		if n.faulty || !n.has(key) {
			break
		}
		n = n.items[n.index[key]]
	}
	return n
}

// key returns the node of a mapping's key itself.
func (n *node) key(key string) *node {
	if !n.has(key) {
		return n
	}
	return n.keys[n.index[key]]
}

// item returns a value of a list. A single value stands for a list of one.
func (n *node) item(i int) *node {
	if n.kind != listNode || i >= len(n.items) {
		return n
	}
	return n.items[i]
}

// put adds a key to a mapping that lacks it.
func (n *node) put(key, value *node) {
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[key.text] = len(n.keys)
	n.keys, n.items = append(n.keys, key), append(n.items, value)
}

// excuse stops further problems about a key that is missing or misspelt.
func (n *node) excuse(key string) {
	if !n.has(key) {
		stand := &node{position: n.position, text: key, faulty: true}
		n.put(stand, stand)
	}
}

// locate finds, in the file's lines, the character at an offset of a scalar's text. YAML changes only the spaces and
// quotes of text, so it counts the occurrences of that character.
func (n *node) locate(lines []string, offset int) position {
	if offset >= len(n.text) {
		return n.position
	}
	want, _ := utf8.DecodeRuneInString(n.text[offset:])
	skip := strings.Count(n.text[:offset], string(want))
	line, from := n.line, n.column
	if n.block {
		line, from = line+1, 1
	}
	for ; line >= 1 && line <= len(lines); line, from = line+1, 1 {
		column := 0
		for _, r := range lines[line-1] {
			column++
			if column >= from && r == want {
				skip--
				if skip < 0 {
					return position{n.file, line, column}
				}
			}
		}
	}
	return n.position
}

// size is roughly the bytes that a copy of the node would take.
func (n *node) size() int {
	bytes := nodeBytes/2 + len(n.text)
	for _, item := range n.items {
		bytes += item.size()
	}
	return bytes
}
