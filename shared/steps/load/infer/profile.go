package infer

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// maxHashes caps the memory that is spent on finding unique columns.
const maxHashes = 4 << 20

const maxSamples = 3

// profile is what has been seen of one column.
type profile struct {
	column loadspec.Column
	// file is the latest that has the column, and abbreviation its heading there if that was taken for the column's.
	file         *reading
	abbreviation string
	// candidates are the readings that have held every value so far, the likeliest first. chosen is the one that is
	// proposed in the end, or nil for text.
	candidates []*candidate
	chosen     *candidate
	// stated is set, in place of candidates, if the file has types.
	stated *stated
	// values counts the cells that are neither blank nor a word such as NA. words lists the latter.
	values int64
	words  []string
	// empty counts the cells that are NULL in any type, spaces those that are so in any but text, and worded the words.
	empty, spaces, worded int64
	samples               []string
	// figures counts the values that are not words. odd is the first word, and misfit the value that left no candidate.
	figures     int64
	odd, misfit value
	// subtotal is the first value that is a word such as Total.
	subtotal value
	// repeated is set once a record has had the field twice, and merged once a cell has been merged with one above.
	repeated, merged bool

	// hashes has one for each cell, until a value repeats or memory runs short.
	// sorted counts those at its start that are known to differ.
	hashes  []uint64
	sorted  int
	repeats bool
}

// spot is where a record stands.
type spot struct {
	file *reading
	line int64
}

// value is a sample of a cell, and where it stands. It is zero until one is found.
type value struct {
	spot
	text string
}

func (v *value) keepFirst(text []byte, at spot) {
	if v.file == nil {
		*v = value{at, sample(text)}
	}
}

// newProfile is for a column that the first rows, if any, lacked.
func newProfile(name string, notation rows.Notation, lacked int64) *profile {
	return &profile{column: loadspec.Column{Name: name}, candidates: firstCandidates(notation), empty: lacked}
}

func (p *profile) beginFile(r *reading) {
	p.file = r
	for _, c := range p.candidates {
		c.sum, c.agrees, c.isLabelled = &rows.Sum{}, false, false
	}
}

func (p *profile) endFile(r *reading) {
	if p.file != r {
		p.column.Optional, p.empty = true, p.empty+r.rows
		return
	}
	for _, c := range p.candidates {
		c.endFile()
	}
}

var hashSeed = maphash.MakeSeed()

func (p *profile) add(field formats.Field, at spot) {
	text := rows.Trim(field.Text)
	p.merged = p.merged || field.Merged
	if !p.repeats {
		p.hashes = append(p.hashes, maphash.Bytes(hashSeed, text))
	}
	switch {
	case field.Form == formats.Repeated:
		p.repeated = true
	case len(field.Text) == 0 && !field.Quoted:
		p.empty, p.repeats, p.hashes = p.empty+1, true, nil
	case len(text) == 0:
		p.spaces++
	case p.stated == nil && formats.IsNullWord(text):
		p.worded++
		if !slices.Contains(p.words, string(text)) {
			p.words = append(p.words, string(text))
		}
	default:
		p.addValue(formats.Field{Text: text, Form: field.Form}, at)
		if len(p.samples) < maxSamples && !slices.Contains(p.samples, sample(field.Text)) {
			p.samples = append(p.samples, sample(field.Text))
		}
	}
}

func (p *profile) addValue(field formats.Field, at spot) {
	p.values++
	if p.stated != nil {
		p.stated.check(field)
		return
	}
	if !formats.IsWord(field.Text) {
		p.figures++
	} else if p.odd.keepFirst(field.Text, at); formats.IsTotalLabel(field.Text) {
		p.subtotal.keepFirst(field.Text, at)
	}
	for i := len(p.candidates) - 1; i >= 0; i-- {
		if c := p.candidates[i]; !c.take(field) {
			p.candidates = slices.Replace(p.candidates, i, i+1, c.widen(field)...)
		}
	}
	if len(p.candidates) == 0 {
		p.misfit.keepFirst(field.Text, at)
	}
}

func sample(text []byte) string {
	const longest = 40
	if len(text) <= longest {
		return string(text)
	}
	return string(bytes.ToValidUTF8(text[:longest], nil)) + "…"
}

// refuses tells whether the column has a type so far, which does not hold a field.
func (p *profile) refuses(field formats.Field) bool {
	var v rows.Value
	return p.typed() && !formats.IsNullWord(field.Text) && !slices.ContainsFunc(p.candidates, func(c *candidate) bool {
		return c.Parse(&field, &v) == nil
	})
}

// isSum tells whether a field holds the sum of the file's values, and that is not zero.
func (p *profile) isSum(field formats.Field) bool {
	return slices.ContainsFunc(p.candidates, func(c *candidate) bool {
		_, equal := c.compare(field)
		return equal && c.sum.Text(0) != "0"
	})
}

// compareTotal notes whether a field of the footer holds the sum of the file's values.
func (p *profile) compareTotal(field formats.Field, labelled bool) {
	for _, c := range p.candidates {
		number, equal := c.compare(field)
		c.agrees, c.isLabelled = c.agrees || equal, c.isLabelled || number && labelled
		c.unlabelled = c.unlabelled || equal && !labelled
	}
}

// number returns the reading of the column as numbers with a decimal mark, or nil.
func (p *profile) number(mark byte) *candidate {
	for _, c := range p.candidates {
		if p.values > 0 && c.kind == rows.Decimal && c.notation.Decimal == mark && c.proposed().Kind != rows.Text {
			return c
		}
	}
	return nil
}

// others returns the readings that are not numbers.
func (p *profile) others() []*candidate {
	return slices.DeleteFunc(slices.Clone(p.candidates), func(c *candidate) bool {
		return p.values == 0 || c.kind == rows.Decimal
	})
}

func (p *profile) typed() bool {
	others := p.others()
	return p.number('.') != nil || p.number(',') != nil || len(others) > 0 && !others[0].mayBeCodes
}

func (p *profile) unique() bool {
	slices.Sort(p.hashes)
	p.sorted = len(p.hashes)
	if len(slices.Compact(p.hashes)) < p.sorted {
		p.repeats, p.hashes = true, nil
	}
	return !p.repeats && p.sorted > 1
}

// limitHashes drops the hashes of columns that repeat a value and then, if it must, those of the last columns.
func limitHashes(profiles []*profile) {
	kept := 0
	for _, p := range profiles {
		if len(p.hashes) > 2*p.sorted {
			p.unique()
		}
		kept += len(p.hashes)
		if kept > maxHashes {
			p.repeats, p.hashes = true, nil
		}
	}
}
