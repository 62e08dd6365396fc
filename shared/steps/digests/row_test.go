package digests

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

func TestTimesIsMultiplication(t *testing.T) {
	number := func(s Sum) *big.Int {
		n := new(big.Int)
		for i, word := range s.Hashes {
			n.Add(n, new(big.Int).Lsh(new(big.Int).SetUint64(word), uint(64*i)))
		}
		return n
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var a, b Sum
		for i := range a.Hashes {
			// Words of all ones make the carries run furthest.
			a.Hashes[i] = random.Uint64() | -random.Uint64N(2)
			b.Hashes[i] = random.Uint64() | -random.Uint64N(2)
		}
		want := new(big.Int).Mul(number(a), number(b))
		if want.Mod(want, new(big.Int).Lsh(big.NewInt(1), 512)); number(a.times(b)).Cmp(want) != 0 {
			t.Fatalf("%v times %v gave %v", a.Hashes, b.Hashes, a.times(b).Hashes)
		}
	}
}

// Certificates hold digests, so this value must never change.
func TestTheDigestOfARowIsAStoredFormat(t *testing.T) {
	var columns []warehouse.Column
	var names []string
	for _, kind := range []rows.Kind{rows.Text, rows.Int, rows.Decimal, rows.Float, rows.Date, rows.Timestamp, rows.Bool} {
		columns = append(columns, warehouse.Column{Name: kind.String(), Type: rows.Type{Kind: kind}})
		names = append(names, kind.String())
	}
	columns = append(columns, warehouse.Column{Name: "etl_load", Type: rows.Type{Kind: rows.Int}})
	hasher := newRowHasher(warehouse.Dialect{}, columns, append(names, "etl_load", "lost"))
	const want = "1:AQAAAAAAAACkzdr3l-V6PHmyPsJI9ViJ5kypz8BbILmHtxcuLYi6dg8--bFxJm4ldReJqm1bkqa6ehnY9M0VJAKHlGLdxmql"
	for _, decimal := range []rows.Value{{Int: -150, Scale: 2}, {Text: []byte("-1.50000000000000000000"), Scale: 20}} {
		row := []rows.Value{{Text: []byte("蚌埠")}, {Int: 7}, decimal, {Int: 1 << 62}, {Int: 20_000}, {Int: -1}, {Null: true}, {Int: 9}}
		if got := hasher.hash(row).String(); got != want {
			t.Errorf("the digest is %s", got)
		}
	}
}
