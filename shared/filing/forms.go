package filing

import (
	"bytes"
	"encoding/json"
	"io"
)

// Form is a kind of file that a report can be written as.
type Form struct {
	Extension, ContentType string
	// Write is given the report's JSON as it was signed.
	Write func(to io.Writer, signed []byte) error
}

// Forms lists them all.
var Forms = []Form{
	{".json", "application/json", writeJSON},
	{".html", "text/html; charset=utf-8", WriteHTML},
	{".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", WriteXLSX},
}

// maxIndented is the largest report that is spaced out for reading. Spaces would add a third to a larger one.
const maxIndented = 4 << 20

func writeJSON(to io.Writer, signed []byte) error {
	if len(signed) <= maxIndented {
		var indented bytes.Buffer
		if err := json.Indent(&indented, signed, "", "  "); err != nil {
			return err
		}
		signed = append(indented.Bytes(), '\n')
	}
	_, err := to.Write(signed)
	return err
}
