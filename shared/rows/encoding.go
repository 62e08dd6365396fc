package rows

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

// windowsNames are what Windows, and some programs, call some character sets.
var windowsNames = map[string]string{
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874",
	"cp65001": "utf-8", "utf8sig": "utf-8", "macroman": "macintosh",
}

// Encoding finds a character set by its web, IANA or Windows name. An empty name means UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	if name == "" {
		name = "utf-8"
	}
	dashed := strings.ReplaceAll(strings.ToLower(name), "_", "-")
	joined := strings.ReplaceAll(dashed, "-", "")
	for _, spelling := range []string{cmp.Or(windowsNames[joined], name), dashed, joined} {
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
