package parquet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/rows"
)

func TestTypes(t *testing.T) {
	const julian = 2461375 // 2026-11-30
	minusOne := [16]byte(slices.Repeat([]byte{0xff}, 16))
	for want, content := range map[string]string{
		"bool: true; ∅; false": column(t, library.Leaf(library.BooleanType), true, nil, false),
		"int: -128":            column(t, library.Int(8), int32(-128)),
		"int: 4294967295":      column(t, library.Uint(32), int32(-1)),

		"decimal(20,0): 18446744073709551615; 7": column(t, library.Uint(64), int64(-1), int64(7)),
		"float: 0.1; NaN":                        column(t, library.Leaf(library.FloatType), float32(0.1), float32(math.NaN())),
		"float: 5e-324; -Inf":                    column(t, library.Leaf(library.DoubleType), 5e-324, math.Inf(-1)),

		"decimal(5,2): -0.01; 999.99; 1000.00": column(t, library.Decimal(2, 5, library.Int32Type), int32(-1), int32(99999), int32(100000)),
		"decimal(18,18): 0.000000000000000012": column(t, library.Decimal(18, 18, library.Int64Type), int64(12)),
		"decimal(38,20): -0.00000000000000000001; 13292279957849158.72903807060280344576": column(t,
			library.Decimal(20, 38, library.FixedLenByteArrayType(16)), minusOne, [16]byte{1}),
		"decimal(12,2): -0.02; 2.56": column(t, library.Decimal(2, 12, library.FixedLenByteArrayType(6)),
			[6]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xfe}, [6]byte{4: 1}),
		"decimal(30,1): -12.8; 12.8; -236118324143482260684.8": column(t,
			library.Decimal(1, 30, library.ByteArrayType), []byte{0x80}, []byte{0, 0x80}, []byte{0x80, 8: 0}),

		"date: 1969-12-31; 5881580-07-11":    column(t, library.Date(), int32(-1), int32(math.MaxInt32)),
		"timestamp: 1969-12-31 23:59:59.999": column(t, library.TimestampAdjusted(library.Millisecond, false), int64(-1)),
		"timestamptz: 1970-01-01 00:00:00.000001+00:00; 1969-12-31 23:59:59.999999999+00:00": column(t,
			library.Timestamp(library.Nanosecond), int64(1000), int64(-1)),
		"timestamp: 2026-11-30 00:00:01.5; 2026-11-30 00:00:00.000000001": column(t,
			library.Leaf(library.Int96Type), deprecated.Int96{1.5e9, 0, julian}, deprecated.Int96{1, 0, julian}),
		"text: 00:00:01.5; 24:00:00": column(t, library.Time(library.Millisecond), int32(1500), int32(86_400_000)),

		"text: 01020000-0000-0000-0000-0000000000ff": column(t, library.UUID(), [16]byte{1, 2, 15: 0xff}),
		`bytes: \x00ff; \x`:                          column(t, library.Leaf(library.ByteArrayType), []byte{0, 0xff}, []byte{}),
		"text: 中; ; ∅":                               column(t, library.String(), "中", "", nil),
		// Together the two halves would be valid.
		"text: unreadable; unreadable": column(t, library.String(), "\xe4\xb8", "\xad"),
		"int: ":                        column(t, library.Int(64)),
	} {
		reads(t, content, want)
	}
}

func TestTypesOfOldWriters(t *testing.T) {
	old := func(footer *format.FileMetaData) { footer.Schema[1].LogicalType = format.LogicalType{} }
	for want, content := range map[string]string{
		"text: a":            column(t, library.String(), "a"),
		"decimal(5,2): 0.12": column(t, library.Decimal(2, 5, library.Int32Type), int32(12)),
		"int: 4294967295":    column(t, library.Uint(32), int32(-1)),
		"date: 1970-01-02":   column(t, library.Date(), int32(1)),

		"timestamptz: 1970-01-01 00:00:01+00:00": column(t, library.Timestamp(library.Millisecond), int64(1000)),
	} {
		reads(t, withFooter(t, content, old), want)
	}
}

// DuckDB writes 32-bit values as the library does 64-bit ones.
func TestDeltasWiderThanTheirValues(t *testing.T) {
	content := column(t, library.Encoded(library.Leaf(library.Int64Type), &library.DeltaBinaryPacked),
		int64(math.MinInt32), int64(math.MaxInt32), int64(0), int64(-1564498681), int64(158171119))
	reads(t, withFooter(t, content, func(footer *format.FileMetaData) {
		footer.Schema[1].Type.V, footer.RowGroups[0].Columns[0].MetaData.Type = format.Int32, format.Int32
		footer.Schema[1].LogicalType, footer.Schema[1].ConvertedType.Valid = format.LogicalType{}, false
	}), "int: -2147483648; 2147483647; 0; -1564498681; 158171119")
}

