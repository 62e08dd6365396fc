package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// columnsQuery reads one table of the catalogue, since planning a join takes longer than most of Weir's statements.
const columnsQuery = `select attname, format_type(atttypid, atttypmod), atttypid, atttypmod, attnotnull,
	atthasdef or attidentity <> '', attgenerated <> '',
	to_json((pg_identify_object_as_address('pg_class'::regclass, attrelid, 0)).object_names), attrelid
from pg_attribute where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped order by attnum`

// baseQuery follows a domain down to the type that it rests on, and gives any other type as it is.
const baseQuery = `with recursive base as (
	select %d::oid as type, %d as modifier, false as required, false as filled
	union all
	select typbasetype, typtypmod, required or typnotnull, filled or typdefault is not null
	from base join pg_type on pg_type.oid = base.type and typtype = 'd'
)
select type, modifier, required, filled, typcategory = 'A',
	(select json_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid = type)
from base join pg_type on pg_type.oid = base.type and typtype <> 'd'`

func describe(ctx context.Context, reader warehouse.Reader, name string) (_ warehouse.Table, oid string, _ error) {
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(columnsQuery, literal(dialect.Table(name))))
	if err != nil {
		return warehouse.Table{}, "", err
	}
	if len(found) == 0 {
		return warehouse.Table{}, "", warehouse.NoTable(ctx, reader, name)
	}
	var path [2]string
	if err := json.Unmarshal([]byte(*found[0][7]), &path); err != nil {
		return warehouse.Table{}, "", err
	}
	table := warehouse.Table{SQL: dialect.Quote(path[0]) + "." + dialect.Quote(path[1])}
	for _, row := range found {
		typeOID, modifier := parseType(*row[2], *row[3])
		column := warehouse.Column{
			Name: *row[0], Native: *row[1], Type: typeOf(typeOID, modifier),
			NotNull: *row[4] == "true", HasDefault: *row[5] == "true", Generated: *row[6] == "true",
		}
		if column.Type.Kind == rows.Other {
			if err := describeOther(ctx, reader, &column, typeOID, modifier); err != nil {
				return warehouse.Table{}, "", err
			}
		}
		table.Columns = append(table.Columns, column)
	}
	return table, *found[0][8], nil
}

// describeOther completes a column whose type is not one of Weir's, though it may be a domain of one.
func describeOther(ctx context.Context, reader warehouse.Reader, column *warehouse.Column, oid uint32, modifier int) error {
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(baseQuery, oid, modifier))
	if err != nil || len(found) == 0 {
		return cmp.Or(err, fmt.Errorf("the type of the column %s was dropped", column.Name))
	}
	base := found[0]
	oid, modifier = parseType(*base[0], *base[1])
	column.Type = typeOf(oid, modifier)
	column.NotNull = column.NotNull || *base[2] == "true"
	column.HasDefault = column.HasDefault || *base[3] == "true"
	switch isArray, enumLabels := *base[4] == "true", base[5]; {
	case enumLabels != nil:
		var labels []string
		if err := json.Unmarshal([]byte(*enumLabels), &labels); err != nil {
			return err
		}
		column.Check = oneOf(labels)
	case isArray && modifier >= 0:
		column.Check = lossy(column.Native)
	case oid == moneyOID:
		column.Check, err = checkMoney(ctx, reader)
	default:
		column.Check = checkFor(oid, modifier, column.Native)
	}
	return err
}

const moneyOID, moneyArrayOID = 790, 791

// amountPattern leaves out commas that are not between thousands, which the server would ignore: 12,34 would be 1234.
var amountPattern = regexp.MustCompile(`^[^\d.,]*(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d*)?[^\d.,]*$`)

func checkMoney(ctx context.Context, reader warehouse.Reader) (func([]byte) error, error) {
	found, err := warehouse.All(ctx, reader, moneyScale)
	if err != nil {
		return nil, err
	}
	scale, err := strconv.Atoi(*found[0][0])
	amount, fits := warehouse.Require(amountPattern.Match, "is not an amount such as 1,234.50"), warehouse.DecimalsUpTo(scale)
	return func(text []byte) error { return cmp.Or(amount(text), fits(text)) }, err
}

