package catalogue

import (
	"slices"

	"github.com/weir-etl/weir/shared/lists"
)

// maxHops bounds one column's lineage. Each hop's own table leads on.
const maxHops = 200

// Lineage leads a column back to where its values start.
type Lineage struct {
	Sources []Input `json:"sources,omitempty" doc:"The files' fields, and the columns that no step fills."`
	Hops    []Hop   `json:"hops,omitempty" doc:"Each column on the way, once, the nearest first."`
	Doubted bool    `json:"doubted,omitempty" doc:"Set if an origin on the way has doubts, so that there may be other sources."`
	Cut     bool    `json:"cut,omitempty" doc:"Set if there are more hops than are listed. The sources are complete."`
}

// Hop is a column, or a table's rows, on the way.
type Hop struct {
	Input       Input    `json:"input"`
	Distance    int      `json:"distance" doc:"1 for an input of the column itself."`
	Required    bool     `json:"required,omitempty"`
	Origins     []Origin `json:"origins,omitempty" doc:"A source has none."`
	Checks      []Rule   `json:"checks,omitempty"`
	TableChecks []Rule   `json:"table_checks,omitempty"`
}

// Summary says in a line where the lineage ends.
func (l *Lineage) Summary() string {
	var ends []string
	for _, source := range l.Sources {
		ends = append(ends, source.String())
	}
	switch {
	case len(ends) == 0 && l.Doubted:
		return "Leads back to where Weir cannot tell"
	case len(ends) == 0:
		return "Leads back to no file or source"
	case l.Doubted:
		return "Leads back to " + lists.Some(ends) + ", and to where Weir cannot tell"
	}
	return "Leads back to " + lists.Some(ends)
}

// Traced gives a table with the lineage of each column. It is nil if the definitions name no such table.
func (c *Catalogue) Traced(name Name) *Table {
	t := c.tables[c.key(name)]
	if t == nil {
		return nil
	}
	for i, column := range t.Columns {
		t.Columns[i].Lineage = c.trace(Input{Connection: t.Connection, Table: t.Name, Column: column.Name}, column.Origins)
	}
	t.eachOrigin(func(origin *Origin) { origin.SQL = origin.sql })
	return t
}

// WithholdSQL takes out the whole queries and scripts.
func (t *Table) WithholdSQL() {
	t.eachOrigin(func(origin *Origin) { origin.SQL = "" })
	for i := range t.Writers {
		t.Writers[i].SQL = ""
	}
}

func (t *Table) eachOrigin(change func(*Origin)) {
	lists := [][]Origin{t.OtherColumns}
	for _, column := range t.Columns {
		lists = append(lists, column.Origins)
		if column.Lineage != nil {
			for _, hop := range column.Lineage.Hops {
				lists = append(lists, hop.Origins)
			}
		}
	}
	for _, origins := range lists {
		for i := range origins {
			change(&origins[i])
		}
	}
}

func (c *Catalogue) trace(start Input, origins []Origin) *Lineage {
	l, seen := &Lineage{}, map[Input]bool{}
	isNew := func(input Input) bool {
		input.Column = columnKey(input.Column)
		was := seen[input]
		seen[input] = true
		return !was
	}
	isNew(start)
	hops := []Hop{{Input: start, Origins: origins}}
	for i := 0; i < len(hops); i++ {
		if i > 0 && !slices.ContainsFunc(hops[i].Origins, hops[i].isFilledBy) {
			l.Sources = append(l.Sources, hops[i].Input)
		}
		for _, origin := range hops[i].Origins {
			l.Doubted = l.Doubted || len(origin.Doubts) > 0
			for _, input := range origin.Inputs {
				switch {
				case !isNew(input):
				case input.File != "":
					l.Sources = append(l.Sources, input)
				default:
					hops = append(hops, c.hop(input, hops[i].Distance+1))
				}
			}
		}
	}
	l.Hops, l.Cut = hops[1:min(len(hops), maxHops+1)], len(hops) > maxHops+1
	return l
}

// isFilledBy is false of an origin that only changes what the column had, as an update may.
func (h Hop) isFilledBy(origin Origin) bool {
	return !slices.ContainsFunc(origin.Inputs, func(input Input) bool { return input == h.Input })
}

func (c *Catalogue) hop(input Input, distance int) Hop {
	t := c.table(Name{input.Connection, input.Table})
	hop := Hop{Input: input, Distance: distance, Origins: t.rows, TableChecks: t.Checks}
	if input.Column != "" {
		column := t.column(input.Column)
		hop.Required, hop.Origins, hop.Checks = column.Required, column.Origins, column.Checks
	}
	if input.Step != "" {
		hop.Origins = slices.DeleteFunc(slices.Clone(hop.Origins), func(origin Origin) bool {
			return !slices.Contains(origin.Steps, input.Step)
		})
	}
	return hop
}
