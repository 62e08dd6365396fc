package rows

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

// Encoding finds a character set by its web or IANA name. An empty name means UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		name = "utf-8"
	}
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", "")} {
		if found, err := htmlindex.Get(spelling); err == nil && found != encoding.Replacement {
			return found, nil
		}
		if found, err := ianaindex.IANA.Encoding(spelling); err == nil && found != nil {
			return found, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16le, windows-1252, gbk, gb18030, "+
		"big5 or shift_jis", name)
}