func parseType(oidText, modifierText string) (oid uint32, modifier int) {
	number, _ := strconv.ParseUint(oidText, 10, 32)
	modifier, _ = strconv.Atoi(modifierText)
	return uint32(number), modifier
}

// modifierHeader is added by the server to the limits of numeric and character types.
const modifierHeader = 4

func typeOf(oid uint32, modifier int) rows.Type {
	switch oid {
	case pgtype.TextOID:
		return rows.Type{Kind: rows.Text}
	case pgtype.VarcharOID, pgtype.BPCharOID:
		return rows.Type{Kind: rows.Text, Length: max(modifier-modifierHeader, 0)}
	case pgtype.Int2OID:
		return rows.Type{Kind: rows.Int, Bits: 16}
	case pgtype.Int4OID:
		return rows.Type{Kind: rows.Int, Bits: 32}
	case pgtype.Int8OID:
		return rows.Type{Kind: rows.Int}
	case pgtype.NumericOID:
		if modifier < modifierHeader {
			return rows.Type{Kind: rows.Decimal}
		}
		// The scale is a signed number of 11 bits.
		limits := modifier - modifierHeader
		return rows.Type{Kind: rows.Decimal, Precision: limits >> 16, Scale: (limits&0x7ff ^ 0x400) - 0x400}
	case pgtype.Float4OID:
		return rows.Type{Kind: rows.Float, Bits: 32}
	case pgtype.Float8OID:
		return rows.Type{Kind: rows.Float}
	case pgtype.BoolOID:
		return rows.Type{Kind: rows.Bool}
	case pgtype.DateOID:
		return rows.Type{Kind: rows.Date}
	case pgtype.TimestampOID:
		return rows.Type{Kind: rows.Timestamp, Tick: tick(modifier)}
	case pgtype.TimestamptzOID:
		return rows.Type{Kind: rows.TimestampTZ, Tick: tick(modifier)}
	case pgtype.ByteaOID:
		return rows.Type{Kind: rows.Bytes}
	}
	return rows.Type{}
}

func tick(digits int) int64 {
	if digits < 0 {
		return 0
	}
	return int64(math.Pow10(6 - digits))
}

var uuidPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:[[:xdigit:]]{4}-?){7}[[:xdigit:]]{4}|\{(?:[[:xdigit:]]{4}-?){7}[[:xdigit:]]{4}\})$`)
})

// checkFor makes a Column.Check. It covers the types whose bad values are worth rejecting one by one, and those that
// the server would round or cut without a word. For the rest, the server's refusal fails the load.
func checkFor(oid uint32, modifier int, native string) func([]byte) error {
	switch oid {
	case pgtype.UUIDOID:
		return warehouse.Require(uuidPattern().Match, "is not a UUID")
	case pgtype.JSONOID, pgtype.JSONBOID:
		return warehouse.Require(json.Valid, "is not JSON")
	case pgtype.NameOID:
		return warehouse.Require(func(text []byte) bool { return len(text) <= dialect.MaxName },
			"is longer than the column's 63 bytes")
	case pgtype.QCharOID:
		return warehouse.Require(func(text []byte) bool { return len(text) <= 1 },
			"is longer than the column's one byte")
	case moneyArrayOID:
		return lossy(native)
	case pgtype.TimeOID, pgtype.TimetzOID:
		if modifier >= 0 {
			return warehouse.DecimalsUpTo(modifier)
		}
		return warehouse.DecimalsUpTo(6)
	case pgtype.IntervalOID:
		if modifier >= 0 {
			return lossy(native)
		}
		return warehouse.DecimalsUpTo(6)
	}
	return nil
}

func oneOf(labels []string) func([]byte) error {
	return warehouse.Require(func(text []byte) bool { return slices.Contains(labels, string(text)) },
		"is not one of "+strings.Join(labels, ", "))
}

func lossy(native string) func([]byte) error {
	return warehouse.Require(func([]byte) bool { return false },
		"could be rounded or cut by the type "+native+"; load it into a text column, and convert it in an sql step")
}
