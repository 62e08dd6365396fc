package match

import (
	"cmp"
	"strings"

	"github.com/weir-etl/weir/shared/steps/match/spill"
	"github.com/weir-etl/weir/shared/warehouse"
)

// screener reports each pair as a hit, under a key that is made of the two records' ids.
type screener struct {
	source, list *side
	// ruleNames and step fill the last two columns of a hit.
	ruleNames []string
	step      string
	found     *spill.File
	// row and key are buffers.
	row, key cells
}

// newScreener names a rule that has no name after its fields.
func newScreener(source, list *side, rules []string, step string, found *spill.File) *screener {
	s := &screener{source: source, list: list, step: step, found: found}
	for rule, name := range rules {
		var fields []string
		for _, f := range source.rules[rule] {
			fields = append(fields, source.read[f.at].Name)
		}
		s.ruleNames = append(s.ruleNames, cmp.Or(name, strings.Join(fields, ", ")))
	}
	return s
}

func (*screener) columns(kept []warehouse.Column) []warehouse.Column {
	return append(kept, textColumns("matched_on", matchedBy)...)
}

func (s *screener) paired(rule int, source, list cells) error {
	sourceKept, _ := source.cut(s.source.kept)
	listKept, _ := list.cut(s.list.kept)
	sourceID, _ := source.cut(s.source.ids)
	listID, _ := list.cut(s.list.ids)
	s.key = append(append(s.key[:0], sourceID...), listID...)
	s.row = append(append(s.row[:0], sourceKept...), listKept...).withText(s.ruleNames[rule]).withText(s.step)
	return s.found.Add(s.key, s.row)
}

func (*screener) alone(Finding, cells) error { return nil }
