package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// A footer can go wrong in two ways. A file that lacks its own loses a row in its place, and a row of totals that is
// loaded doubles every sum. Both fail the load.

// takeFooter notes the totals in the footer of the file that has just ended, and makes sure that it is a footer.
func (v *verifier) takeFooter(c counter) error {
	footer, setting := v.reader.footer, v.from.Footer
	if len(footer) == 0 {
		return nil
	}
	c.noteStated(footer, setting)
	refuse := func(record formats.Record, format string, args ...any) error {
		return cells.InFile(v.reader.Files[v.reader.Done-1].File, formats.Errorf(record.Line, format, args...))
	}
	switch row := slices.IndexFunc(footer, v.mayBeRow); {
	case setting.Starts != "":
		if at := formats.FirstValue(footer[0]); at < 0 || !bytes.HasPrefix(bytes.TrimSpace(footer[0].Fields[at].Text), []byte(setting.Starts)) {
			return refuse(footer[0], "the footer does not start with %q, so the file may lack it or be cut short", setting.Starts)
		}
	case row >= 0 && len(setting.Totals) == 0:
		return refuse(footer[row], "from.footer leaves this line out, but it reads as a row, so the file may lack its footer "+
			"or be cut short; if it is the footer, say how that starts, as in footer: {lines: %d, starts: Balance}", setting.Lines)
	}
	return nil
}

func (v *verifier) mayBeRow(record formats.Record) bool { return formats.MayBeRow(record, v.isTyped) }

func (v *verifier) isTyped(at int) bool {
	return v.reader.options.Kind(at, cells.Headings(v.reader.head.Header)) != rows.Text
}

// noteStated keeps the figures that a footer has under the fields that are summed.
func (c counter) noteStated(footer []formats.Record, setting *loadspec.Footer) {
	for _, record := range footer {
		if setting.Totals == nil && !formats.IsTotal(record) {
			continue
		}
		for _, field := range c.summed {
			if !field.inFooter || field.at >= len(record.Fields) {
				continue
			}
			if total := field.parser.Total(record.Fields[field.at]); total != "" {
				if c.file.Stated == nil {
					c.file.Stated = map[string][]string{}
				}
				c.file.Stated[field.heading] = append(c.file.Stated[field.heading], total)
			}
		}
	}
}

// statesSum tells whether the footer has the sum of a field. The sum is written as the footer would write it.
func (c *fileCount) statesSum(heading string) (sum string, stated bool) {
	stated = slices.ContainsFunc(c.Stated[heading], func(number string) bool {
		sum = c.sum(heading).TextLike(number)
		return sum == number
	})
	return sum, stated
}

// checkFooter compares the totals in a file's footer with its rows.
func (v *verifier) checkFooter(ctx context.Context, at int, found *mismatch) error {
	count, name := v.reader.Counts[at], v.reader.Files[at].File
	if v.from.Footer == nil {
		return v.refuseTotalRow(ctx, v.reader.Files[at], count.FromTotal)
	}
	headings := slices.Sorted(maps.Keys(count.Stated))
	for _, column := range v.from.Footer.Totals {
		if v.headingOfSum(column, headings) == "" && count.Rows > 0 {
			found.add("%s may be cut short: after %s, it has no footer with a total of %s",
				name, steps.Count(count.Rows, "row"), column)
		}
	}
	hint := ""
	if v.from.Footer.Totals == nil {
		hint = " (if that is not meant as its sum, list those that are under footer.totals)"
	}
	for _, heading := range headings {
		if sum, stated := count.statesSum(heading); !stated {
			v.sumDiffers = true
			found.add("%s totals %s in %s, but its footer says %s%s",
				heading, sum, name, strings.Join(count.Stated[heading], " and "), hint)
		}
	}
	return nil
}

// refuseTotalRow reads a file again if its last lines start as a total does, and fails if they hold the sum of
// the rows above. Few files get that far, so the others are spared the summing.
func (v *verifier) refuseTotalRow(ctx context.Context, file jobs.Input, lines int) error {
	if lines == 0 || v.filters {
		return nil
	}
	again := *v
	again.from.Footer = &loadspec.Footer{Lines: lines, Totals: []string{}}
	for _, column := range v.mapping.Sourced() {
		if declared, err := rows.ParseType(column.Type); err == nil && declared.Kind.Numeric() || column.Type == "" {
			again.from.Footer.Totals = append(again.from.Footer.Totals, column.Name)
		}
	}
	again.reader = v.reader.another([]jobs.Input{file})
	again.reader.options.Footer = lines
	defer again.reader.close()
	err := again.reader.open(ctx)
	counts := again.counterFor()
	for record := (formats.Record{}); err == nil; {
		var block *formats.Block
		if block, err = again.reader.next(nil); err == nil {
			count := counts.watch(block)
			for block.Next(&record) { //nolint:revive // the counter does the work
			}
			count.finish()
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	// Rows below it make it a subtotal, and a label that its column cannot hold has had it rejected.
	footer := again.reader.footer
	if len(footer) == 0 || slices.ContainsFunc(footer[1:], again.mayBeRow) {
		return nil
	}
	if at := formats.FirstValue(footer[0]); at < 0 || formats.IsWord(footer[0].Fields[at].Text) && again.isTyped(at) {
		return nil
	}
	counts.noteStated(footer[:1], again.from.Footer)
	for _, heading := range slices.Sorted(maps.Keys(counts.file.Stated)) {
		if sum, stated := counts.file.statesSum(heading); stated && counts.file.Rows > 1 && strings.Trim(sum, "0.") != "" {
			setting := strconv.Itoa(lines)
			if !formats.IsTotal(footer[0]) {
				setting = fmt.Sprintf("{lines: %d, totals: [%s]}", lines, heading)
			}
			return cells.InFile(file.File, formats.Errorf(footer[0].Line, "this line holds the total of %s "+
				"in the rows above, which would count twice; set from.footer to %s, or to 0 to load it as a row",
				heading, setting))
		}
	}
	return nil
}
