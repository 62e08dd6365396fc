package xml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// Format is XML in which each row is one element.
var Format = formats.Format{
	Name:       "xml",
	Extensions: []string{".xml"},
	Load:       formats.Loading{Keys: []string{"encoding", "record"}, Open: open, Enclose: enclose},
	Export:     &formats.Exporting{Keys: []string{"record"}, NewEncoder: newEncoder, KeepsNullRows: true},
}

// enclose opens and closes the elements above a record, so that the same from.record finds it again.
func enclose(record, encoding string) (before, after string) {
	before = fmt.Sprintf("<?xml version=\"1.0\" encoding=%q?>\n", cmp.Or(encoding, "utf-8"))
	path := strings.Split(strings.Trim(record, "/"), "/")
	if len(path) < 2 {
		path = slices.Insert(path, 0, "rejects")
	}
	for _, name := range path[:len(path)-1] {
		before += "<" + name + ">\n"
		after = "</" + name + ">\n" + after
	}
	return before, after
}
