package parquet

import (
	"fmt"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/rows"
)

// scalar is the type of a leaf.
type scalar struct {
	rows.Type
	// read sets v from one of a page's values. v is Odd if Type does not hold that value. Text that read makes goes in
	// the buffer of made.
	read reading
	// usual, unless nil, are the stored numbers that are a Value's Int as they are, and so need no read.
	usual *span
	// verbatim is set, in place of read, if a value is just its bytes.
	verbatim bool
	// zoneless is set for times that are usually in UTC, although the file cannot say so.
	zoneless bool
}

type span struct{ least, most int64 }

var anyInt = &span{math.MinInt64, math.MaxInt64}

// scalarOf goes by a leaf's annotation or, if it has none that Weir knows, by how it is stored.
func scalarOf(element *format.SchemaElement) (scalar, error) {
	physical, size := element.Type.V, int(element.TypeLength.V)
	whole := physical == format.Int32 || physical == format.Int64
	fixed := physical == format.FixedLenByteArray
	if fixed && (size < 1 || size > maxPage) {
		return scalar{}, damagef("the field %.60q has values of %d bytes", element.Name, size)
	}
	text := func(read reading) (scalar, error) {
		return scalar{Type: rows.Type{Kind: rows.Text}, read: read}, nil
	}
	switch t := annotation(element).(type) {
	case *format.NullType:
		return text(readNull)
	case *format.StringType, *format.EnumType, *format.JsonType:
		if physical == format.ByteArray {
			return scalar{Type: rows.Type{Kind: rows.Text}, verbatim: true}, nil
		}
	case *format.DecimalType:
		if whole || fixed || physical == format.ByteArray {
			return decimalOf(element.Name, t, whole)
		}
	case *format.IntType:
		if !t.IsSigned && physical == format.Int32 {
			return scalar{Type: rows.Type{Kind: rows.Int}, read: readUint32}, nil
		}
		if !t.IsSigned && physical == format.Int64 {
			return scalar{Type: uint64Type, read: readUint64}, nil
		}
	case *format.DateType:
		if physical == format.Int32 {
			days := &span{firstSecond / secondsPerDay, lastSecond / secondsPerDay}
			return scalar{Type: rows.Type{Kind: rows.Date}, read: readDate, usual: days}, nil
		}
	case *format.TimestampType:
		if unit := unitOf(t.Unit); unit > 0 && physical == format.Int64 {
			return timestampOf(unit, t.IsAdjustedToUTC), nil
		}
	case *format.TimeType:
		if unit := unitOf(t.Unit); unit > 0 && whole {
			return text(timeOfDayReader(unit))
		}
	case *format.UUIDType:
		if fixed && size == 16 {
			return text(readUUID)
		}
	case *format.Float16Type:
		if fixed && size == 2 {
			return scalar{Type: rows.Type{Kind: rows.Float}, read: readFloat16}, nil
		}
	default:
		if old := element.ConvertedType; old.Valid && old.V == deprecated.Interval && fixed && size == 12 {
			return text(readInterval)
		}
		return plainScalar(element)
	}
	if _, plain := annotation(element).(*format.IntType); plain && whole {
		return plainScalar(element)
	}
	return scalar{}, damagef("the field %.60q has a type that cannot be stored as %v", element.Name, physical)
}

func plainScalar(element *format.SchemaElement) (scalar, error) {
	switch element.Type.V {
	case format.Boolean:
		return scalar{Type: rows.Type{Kind: rows.Bool}, read: readBool}, nil
	case format.Int32:
		return scalar{Type: rows.Type{Kind: rows.Int, Bits: 32}, read: readInt, usual: anyInt}, nil
	case format.Int64:
		return scalar{Type: rows.Type{Kind: rows.Int}, read: readInt, usual: anyInt}, nil
	case format.Int96:
		return int96Scalar(rows.Timestamp), nil
	case format.Float:
		return scalar{Type: rows.Type{Kind: rows.Float, Bits: 32}, read: readFloat32}, nil
	case format.Double:
		// A Value holds the bits of a float as an int.
		return scalar{Type: rows.Type{Kind: rows.Float}, read: readInt, usual: anyInt}, nil
	case format.ByteArray, format.FixedLenByteArray:
		return scalar{Type: rows.Type{Kind: rows.Bytes}, verbatim: true}, nil
	}
	return scalar{}, damagef("the field %.60q has no known type", element.Name)
}

func timestampOf(unit time.Duration, utc bool) scalar {
	s := scalar{Type: rows.Type{Kind: rows.Timestamp, Tick: unit.Microseconds()}}
	if utc {
		s.Kind = rows.TimestampTZ
	}
	if unit == time.Microsecond {
		s.usual = &span{firstSecond * 1e6, lastSecond * 1e6}
	}
	s.read = timestampReader(unit, s.Kind)
	return s
}

func int96Scalar(kind rows.Kind) scalar {
	return scalar{Type: rows.Type{Kind: kind}, read: int96Reader(kind), zoneless: true}
}

// into settles what the file leaves open, by the kind of the column that takes the values. Hive and Impala store text
// as plain bytes.
func (s scalar) into(kind rows.Kind) scalar {
	switch {
	case s.zoneless && kind == rows.TimestampTZ:
		return int96Scalar(kind)
	case s.Kind == rows.Bytes && kind != rows.Bytes && kind != rows.Other:
		s.Kind = rows.Text
	}
	return s
}

func decimalOf(name string, t *format.DecimalType, whole bool) (scalar, error) {
	typed := rows.Type{Kind: rows.Decimal, Precision: int(t.Precision), Scale: int(t.Scale)}
	switch {
	case t.Precision < 1 || t.Scale < 0 || t.Scale > t.Precision:
		return scalar{}, damagef("the field %.60q is a decimal(%d,%d)", name, t.Precision, t.Scale)
	case t.Precision > rows.MaxPrecision:
		return scalar{}, fmt.Errorf("the field %.60q has more than the limit of %d digits", name, rows.MaxPrecision)
	}
	s := scalar{Type: typed, read: decimalReader(typed, whole)}
	if whole && typed.Precision <= smallDigits {
		s.usual = &span{1 - rows.Pow10[t.Precision], rows.Pow10[t.Precision] - 1}
	}
	return s, nil
}

// unitOf gives 0 for a unit that is unknown.
func unitOf(unit format.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	case *format.NanoSeconds:
		return time.Nanosecond
	}
	return 0
}

// annotation gives a leaf's logical type, which older writers state as a converted type. It may be nil.
func annotation(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch element.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Decimal:
		return &format.DecimalType{Precision: element.Precision.V, Scale: element.Scale.V}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis, IsAdjustedToUTC: true}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros, IsAdjustedToUTC: true}
	}
	return nil
}
