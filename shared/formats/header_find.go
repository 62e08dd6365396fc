package formats

import (
	"bytes"
	"slices"
	"strings"
)

// FindNames returns the first record that has the most of the names, and how many it has.
func FindNames(records []Record, names []string) (header, named int) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[LooseKey(name)] = true
	}
	for i, record := range records {
		found := map[string]bool{}
		for _, field := range record.Fields {
			if key := LooseKey(string(field.Text)); wanted[key] {
				found[key] = true
			}
		}
		if len(found) > named {
			header, named = i, len(found)
		}
		if named == len(wanted) {
			break
		}
	}
	return header, named
}

// SkipTitle counts the records of a title above the header. Those are the first records that fill only one field, or
// under half as many as is usual. They also include any that a blank line separates from a row of headings below, and
// notes that are scattered above one.
func SkipTitle(records []Record) int {
	widths := make([]int, len(records))
	for i, record := range records {
		widths[i] = Filled(record.Fields)
	}
	usual := slices.Sorted(slices.Values(widths))[len(widths)/2]
	first := slices.IndexFunc(widths, func(width int) bool { return width >= min(usual, 2) && width*2 >= usual })
	if usual < 2 {
		return first
	}
	isHeadings := func(at int) bool {
		return widths[at] >= usual && !slices.ContainsFunc(records[at].Fields[:widths[at]], func(f Field) bool {
			return len(f.Text) == 0 || IsFigure(f)
		})
	}
	figuresBelow := func(at int) bool { return slices.ContainsFunc(records[at+1].Fields, IsFigure) }
	for at := first + 1; at < len(records)-1; at++ {
		if !StandsApart(records, at) {
			continue
		}
		// A bank puts the account's details in a small table of their own.
		preamble := at <= first+2 && len(records)-at > at-first
		if isHeadings(at) && (widths[at] > slices.Max(widths[:at]) || preamble && figuresBelow(at)) {
			return at
		}
		break
	}
	// Notes leave gaps. loose is set once they have been as no header and rows would be.
	sparse, loose := true, false
	for at := first + 1; at < len(records)-1; at++ {
		values := CountValues(records[at-1])
		if values >= usual || at == first+1 && !hasGap(records[first], usual) {
			break
		}
		sparse, loose = sparse && 2*values <= usual, loose || values == 1 || BlankBetween(records[at-1], records[at])
		// One row with gaps above the headings is otherwise the top half of the header.
		likely := loose || at > first+1 && namesEachField(records[at], usual) && !slices.ContainsFunc(records[at].Fields, isMissing)
		if likely && isHeadings(at) && (sparse || figuresBelow(at)) {
			return at
		}
	}
	return first
}

// StandsApart tells whether a blank line comes before a record that is not the first, and none after it.
func StandsApart(records []Record, at int) bool {
	return BlankBetween(records[at-1], records[at]) && (at+1 == len(records) || !BlankBetween(records[at], records[at+1]))
}

// BlankBetween tells whether a blank line parts two records.
func BlankBetween(above, below Record) bool {
	return below.Line > above.Line+1+int64(bytes.Count(above.Raw, []byte("\n")))
}

// hasGap tells whether any of so many fields is blank. A first one alone is not a gap, since programs write an index
// under no heading.
func hasGap(record Record, width int) bool {
	for at := 1; at < width; at++ {
		if textAt(record, at) == "" {
			return true
		}
	}
	return false
}

// CountValues counts the fields that are not blank.
func CountValues(record Record) (count int) {
	for at := range record.Fields {
		if textAt(record, at) != "" {
			count++
		}
	}
	return count
}

func isMissing(field Field) bool { return IsNullWord(field.Text) }

// countHeadingRows counts the first record, and the rows of units or further headings right below it.
func countHeadingRows(records []Record) int {
	const most = 3
	count := 1
	for count < min(most, len(records)-1) && !BlankBetween(records[count-1], records[count]) &&
		continuesHeader(records[0], records[count], records[count+1:]) {
		count++
	}
	return count
}

// continuesHeader tells whether a record has words where the rows below have figures, and nothing that looks like data.
func continuesHeader(top, record Record, below []Record) bool {
	width := max(Filled(top.Fields), Filled(record.Fields))
	// Headings of groups leave gaps, or repeat. Any word may then stand below them, and so may years.
	grouped := hasGap(top, width) || CountValues(top) == width && !namesEachField(top, width)
	words := 0
	for at := range width {
		text := textAt(record, at)
		switch figures := mostlyFigures(below, at); {
		case text == "" || IsNullWord([]byte(text)):
		case slices.ContainsFunc(below, func(row Record) bool { return textAt(row, at) == text && figures }):
			return false
		case figures && IsWord([]byte(text)):
			words++
		case figures && grouped && IsYear([]byte(text)) && !IsYear([]byte(textAt(below[0], at))):
			words++
		case figures:
			return false
		case !grouped && !strings.ContainsAny(text[:1], "([") && !record.Fields[at].Merged:
			return false
		}
	}
	return words > 0 && width > 1 && record.Fault == ""
}

func mostlyFigures(records []Record, at int) bool {
	balance := 0
	for _, record := range records {
		switch text := []byte(textAt(record, at)); {
		case len(text) == 0 || IsNullWord(text):
		case IsWord(text):
			balance--
		default:
			balance++
		}
	}
	return balance > 0
}
