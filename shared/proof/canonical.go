package proof

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const (
	signatureMember = "signature"
	maxDepth        = 64
)

// canonical returns the digest of a document's canonical form, and the signature member that this leaves out.
//
// Decoding the document and encoding it again would give the same form. That takes ten times the time and the memory,
// which a year's report cannot spare, and lets a repeated key pass: readers differ on which of its values counts.
func canonical(document []byte) (digest []byte, signature string, err error) {
	if !json.Valid(document) {
		return nil, "", fmt.Errorf("it is not JSON as Weir writes it: %w", json.Unmarshal(document, new(any)))
	}
	w := rewriter{rest: document, out: make([]byte, 0, len(document))}
	if w.peek() != '{' {
		return nil, "", errors.New("it is not one JSON object")
	}
	if err := w.value(0); err != nil {
		return nil, "", fmt.Errorf("it is not JSON as Weir writes it: %w", err)
	}
	sum := sha256.Sum256(w.out)
	return sum[:], w.signature, nil
}

// rewriter turns the rest of some valid JSON into its canonical form.
type rewriter struct {
	rest, out []byte
	signature string
}

// peek returns the first byte of the next key or value, or the next closing bracket.
func (w *rewriter) peek() byte {
	for w.rest[0] <= ' ' || w.rest[0] == ',' || w.rest[0] == ':' {
		w.rest = w.rest[1:]
	}
	return w.rest[0]
}

func (w *rewriter) take(length int) (taken []byte) {
	taken, w.rest = w.rest[:length], w.rest[length:]
	return taken
}

func (w *rewriter) value(depth int) error {
	switch first := w.peek(); {
	case first == '"':
		w.text()
	case first != '{' && first != '[':
		w.out = append(w.out, w.take(bytes.IndexAny(w.rest, ",]} \t\r\n"))...)
	case depth == maxDepth:
		return errors.New("it is nested too deeply")
	case first == '{':
		return w.object(depth + 1)
	default:
		return w.array(depth + 1)
	}
	return nil
}

// text rewrites a string, and returns what it stands for.
func (w *rewriter) text() []byte {
	end, plain := 1, true
	for ; w.rest[end] != '"'; end++ {
		char := w.rest[end]
		plain = plain && char < 0x7f && char != '\\' && char != '<' && char != '>' && char != '&'
		if char == '\\' {
			end++
		}
	}
	quoted := w.take(end + 1)
	if plain {
		w.out = append(w.out, quoted...)
		return quoted[1:end]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	quoted, _ = json.Marshal(text)    // any string can be written
	w.out = append(w.out, quoted...)
	return []byte(text)
}

func (w *rewriter) array(depth int) error {
	w.out = append(w.out, w.take(1)...)
	for first := true; w.peek() != ']'; first = false {
		if !first {
			w.out = append(w.out, ',')
		}
		if err := w.value(depth); err != nil {
			return err
		}
	}
	w.out = append(w.out, w.take(1)...)
	return nil
}

// member says where a key and its value have been written, counting from the start of their object.
type member struct {
	key        []byte
	begin, end int
}

// object writes the members as they come, and then again in the order of their keys.
func (w *rewriter) object(depth int) error {
	w.take(1)
	start := len(w.out)
	members := make([]member, 0, 16)
	for w.peek() != '}' {
		begin := len(w.out) - start
		key := w.text()
		w.out = append(w.out, ':')
		if err := w.value(depth); err != nil {
			return err
		}
		members = append(members, member{key, begin, len(w.out) - start})
	}
	w.take(1)
	slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	written := slices.Clone(w.out[start:])
	w.out = append(w.out[:start], '{')
	for i, m := range members {
		switch {
		case i > 0 && bytes.Equal(m.key, members[i-1].key):
			return fmt.Errorf("the key %q is repeated", m.key)
		case depth == 1 && string(m.key) == signatureMember:
			value := written[m.begin+len(`"`+signatureMember+`":`) : m.end]
			_ = json.Unmarshal(value, &w.signature) // anything but a string is no signature
			continue
		case len(w.out) > start+1:
			w.out = append(w.out, ',')
		}
		w.out = append(w.out, written[m.begin:m.end]...)
	}
	w.out = append(w.out, '}')
	return nil
}
