package proof

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"testing"
)

// The strict reader agrees with the library's on whatever it accepts.
func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{
		`{}`,
		`{"b": [1.50, null, {"signature": "kept"}], "a": "<\u4e2d>", "signature": "x"}`,
		`{"a": 1, "a": 2}`,
		`[]`,
		`{"a"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		got, _, err := canonical(document)
		if err != nil {
			return
		}
		var object map[string]any
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		if err := decoder.Decode(&object); err != nil {
			t.Fatalf("accepted %q: %v", document, err)
		}
		delete(object, signatureMember)
		encoded, err := json.Marshal(object)
		if want := sha256.Sum256(encoded); err != nil || !bytes.Equal(got, want[:]) {
			t.Fatalf("%q was not read as %s: %v", document, encoded, err)
		}
	})
}
