package store

import "github.com/segmentio/encoding/json"

// Unmarshal decodes JSON that Weir has stored, in a fraction of the time of encoding/json.
func Unmarshal(encoded []byte, into any) error { return json.Unmarshal(encoded, into) }
