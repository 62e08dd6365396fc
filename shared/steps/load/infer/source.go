package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

var quoteNotes = map[string]string{
	formats.QuoteBackslash: `A quote inside quotes is written \", so from.quote is backslash.`,
	formats.QuoteNone:      "Some quotes enclose no field, so from.quote is none, and all are loaded as text.",
}

// offeredQuote gives the way of quoting that a reading's first trouble points to, if it is worth a try.
func (in *inferrer) offeredQuote(err error) string {
	trouble := fmt.Sprint(err, in.firstFault)
	switch {
	case in.given.Quote != "":
	case strings.Contains(trouble, "from.quote to "+formats.QuoteBackslash):
		return formats.QuoteBackslash
	case strings.Contains(trouble, "from.quote to "+formats.QuoteNone) && len(in.readings) > 0:
		// Between commas, a stray quote is more likely damage, and the sound ones would become text.
		if head := in.readings[0].head; strings.ContainsAny(head.Delimiter, "\t|") && !strings.Contains(head.Heading, `"`) {
			return formats.QuoteNone
		}
	}
	return ""
}

// agreed gives what every file has for a setting, or "" if they differ.
func (in *inferrer) agreed(setting func(*reading) string) string {
	first := setting(in.readings[0])
	if slices.ContainsFunc(in.readings, func(r *reading) bool { return setting(r) != first }) {
		return ""
	}
	return first
}

// settleSource writes what the readers found into the source, and counts what a load would refuse.
func (in *inferrer) settleSource() error {
	if err := cmp.Or(in.settleHeader(), in.settleRejects(), in.settleColumns()); err != nil {
		return err
	}
	in.From.File, in.Files, in.Series = in.feed.pattern, in.feed.names, in.feed.series
	in.From.Sheet = cmp.Or(in.From.Sheet, in.agreed(func(r *reading) string { return r.head.Sheet }))
	in.From.Record = cmp.Or(in.From.Record, in.agreed(func(r *reading) string { return r.head.Record }))
	if delimiter := in.agreed(func(r *reading) string { return r.head.Delimiter }); delimiter != "," {
		in.From.Delimiter = cmp.Or(delimiter, in.From.Delimiter)
	}
	if !slices.ContainsFunc(in.readings, func(r *reading) bool { return r.tail.Trailer == "" }) {
		in.From.Control = &loadspec.Control{Trailer: true}
	}
	in.settleEndings()
	for _, r := range in.readings {
		if r.head.Spaced {
			in.note("The file has a space after each delimiter, which text keeps. To drop it, give a column expr: trim(NAME).")
		}
		for _, note := range slices.Concat(r.head.Notes, r.tail.Notes) {
			in.note("The file %s.", note)
		}
	}
	return nil
}

// settleEndings lets files lack their last line end, if only some do. A load would take those to be cut short.
func (in *inferrer) settleEndings() {
	var unended []string
	for _, r := range in.readings {
		if r.tail.Ending == formats.Unended {
			unended = append(unended, in.short(r.name))
		}
	}
	if unended != nil && slices.ContainsFunc(in.readings, func(r *reading) bool { return r.tail.Ending == formats.Ended }) {
		in.From.Unended = true
		in.note("Some files lack the last line end that others have, which from.unended allows. "+
			"Make sure that they are not cut short: %s.", lists.Some(unended))
	}
}

// checkHeader starts again with no header, if what was taken for that of the first file is a row like the others: each
// typed column holds its heading, and that of the first is not a year.
func (in *inferrer) checkHeader(r *reading) error {
	if len(in.readings) > 1 || in.From.Header != "" || r.head.HeaderLine == 0 || r.head.TitleLines > 0 || len(in.From.Fields) > 0 {
		return nil
	}
	if first := r.head.Header[0]; !r.fields[0].typed() || formats.IsWord([]byte(first)) || formats.IsYear([]byte(first)) {
		return nil
	}
	for at, heading := range r.head.Header {
		if formats.IsWord([]byte(heading)) && r.fields[at].refuses(formats.Field{Text: []byte(heading)}) {
			return nil
		}
	}
	in.From.Header = formats.NoHeader
	return errAgain
}

func (in *inferrer) settleHeader() error {
	if line, _ := in.given.Header.Lines(); line > 0 || in.given.Header == formats.NoHeader {
		return nil
	}
	if in.From.Header == formats.NoHeader {
		in.note("The first line is like the rows, so the file seems to have no header. Rename the columns; " +
			"or if it is a header, set from.header to true.")
		return nil
	}
	first := in.readings[0]
	lines := in.agreed(func(r *reading) string { return string(formats.HeaderOn(r.head.HeaderLine, r.head.HeaderEnd)) })
	titled := slices.ContainsFunc(in.readings, func(r *reading) bool { return r.head.TitleLines > 0 })
	tall := slices.IndexFunc(in.readings, func(r *reading) bool { return r.head.HeaderRows > 1 })
	switch {
	case tall >= 0 && lines == "":
		r := in.readings[tall]
		return fmt.Errorf("%s seems to have a header on lines %d to %d, which other files do not; "+
			"give a pattern that matches the files of one layout, or if line %[3]d is a row, set from.header to %[2]d", r.name, r.head.HeaderLine, r.head.HeaderEnd)
	case tall >= 0:
		in.From.Header = formats.Header(lines)
		in.note("The header seems to take lines %d to %d, with units or further headings below the first. "+
			"If line %[2]d is a row, set from.header to %[1]d.", first.head.HeaderLine, first.head.HeaderEnd)
	case titled && lines != "":
		in.From.Header = formats.Header(lines)
		in.note("The header seems to be on line %s. What stands above it will not be loaded.", lines)
	case titled:
		in.note("The header is not on the same line in every file. What stands above it will not be loaded.")
	}
	if at := slices.IndexFunc(first.head.Header, func(heading string) bool {
		return heading != "" && strings.Trim(heading, "0123456789.,-/") == ""
	}); at >= 0 && first.head.HeaderLine > 0 {
		in.note("The heading %q looks like data. If the file has no header, set from.header to false.", first.head.Header[at])
	}
	return nil
}

// settleRejects lets the load pass with the rows that cannot be read, unless they show that the file was misread.
func (in *inferrer) settleRejects() error {
	for _, r := range in.readings {
		if 2*r.malformed > r.rows {
			return fmt.Errorf("%s: %d of its %s cannot be read. The first, %s. "+
				"If the header is elsewhere, or has several lines, set from.header",
				r.name, r.malformed, steps.Count(r.rows, "row"), in.firstFault)
		}
		in.MaxRejects = max(in.MaxRejects, r.malformed)
		in.AllowEmpty = in.AllowEmpty || r.rows == 0 && in.feed.series != nil
	}
	if in.feed.series == nil || in.feed.series.several {
		in.MaxRejects = in.malformed
	}
	in.AllowEmpty = in.AllowEmpty || in.Rows == 0
	if in.malformed > 0 {
		in.note("%s cannot be read, and will be rejected, which max_rejects allows. The first, %s.",
			steps.Count(in.malformed, "row"), in.firstFault)
	}
	return nil
}
