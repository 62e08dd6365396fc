package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

func (s *session) Describe(ctx context.Context, name string) (warehouse.Table, error) {
	parts := warehouse.SplitName(name)
	schema := "main"
	bare := dialect.Stored(parts[len(parts)-1])
	if len(parts) > 1 {
		schema = dialect.Stored(parts[0])
	}
	if len(parts) > 2 || !strings.EqualFold(schema, "main") {
		return warehouse.Table{},
			fmt.Errorf("SQLite has no schemas, so it cannot hold %s; name the table %s",
				name, strings.ReplaceAll(name, ".", "_"))
	}
	found, err := warehouse.All(ctx, s, fmt.Sprintf(
		`select name, type, "notnull", dflt_value is not null, hidden, pk,
		(select name from sqlite_schema where name = %[1]s collate nocase and type in ('table', 'view')) from pragma_table_xinfo(%[1]s, 'main')`, literal(bare)))
	if err != nil {
		return warehouse.Table{}, err
	}
	if len(found) == 0 {
		return warehouse.Table{}, warehouse.NoTable(ctx, s, dialect.Written(bare))
	}
	table := warehouse.Table{SQL: "main." + dialect.Quote(cmp.Or(warehouse.Text(found[0][6]), bare))}
	wideTypes, err := s.wideColumns(ctx, table.SQL)
	if err != nil {
		return warehouse.Table{}, err
	}
	for i, row := range found {
		row[1] = new(cmp.Or(wideTypes[i], *row[1]))
		// An integer primary key turns a NULL into a new number.
		numbered := *row[5] != "0" && strings.EqualFold(*row[1], "integer")
		column := warehouse.Column{
			Name: *row[0], Native: *row[1], Type: typeOf(*row[1]),
			NotNull: *row[2] == "1" || numbered, HasDefault: *row[3] == "1" || numbered, Generated: *row[4] != "0",
		}
		column.Untyped, column.Check = column.Type.Kind == rows.Other, checkFor(column)
		table.Columns = append(table.Columns, column)
	}
	return table, nil
}

var (
	numberPattern = regexp.MustCompile(`^\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*$`)
	plainPattern  = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?$`)
)

// checkFor guards the columns in which SQLite turns whatever looks like a number into an INTEGER or a REAL.
func checkFor(column warehouse.Column) func([]byte) error {
	switch t := column.Type; {
	case affinityOf(column.Native) < integerAffinity:
		return nil
	case t.Kind == rows.Other:
		return func(text []byte) error {
			if numberPattern.Match(text) && !plainPattern.Match(text) {
				return fmt.Errorf("would be turned into a number, since the column is declared %s and not text",
					column.Native)
			}
			if plainPattern.Match(text) {
				return fitsReal(text)
			}
			return nil
		}
	case t.Kind == rows.Decimal && (t.Precision == 0 || t.Precision > exactDigits):
		return fitsReal
	}
	return nil
}

func fitsReal(number []byte) error {
	whole, decimals, pointed := strings.Cut(string(number), ".")
	if !pointed {
		if _, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return nil
		}
	}
	const smallestPlace = 300
	if len(decimals) > smallestPlace || len(strings.TrimLeft(whole+
		strings.TrimRight(decimals, "0"), "-0")) > exactDigits {
		return fmt.Errorf("has more than the %d digits that SQLite keeps in this column, and would be rounded",
			exactDigits)
	}
	return nil
}

// typeOf reads a declared type: first the names that say more than an affinity, then by SQLite's rules of affinity.
func typeOf(declared string) rows.Type {
	name, limits, _ := strings.Cut(strings.ToLower(declared), "(")
	first, second, _ := strings.Cut(strings.TrimSuffix(limits, ")"), ",")
	size, _ := strconv.Atoi(strings.TrimSpace(first))
	scale, _ := strconv.Atoi(strings.TrimSpace(second))
	switch strings.TrimSpace(name) {
	case "decimal", "numeric", "number", wide.Type:
		return rows.Type{Kind: rows.Decimal, Precision: size, Scale: scale}
	case "bool", "boolean":
		return rows.Type{Kind: rows.Bool}
	case "date":
		return rows.Type{Kind: rows.Date}
	case "timestamp", "datetime":
		return rows.Type{Kind: rows.Timestamp}
	case "timestamptz", "timestamp with time zone":
		return rows.Type{Kind: rows.TimestampTZ}
	}
	switch affinityOf(declared) {
	case integerAffinity:
		if strings.Contains(name, "point") || strings.Contains(name, "interval") {
			return rows.Type{}
		}
		return rows.Type{Kind: rows.Int}
	case textAffinity:
		return rows.Type{Kind: rows.Text, Length: size}
	case realAffinity:
		return rows.Type{Kind: rows.Float}
	}
	if strings.Contains(name, "blob") {
		return rows.Type{Kind: rows.Bytes}
	}
	return rows.Type{}
}

// affinity is what SQLite converts a column's values to when it can.
type affinity uint8

const (
	noAffinity affinity = iota
	textAffinity
	integerAffinity
	realAffinity
	numericAffinity
)

func affinityOf(declared string) affinity {
	name := strings.ToLower(declared)
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("int"):
		return integerAffinity
	case has("char") || has("clob") || has("text"):
		return textAffinity
	case has("blob") || name == "":
		return noAffinity
	case has("real") || has("floa") || has("doub"): //nolint:misspell // SQLite looks for these four letters.
		return realAffinity
	}
	return numericAffinity
}
