package infer

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
		if guesses && r.isFooter(last) {
			break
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
		return fmt.Errorf("it does not end as the other files do, in a footer of %s; if they have none, set from.footer to 0",
			steps.Count(int64(in.From.Footer.Lines), "line"))
	}
	for _, record := range r.tail.Footer {
		for at, field := range record.Fields[:min(len(record.Fields), len(r.fields))] {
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
	// So many lines may follow a total, whatever they hold, as a load would otherwise refuse that total.
	const afterTotal = 3
	if r.rows == r.malformed {
		return false
	}
	apart := len(records) > 0 && formats.BlankBetween(r.previous, records[0])
	for i, record := range records {
		if formats.IsTotal(record) && r.rows > 1 && r.sums(record) > 0 && len(records)-i-1 <= afterTotal {
			return true
		}
		if !r.isRemark(record, apart || i > 0) {
			return false
		}
	}
	return true
}

// sums counts the fields of a record that hold the sum of their column.
func (r *reading) sums(record formats.Record) (count int) {
	for at, field := range record.Fields[:min(len(record.Fields), len(r.fields))] {
		if r.fields[at].isSum(field) {
			count++
		}
	}
	return count
}

var remark = regexp.MustCompile(`(?i)^(\*|©|#|-{3}|={3}|(notes?|sources?|copyright|generated|exported|printed|page \d+|end of)\b)|:\s`)

// isRemark tells whether a record is a total or a note. apart is set if a blank line or another such record is above it.
func (r *reading) isRemark(record formats.Record, apart bool) bool {
	fields := record.Fields[:min(len(record.Fields), len(r.fields))]
	at := slices.IndexFunc(fields, func(field formats.Field) bool { return len(bytes.TrimSpace(field.Text)) > 0 })
	if at < 0 {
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
		return misfit || apart || gaps > 0 || !bytes.Contains(label, []byte(" ")) && r.sums(record)+int(r.rows) > 1
	case len(r.fields) == 1:
		return remark.Match(label) && (misfit || apart)
	case remark.Match(label):
		return misfit && (gaps > 0 || apart || record.Fault != "") || gaps > 0 && (apart || formats.CountValues(record) == 1)
	}
	return gaps > 0 && (misfit || apart && record.Fault != "" && formats.CountValues(record) == 1)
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
	// A load would take such a line for a row, unless it is told what to check.
	usual = usual && !slices.ContainsFunc(in.readings, func(r *reading) bool { return r.footerReadsAsRow() })
	if !usual {
		in.From.Footer = &loadspec.Footer{Lines: in.From.Footer.Lines, Totals: totals}
	}
	first := in.readings[0]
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

func (r *reading) footerReadsAsRow() bool {
	if len(r.tail.Footer) == 0 {
		return false
	}
	record := r.tail.Footer[0]
	return formats.MayBeRow(record) && !slices.ContainsFunc(r.fields, func(p *profile) bool {
		field := record.Fields[slices.Index(r.fields, p)]
		return p.chosen != nil && p.refuses(field) && formats.IsWord(field.Text)
	})
}
