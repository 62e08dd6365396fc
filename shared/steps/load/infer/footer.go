package infer

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func (in *inferrer) guessesFooter() bool {
	format, _ := catalog.ForLoad(in.Format, "")
	return in.given.Footer == nil && format.Load.Takes("footer")
}

// readEnd counts the last records of a file as rows, up to any footer. If it finds one that the source does not have
// yet, it sets that, and the reading starts again.
func (in *inferrer) readEnd(r *reading, last []formats.Record) error {
	guesses := in.guessesFooter() && !in.Partial
	for ; len(last) > 0; last = last[1:] {
		// A single file has shown its footer in an earlier reading, if it has one.
		if guesses && (in.From.Footer == nil || len(in.feed.names) > 1) && r.isFooter(last) {
			break
		}
		if len(last) == 1 && guesses {
			in.doubtLastRow(r, last[0])
		}
		if err := in.count(r, &last[0]); err != nil {
			return err
		}
	}
	if len(last) > 0 && in.From.Footer == nil {
		in.From.Footer = &loadspec.Footer{Lines: in.countLines(last)}
		return errAgain
	}
	if guesses && in.From.Footer != nil && (len(last) > 0 || len(in.feed.names) > 1 && r.rows > 0 && !r.isFooter(r.tail.Footer)) {
		return fmt.Errorf("it does not end as other files do, in a footer of %s. Give a pattern that matches the files of one "+
			"layout; or if those lines are rows, set from.footer to 0",
			steps.Count(int64(in.From.Footer.Lines), "line"))
	}
	for _, record := range r.tail.Footer {
		for at, field := range r.headedFields(record) {
			r.fields[at].compareTotal(field, formats.IsTotal(record))
		}
	}
	return nil
}

// countLines counts as from.footer does: the rows of a sheet, or the lines of text that are not blank.
func (in *inferrer) countLines(records []formats.Record) (count int) {
	if format, _ := catalog.ForLoad(in.Format, ""); format.Binary {
		return len(records)
	}
	for _, record := range records {
		count += len(formats.LinesOf(record.Raw))
	}
	return count
}

// isFooter tells whether none of some records, which end a file, is a row like those that have been counted.
func (r *reading) isFooter(records []formats.Record) bool {
	if r.rows == r.malformed {
		return false
	}
	apart := len(records) > 0 && formats.BlankBetween(r.previous, records[0])
	for i, record := range records {
		if formats.IsTotal(record) && r.rows > 1 && r.sums(record) > 0 {
			// Rows below it would make it a subtotal.
			return !slices.ContainsFunc(records[i+1:], r.mayBeRow)
		}
		if !r.isRemark(record, apart || i > 0) {
			return false
		}
	}
	return true
}

// headedFields gives the fields of a record that stand under the header. A line of a footer may have more, or fewer.
func (r *reading) headedFields(record formats.Record) []formats.Field {
	return record.Fields[:min(len(record.Fields), len(r.fields))]
}

func (r *reading) mayBeRow(record formats.Record) bool {
	return formats.MayBeRow(record, func(at int) bool { return at < len(r.fields) && r.fields[at].typed() })
}

// doubtLastRow points to a last row that is the sum of the others, but has nothing else of a total about it.
func (in *inferrer) doubtLastRow(r *reading, record formats.Record) {
	for at, field := range r.headedFields(record) {
		// 1, 2 and 3 are no sign of anything.
		if p := r.fields[at]; r.rows > 1 && len(field.Text) > 1 && p.isSum(field) {
			in.note("%s on %s is the sum of the rows above. If that line is a total, write footer: {lines: 1, totals: [%[1]s]}.",
				p.column.Name, in.place(r.name, record.Line))
		}
	}
}

// sums counts the fields of a record that hold the sum of their column.
func (r *reading) sums(record formats.Record) (count int) {
	for at, field := range r.headedFields(record) {
		if r.fields[at].isSum(field) {
			count++
		}
	}
	return count
}

var remark = regexp.MustCompile(`(?i)^(\*|©|#|-{3}|={3}|(notes?|sources?|copyright|generated|exported|printed|page \d+|end of)\b)|:\s`)