type leg struct {
	To    *string `parquet:"to,optional" json:"to"`
	Flags []bool  `parquet:"flags,list" json:"flags"`
}

type call struct {
	ID    int64            `parquet:"id,delta"`
	City  string           `parquet:"city,dict"`
	First *leg             `parquet:"first,optional"`
	Legs  []leg            `parquet:"legs,list"`
	Bare  []int32          `parquet:"bare"`
	Tags  map[int32]string `parquet:"tags"`
}

func randomCalls(count int) (calls []call, want []string) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return []string{"", "芜湖", `"\`, "a\nb"}[random.IntN(4)] }
	newLeg := func() leg {
		made := leg{Flags: slices.Repeat([]bool{random.IntN(2) == 0}, random.IntN(3))}
		if random.IntN(3) > 0 {
			made.To = new(word())
		}
		return made
	}
	for id := range count {
		c := call{ID: int64(id), City: word(), Legs: []leg{}, Bare: []int32{}, Tags: map[int32]string{}}
		if random.IntN(2) == 0 {
			c.First, c.Tags[int32(id)] = new(newLeg()), word()
		}
		for range random.IntN(4) {
			c.Legs, c.Bare = append(c.Legs, newLeg()), append(c.Bare, random.Int32())
		}
		line := fmt.Sprint(c.ID, "|", c.City)
		for _, nested := range []any{c.First, c.Legs, c.Bare, c.Tags} {
			encoded, _ := json.Marshal(nested)
			line += "|" + string(encoded)
		}
		calls, want = append(calls, c), append(want, strings.Replace(line, "|null|", "|∅|", 1))
	}
	return calls, want
}

var codecs = []compress.Codec{
	&library.Uncompressed, &library.Snappy, &library.Gzip, &library.Zstd, &library.Lz4Raw, &library.Brotli,
}

func TestNestedValuesInEveryLayout(t *testing.T) {
	calls, want := randomCalls(400)
	for _, codec := range codecs {
		for version := 1; version <= 2; version++ {
			reads(t, formatstest.Parquet(t, calls, library.Compression(codec), library.DataPageVersion(version),
				library.PageBufferSize(200), library.MaxRowsPerRowGroup(150)),
				"int|text|text|text|text|text: "+strings.Join(want, "; "))
		}
	}
}

func TestResumingAnywhere(t *testing.T) {
	calls, want := randomCalls(300)
	content := formatstest.Parquet(t, calls, library.PageBufferSize(200), library.MaxRowsPerRowGroup(100))
	for _, done := range []int{0, 1, 99, 100, 101, 250, 300} {
		reader, err := open(content, strings.NewReader(content))
		formatstest.Must(t, err)
		formatstest.Must(t, reader.(formats.Pauser).Resume(formats.Position{Line: int64(done + 1)}, nil))
		if got, err := lines(reader, len(want)); err != nil || !slices.Equal(got, want[done:]) {
			t.Errorf("after %d rows there are %d more, and %v", done, len(got), err)
		}
	}
}

// counted is a file that counts what is read of it, and fails once that is more than most.
type counted struct {
	*strings.Reader
	bytes, requests atomic.Int64
	most            int64
}

var errOffline = errors.New("offline")

func (c *counted) ReadAt(p []byte, offset int64) (int, error) {
	c.requests.Add(1)
	if c.bytes.Add(int64(len(p))) > c.most {
		return 0, errOffline
	}
	return c.Reader.ReadAt(p, offset)
}

func TestOnlyWantedColumnsAreFetchedInFewRequests(t *testing.T) {
	type wide struct {
		ID   int64  `parquet:"id"`
		Note string `parquet:"note"`
	}
	all := slices.Repeat([]wide{{7, strings.Repeat("x", 500)}}, 10_000)
	for groupRows, most := range map[int64]int64{100: 6 << 20, 10_000: 200 << 10} {
		content := formatstest.Parquet(t, all, library.MaxRowsPerRowGroup(groupRows))
		read := func(file *counted) ([]string, error) {
			reader, err := open(content, file)
			if err != nil {
				return nil, err
			}
			reader.(formats.Chooser).Choose(formats.Choice{Into: map[int]rows.Type{0: {Kind: rows.Int}}})
			return lines(reader, len(all)+1)
		}
		file := &counted{Reader: strings.NewReader(content), most: most}
		if got, err := read(file); err != nil || len(got) != len(all) || got[0] != "7|∅" || file.requests.Load() > 4 {
			t.Errorf("%d rows in %d requests, and %v", len(got), file.requests.Load(), err)
		}
		if _, err := read(&counted{Reader: strings.NewReader(content), most: file.bytes.Load() - 1}); !errors.Is(err, errOffline) {
			t.Errorf("a failed request gave %v", err)
		}
	}
}
