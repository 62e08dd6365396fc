package spec

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Baseline names the cycle with which a number is compared.
type Baseline string

// The baselines.
const (
	Previous Baseline = "previous"
	LastYear Baseline = "last_year"
)

// Report is a cross table, with subtotals and a grand total.
type Report struct {
	// Name is unique among the audit's reports, and finds the same report in earlier cycles.
	Name string `json:"name"`
	// Rows names the columns whose values go down the side, the outermost first.
	Rows []string `json:"rows,omitempty" form:"common,columns"`
	// Columns names the column whose values go across the top.
	Columns []string `json:"columns,omitempty" form:"common,columns"`
	// Value is an aggregate. Default: count(*).
	Value string `json:"value,omitempty" form:"common"`
	// Table replaces the audit's table, and with it the audit's where.
	Table string `json:"table,omitempty" form:"rare"`
	// Where replaces the audit's where.
	Where string `json:"where,omitempty"`
	// Outliers says which cells are marked. A mark holds nothing back.
	Outliers Outliers `json:"outliers,omitzero"`
}

// Outliers are the changes beyond which a report's cell is marked, each a percentage or an amount.
type Outliers struct {
	// Previous is for the change from the previous cycle. Default: 5%.
	Previous Scalar `json:"previous,omitempty"`
	// LastYear is for the change from the same cycle last year. Default: 20%.
	LastYear Scalar `json:"last_year,omitempty"`
}

// Tolerance is how far one number may be from another.
type Tolerance struct {
	text    string
	size    *big.Rat
	percent bool
}

var tolerancePattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(%?)$`)

// ParseTolerance reads an amount or a percentage.
func ParseTolerance(text string) (Tolerance, error) {
	match := tolerancePattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Tolerance{}, fmt.Errorf("%q is neither a percentage, like 5%%, nor an amount, like 0.01", text)
	}
	size, _ := new(big.Rat).SetString(match[1])
	return Tolerance{text: match[1] + match[2], size: size, percent: match[2] != ""}, nil
}

func (t Tolerance) String() string { return t.text }

// Allows tells whether value is near enough to base. No percentage allows a change from zero.
func (t Tolerance) Allows(value, base *big.Rat) bool {
	gap := new(big.Rat).Sub(value, base)
	return gap.Abs(gap).Cmp(t.Margin(base)) <= 0
}

// Margin is how far a value may be from base.
func (t Tolerance) Margin(base *big.Rat) *big.Rat {
	margin := new(big.Rat).Set(t.size)
	if t.percent {
		margin.Mul(margin, base).Quo(margin, big.NewRat(100, 1)).Abs(margin)
	}
	return margin
}