// isRemark tells whether a record is a total or a note. apart is set if a blank line or another such record is above it.
func (r *reading) isRemark(record formats.Record, apart bool) bool {
	fields := r.headedFields(record)
	at := formats.FirstValue(record)
	if at < 0 || at >= len(fields) {
		return false
	}
	label := bytes.TrimSpace(fields[at].Text)
	// gaps counts the fields that it leaves blank, and no row above does.
	gaps := 0
	for i, p := range r.fields {
		if p.empty+p.spaces == 0 && (i >= len(fields) || len(bytes.TrimSpace(fields[i].Text)) == 0) {
			gaps++
		}
	}
	misfit := formats.IsWord(label) && r.fields[at].refuses(fields[at])
	switch {
	case r.rows > 1 && r.sums(record) > 0 && (misfit || at > 0 && gaps > 0):
		return true
	case !formats.IsWord(label) && !remark.Match(label):
		return false
	case formats.IsTotal(record):
		hasOtherWords := slices.ContainsFunc(fields[at+1:], func(field formats.Field) bool {
			return bytes.ContainsFunc(field.Text, unicode.IsLetter)
		})
		return misfit || apart || gaps > 0 || !bytes.Contains(label, []byte(" ")) && !hasOtherWords && r.rows > 1
	case len(r.fields) == 1:
		return remark.Match(label) && (misfit || apart)
	case remark.Match(label):
		return misfit && (gaps > 0 || apart || record.Fault != "") || gaps > 0 && (apart || formats.CountValues(record) == 1)
	}
	alone := formats.CountValues(record) == 1
	return gaps > 0 && (misfit && (alone || apart || isLabelled(record)) || apart && alone && record.Fault != "")
}

// isLabelled tells whether a record starts with a label such as Balance, which no row of any table would.
func isLabelled(record formats.Record) bool {
	return record.Fault == "" && !formats.MayBeRow(record, func(int) bool { return false })
}

// settleFooter says which totals the load checks, and lists them if the default would not do.
func (in *inferrer) settleFooter() {
	if in.From.FooterLines() == 0 || in.Partial || len(in.readings[0].tail.Footer) == 0 {
		return
	}
	totals, usual := []string{}, true
	var wrong []string
	for _, p := range in.profiles {
		switch c := p.chosen; {
		case c == nil || !c.isSummed():
		case c.agreeing == len(in.readings) && !p.merged:
			totals, usual = append(totals, p.column.Name), usual && c.labelled == c.agreeing
		case c.labelled > 0:
			wrong, usual = append(wrong, p.column.Name), false
		}
	}
	first, footer := in.readings[0], loadspec.Footer{Lines: in.From.Footer.Lines}
	if !usual {
		footer.Totals = totals
	}
	// A load would take such a line for a row, unless it has something else to go by.
	if len(footer.Totals) == 0 && slices.ContainsFunc(in.readings, (*reading).footerReadsAsRows) {
		footer.Starts = in.agreed(func(r *reading) string { return labelOf(r.tail.Footer) })
	}
	in.From.Footer = &footer
	note := fmt.Sprintf("The footer of %s, from %s (%q), will not be loaded.",
		steps.Count(int64(in.From.Footer.Lines), "line"), in.place(first.name, first.tail.Footer[0].Line),
		sample(bytes.Trim(formats.AppendCSV(nil, first.tail.Footer[0].Fields), ",")))
	if len(totals) > 0 {
		note += fmt.Sprintf(" It holds the total of %s, which each load checks.", strings.Join(totals, ", "))
	}
	if len(wrong) > 0 {
		note += fmt.Sprintf(" What it gives for %s is not the sum of the rows, and is not checked.", strings.Join(wrong, ", "))
	}
	in.note("%s If it is data, set from.footer to 0.", note)
}

func (r *reading) footerReadsAsRows() bool {
	return slices.ContainsFunc(r.tail.Footer, func(record formats.Record) bool {
		return formats.MayBeRow(record, func(at int) bool { return at < len(r.fields) && r.fields[at].chosen != nil })
	})
}

// labelOf gives the words that a footer starts with, or else its first value.
func labelOf(footer []formats.Record) string {
	if len(footer) == 0 || formats.FirstValue(footer[0]) < 0 {
		return ""
	}
	value := strings.TrimSpace(string(footer[0].Fields[formats.FirstValue(footer[0])].Text))
	if digit := strings.IndexFunc(value, unicode.IsDigit); digit > 0 {
		return strings.TrimSpace(value[:digit])
	}
	return value
}
