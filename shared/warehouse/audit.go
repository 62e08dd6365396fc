package warehouse

// RawRows is Rows that can tell rows apart more quickly, and more finely, than by their text.
type RawRows interface {
	// AppendRow appends bytes that differ for any two different rows of one query.
	AppendRow(to []byte) []byte
}

// Lender is Rows that can give a row's values without allocating, as Values must.
type Lender interface {
	// Lend is Values, but the next call writes over the slice and what it points to.
	Lend() []*string
}

// Inexact is a Reader whose engine computes decimals as floats.
type Inexact interface {
	// Exact rewrites a query so that, on this reader, its sums, averages, +, - and * are exact.
	Exact(query string) (string, error)
	// Extreme names the aggregate that stands for min or max on decimals, in a query that has passed through Exact.
	Extreme(function string) string
}

// LooseRows is Rows in which a column of kind Other may hold a number in one row and text in the next.
type LooseRows interface {
	// IsNumber tells whether a column of the current row holds a number.
	IsNumber(column int) bool
}
