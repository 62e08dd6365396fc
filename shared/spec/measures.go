package spec

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Metric only records its numbers, unless it has a bound.
type Metric struct {
	// Value is an aggregate over the audited rows, such as sum(charge), or a mapping of names to several.
	Value Formulas `json:"value,omitempty"`
	// SQL is a query, in place of Value. Each of its columns that is not in By is an indicator.
	SQL string `json:"sql,omitempty"`
	// By names columns. Each combination of their values is measured and judged by itself.
	By []string `json:"by,omitempty"`
	// Min is the least value allowed.
	Min *Scalar `json:"min,omitempty"`
	// Max is the greatest value allowed.
	Max *Scalar `json:"max,omitempty"`
	// Change bounds the difference from an earlier cycle. A list can bound it from both.
	Change []Change `json:"change,omitempty"`
}

// Formulas are a metric's aggregates, in the order written.
type Formulas []Formula

// Formula has no name if it is written by itself.
type Formula struct {
	Name string `json:"name,omitempty"`
	SQL  string `json:"sql"`
}

func (f Formulas) String() string {
	parts := make([]string, len(f))
	for i, one := range f {
		parts[i] = one.SQL
		if one.Name != "" {
			parts[i] += " as " + one.Name
		}
	}
	return strings.Join(parts, ", ")
}

// Baseline names the cycle with which a number is compared.
type Baseline string

// The baselines.
const (
	Previous Baseline = "previous"
	LastYear Baseline = "last_year"
)

// Change bounds how far a metric moves.
type Change struct {
	// Vs is previous or last_year. Default: previous.
	Vs Baseline `json:"vs,omitempty"`
	// Within is the greatest rise or fall allowed: a percentage such as 5%, or an amount. Without it, the change is only recorded.
	Within Scalar `json:"within,omitempty"`
}

// Reconcile needs two queries to give the same numbers.
type Reconcile struct {
	// Left is the query whose numbers are checked.
	Left Side `json:"left"`
	// Right is the query that they should agree with.
	Right Side `json:"right"`
	// By names the columns that form the key. Without it, each query returns one row.
	By []string `json:"by,omitempty"`
	// Within is the greatest difference allowed: an amount, or a percentage of the right side. Default: 0.
	Within Scalar `json:"within,omitempty"`
}

// Side is one query of a reconciliation.
type Side struct {
	// Connection names the database. Default: the audit's.
	Connection string `json:"connection,omitempty"`
	// SQL returns counts or sums.
	SQL string `json:"sql"`
}

// Report is a cross table, with subtotals and a grand total.
type Report struct {
	// Name is unique among the audit's reports, and finds the same report in earlier cycles.
	Name string `json:"name"`
	// Rows names the columns whose values go down the side, the outermost first.
	Rows []string `json:"rows,omitempty"`
	// Columns names the column whose values go across the top.
	Columns []string `json:"columns,omitempty"`
	// Value is an aggregate. Default: count(*).
	Value string `json:"value,omitempty"`
	// Table replaces the audit's table, and with it the audit's where.
	Table string `json:"table,omitempty"`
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
