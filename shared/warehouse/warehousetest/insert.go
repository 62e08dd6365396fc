package warehousetest

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// create makes the table t, with the columns c0, c1 and so on.
func (s suite) create(types ...string) warehouse.Table {
	s.Helper()
	var definitions []string
	for i, name := range types {
		t, err := rows.ParseType(name)
		s.must(err)
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, s.db.Dialect().TypeName(t)))
	}
	if s.exists("t") {
		s.define("drop table t")
	}
	s.define(s.db.Dialect().CreateTable("t", strings.Join(definitions, ", ")))
	return s.describe("t")
}

// insert takes the cells of one row after another, as text.
func (s suite) insert(into warehouse.Insertion, cells ...string) error {
	s.Helper()
	batch := rows.NewBatch()
	batch.Width = len(into.Columns)
	for i, cell := range cells {
		parser, err := rows.NewParser(into.Columns[i%batch.Width].Type, rows.Notation{Decimal: '.'})
		s.must(err)
		v := rows.Value{Null: true}
		if cell != "NULL" {
			s.must(parser.Parse([]byte(cell), &v))
		}
		batch.Values = append(batch.Values, v)
	}
	want := int64(batch.Len())
	into.Next = warehouse.Once(batch)
	return s.db.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
		taken, err := tx.Insert(s.Context(), into)
		if err == nil && taken != want {
			s.Errorf("the table took %d of %d rows", taken, want)
		}
		return err
	})
}

func describe(s suite) {
	types := []string{
		"text", "int", "decimal(12,2)", "decimal(30,5)", "float", "bool", "date", "timestamp", "timestamptz", "bytes",
	}
	for i, column := range s.create(types...).Columns {
		// Not every engine has a type for truths, and Oracle's date has a time.
		standIn := types[i] == "bool" && column.Type.Kind == rows.Int || types[i] == "date" && column.Native == "date"
		if column.Type.String() != types[i] && !standIn || column.NotNull || column.HasDefault {
			s.Errorf("%s came back as %+v", types[i], column)
		}
	}
	s.define("create table u (a varchar(4) default 'x' not null, " + s.quirks.Computed + ")")
	s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
		if _, err := reader.Describe(s.Context(), "missing"); !errors.Is(err, warehouse.ErrNoTable) {
			s.Errorf("a missing table gave %v", err)
		}
		u, err := reader.Describe(s.Context(), "u")
		s.must(err)
		a := u.Columns[0]
		if a.Type.Length != 4 || !a.NotNull || !a.HasDefault || a.Generated || !u.Columns[1].Generated {
			s.Errorf("got %+v", u)
		}
		return nil
	}))
}

func insert(s suite) {
	table := s.create("text", "int", "float", "bool", "date", "timestamp", "bytes", "int")
	into := warehouse.Insertion{
		Table: table.SQL, Columns: table.Columns[:7],
		Constants: []warehouse.Constant{{Column: table.Columns[7], Value: rows.Value{Int: 1<<62 + 1}}},
	}
	for _, row := range []string{
		"007|9223372036854775807|0.30000000000000004|true|0001-01-01|9999-12-31 23:59:59.999999|\\x00ff",
		"|-1|-2.5|false|2000-01-01|1999-12-31 23:59:59|\\x",
		"NULL|NULL|NULL|NULL|NULL|NULL|NULL",
	} {
		for _, truth := range []string{"true", "false"} {
			row = strings.Replace(row, truth, s.written(truth, rows.Type{Kind: rows.Bool}, table.Columns[3]), 1)
		}
		s.must(s.transact("delete from t"))
		s.must(s.insert(into, strings.Split(row, "|")...))
		if table.Columns[4].Type.Kind == rows.Timestamp {
			row = strings.Replace(row, "-01|", "-01 00:00:00|", 1)
		}
		s.expect("select * from t", s.stored(row)+"|4611686018427387905")
	}
}

func decimals(s suite) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{15, 0}, {15, 2}, {15, 15}, {18, 3}, {19, 1}, {60, 29}} {
		precision, scale := size[0], size[1]
		table := s.create("int", fmt.Sprintf("decimal(%d,%d)", precision, scale))
		var cells, want []string
		var total big.Rat
		for id := range 600 {
			digits := func(most int) (text string) {
				for range random.IntN(most + 1) {
					text += string("0001234567899"[random.IntN(13)])
				}
				return text
			}
			written := []string{"0", "-0"}[id%2] + digits(precision-scale) + "." + digits(scale)
			exact, _ := new(big.Rat).SetString(written)
			if table.Columns[1].Type.Kind != rows.Decimal {
				written = exact.FloatString(scale)
			}
			total.Add(&total, exact)
			cells = append(cells, strconv.Itoa(id), written)
			want = append(want, exact.FloatString(scale))
			if s.quirks.TrimsDecimals && table.Columns[1].Type.Kind == rows.Decimal {
				places, _ := exact.FloatPrec()
				want[id] = exact.FloatString(places)
			}
		}
		s.must(s.insert(warehouse.Insertion{Table: table.SQL, Columns: table.Columns}, cells...))
		s.expect("select c1 from t order by c0", strings.Join(want, "; "))
		s.must(s.db.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
			sum, err := tx.Sum(s.Context(), table.SQL, table.Columns[1], "c0 >= 0")
			if err == nil && sum.Text(scale) != total.FloatString(scale) {
				s.Errorf("the sum is %s, want %s", sum.Text(scale), total.FloatString(scale))
			}
			return err
		}))
	}
}

func refusedRow(s suite) {
	table := s.create("int")
	s.define("create unique index once on t (c0)")
	cells := make([]string, 2000)
	for i := range cells {
		cells[i] = strconv.Itoa(i % 700)
	}
	err := s.insert(warehouse.Insertion{Table: table.SQL, Columns: table.Columns}, cells...)
	refused, ok := errors.AsType[*warehouse.RowError](err)
	if err == nil || !s.quirks.UnnamedRow && (!ok || refused.Row != 700) {
		s.Errorf("got %#v", err)
	}
	s.expect("select count(*) from t", "0")
}
