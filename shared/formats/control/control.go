// Package control holds the totals with which a sender vouches for a file: in a trailer, a manifest, or a form of the
// sender's own.
package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// Format is the version of Manifest.
	Format = 1
	// MaxTrailer is the most bytes that a trailer may have.
	MaxTrailer = 16 << 10
	// Unstated stands for a count that the sender does not give.
	Unstated = -1
)

// Totals describe one file.
type Totals struct {
	// File is a path from the folder of the manifest.
	File string `json:"file"`
	// Rows counts neither header nor trailer.
	Rows int64 `json:"rows"`
	// Bytes, SHA256 and MD5 are those of the file as it is stored.
	Bytes  int64  `json:"bytes,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	MD5    string `json:"md5,omitempty"`
	// Sums are exact, by the file's name for the column.
	Sums map[string]string `json:"sums,omitempty"`
}

// Manifest lists the files of one delivery. It is a stored format.
type Manifest struct {
	Format int      `json:"format"`
	Files  []Totals `json:"files"`
}

// ParseManifest reads what an export wrote.
func ParseManifest(data []byte) (Manifest, error) {
	var m Manifest
	err := json.Unmarshal(data, &m)
	if m.Format > Format {
		return m, fmt.Errorf("the manifest is in format %d, and this Weir reads only up to %d; upgrade Weir",
			m.Format, Format)
	}
	if err != nil || m.Format == 0 {
		return m, errors.New("the file is not a whole manifest of Weir's; for another form, set control.layout")
	}
	return m, nil
}

// Trailer is the text of a last record that gives the rows and sums. It holds no quote, comma or line end.
func (t Totals) Trailer() string {
	text := "TRAILER rows=" + strconv.FormatInt(t.Rows, 10)
	for _, name := range slices.Sorted(maps.Keys(t.Sums)) {
		text += " sum:" + url.QueryEscape(name) + "=" + t.Sums[name]
	}
	return text
}

var trailerPattern = regexp.MustCompile(
	`^(?:\{ *"trailer": *)?"?TRAILER rows=(\d{1,18})((?: sum:[^ =]+=-?\d+(?:\.\d+)?)*)"?\}?[ \t,;|]*$`)

// IsTrailer tells whether a record is one that Trailer wrote.
func IsTrailer(record string) bool { return trailerPattern.MatchString(record) }

// ParseTrailer reads what Trailer wrote.
func ParseTrailer(record string) (t Totals, ok bool) {
	match := trailerPattern.FindStringSubmatch(record)
	if match == nil {
		return t, false
	}
	t.Rows, _ = strconv.ParseInt(match[1], 10, 64)
	t.Sums = map[string]string{}
	for sum := range strings.FieldsSeq(match[2]) {
		escaped, value, _ := strings.Cut(strings.TrimPrefix(sum, "sum:"), "=")
		name, err := url.QueryUnescape(escaped)
		if err != nil {
			return t, false
		}
		t.Sums[name] = value
	}
	return t, true
}
