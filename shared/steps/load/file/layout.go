package file

import (
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
)

// byteOrderMarks gives the encoding that each byte-order mark stands for.
var byteOrderMarks = map[string]string{formats.ByteOrderMark: "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"}

// rejectsLayout describes the open file, for its rejects.
func (s *Source) rejectsLayout() *jobs.Layout {
	layout := &jobs.Layout{
		Format: s.reader.opened.Format, Heading: s.reader.head.Heading, Record: s.from.Record,
		Encoding:   s.from.Encoding,
		Controlled: s.from.Control != nil || s.from.Footer != nil && len(s.from.Footer.Totals) > 0,
	}
	if footer := s.from.Footer; footer != nil {
		layout.Footer = strings.Repeat(strings.TrimSpace(footer.Starts+" (end of the rejected rows)")+"\n", footer.Lines)
	}
	if line, _ := s.from.Header.Lines(); line > 0 {
		layout.Heading = strings.Repeat("\n", int(line-1)) + layout.Heading
	}
	for mark, encoding := range byteOrderMarks {
		if strings.HasPrefix(s.reader.opened.Start, mark) {
			layout.Encoding, layout.Marked = encoding, true
		}
	}
	return layout
}
