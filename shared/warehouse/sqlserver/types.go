package sqlserver

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

const (
	maxDigits = 38
	// maxBytes is the longest that a type other than a (max) can be.
	maxBytes = 8000
)

func fitsDecimal(t rows.Type) bool { return 0 < t.Precision && t.Precision <= maxDigits }

// typeName names the database's collation, since a temporary table would otherwise get the server's.
func typeName(t rows.Type) string {
	switch t.Kind {
	case rows.Int:
		return "bigint"
	case rows.Decimal:
		if fitsDecimal(t) {
			return t.String()
		}
	case rows.Float:
		if t.Bits == 32 {
			return "real"
		}
		return "float"
	case rows.Bool:
		return "bit"
	case rows.Date:
		return "date"
	case rows.Timestamp:
		return "datetime2(6)"
	case rows.TimestampTZ:
		return "datetimeoffset(6)"
	case rows.Bytes:
		return "varbinary(max)"
	}
	// A character may take two of an nvarchar's units.
	if 0 < t.Length && 4*t.Length <= maxBytes {
		return fmt.Sprintf("nvarchar(%d) collate database_default", 2*t.Length)
	}
	return "nvarchar(max) collate database_default"
}

func ownText(length int) string {
	return declared{Field: sqlconn.Field{Type: "nvarchar", Length: length}, collation: exactCollation}.native()
}

// declared is a type as the server describes it. Length is 0 for (max).
type declared struct {
	sqlconn.Field
	collation string
	codePage  int
}

func resultColumn(field sqlconn.Field) warehouse.Column {
	if field.Length > maxBytes {
		field.Length = 0
	}
	return warehouse.Column{Type: declared{Field: field}.rowsType(), Native: field.Type}
}

var fixedTypes = map[string]rows.Type{
	"bigint": {Kind: rows.Int}, "int": {Kind: rows.Int, Bits: 32}, "smallint": {Kind: rows.Int, Bits: 16},
	"tinyint":    {Kind: rows.Int, Bits: 16},
	"money":      {Kind: rows.Decimal, Precision: 19, Scale: 4},
	"smallmoney": {Kind: rows.Decimal, Precision: 10, Scale: 4},
	"float":      {Kind: rows.Float}, "real": {Kind: rows.Float, Bits: 32}, "bit": {Kind: rows.Bool},
	"date":     {Kind: rows.Date},
	"datetime": {Kind: rows.Timestamp, Tick: 1000}, "smalldatetime": {Kind: rows.Timestamp, Tick: 60_000_000},
	"text": {Kind: rows.Text}, "ntext": {Kind: rows.Text},
	"binary": {Kind: rows.Bytes}, "varbinary": {Kind: rows.Bytes}, "image": {Kind: rows.Bytes},
	"timestamp": {Kind: rows.Bytes},
	"geography": {Kind: rows.Bytes}, "geometry": {Kind: rows.Bytes}, "hierarchyid": {Kind: rows.Bytes},
}

func (t declared) rowsType() rows.Type {
	switch t.Type {
	case "decimal", "numeric":
		return rows.Type{Kind: rows.Decimal, Precision: t.Precision, Scale: t.Scale}
	case "char", "varchar", "nchar", "nvarchar":
		return rows.Type{Kind: rows.Text, Length: t.Length}
	case "datetime2":
		return rows.Type{Kind: rows.Timestamp, Tick: sqlconn.Tick(t.Scale)}
	case "datetimeoffset":
		return rows.Type{Kind: rows.TimestampTZ, Tick: sqlconn.Tick(t.Scale)}
	}
	return fixedTypes[t.Type]
}

// native gives a type that holds the same values, and that can be written.
func (t declared) native() string {
	name := t.Type
	switch name {
	case "decimal", "numeric":
		name += fmt.Sprintf("(%d,%d)", t.Precision, t.Scale)
	case "datetime2", "datetimeoffset", "time":
		name += fmt.Sprintf("(%d)", t.Scale)
	case "char", "varchar", "nchar", "nvarchar", "binary", "varbinary":
		name += strings.Replace(fmt.Sprintf("(%d)", t.Length), "(0)", "(max)", 1)
	case "timestamp":
		name = "binary(8)"
	}
	if t.collation != "" {
		name += " collate " + t.collation
	}
	return name
}

var uuidPattern = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// check makes a Column.Check. It covers what the server would round, cut or replace without a word, and what is worth
// rejecting row by row.
func (t declared) check() func([]byte) error {
	switch t.Type {
	case "tinyint":
		return warehouse.Require(func(text []byte) bool {
			_, err := strconv.ParseUint(string(text), 10, 8)
			return err == nil
		}, "is outside a tinyint's 0 to 255")
	case "float", "real":
		return warehouse.Require(func(text []byte) bool { return !bytes.HasSuffix(text, []byte("Inf")) },
			"is infinite, which the database cannot keep")
	case "datetime":
		return checkDatetime
	case "smalldatetime":
		return warehouse.Require(func(text []byte) bool {
			return "1900" <= string(text) && string(text) < "2079-06-07" && bytes.HasSuffix(text, []byte(":00"))
		}, "is not a whole minute from 1900-01-01 to 2079-06-06, as a smalldatetime is")
	case "time":
		return warehouse.DecimalsUpTo(t.Scale)
	case "uniqueidentifier":
		return warehouse.Require(uuidPattern.Match, "is not a UUID")
	case "binary":
		return warehouse.Require(func(text []byte) bool { return len(text)/2-1 == t.Length },
			fmt.Sprintf("does not have the column's %d bytes", t.Length))
	case "varbinary":
		return t.within("bytes", func(text []byte) int { return len(text)/2 - 1 })
	case "nchar", "nvarchar":
		return t.within("UTF-16 units", func(text []byte) int {
			if len(text) <= t.Length {
				return len(text)
			}
			return len(utf16.Encode(bytes.Runes(text)))
		})
	case "char", "varchar", "text":
		return t.checkCodePage()
	}
	return nil
}

func (t declared) within(unit string, size func([]byte) int) func([]byte) error {
	if t.Length == 0 {
		return nil
	}
	return warehouse.Require(func(text []byte) bool { return size(text) <= t.Length },
		fmt.Sprintf("is longer than the column's %d %s", t.Length, unit))
}

func checkDatetime(text []byte) error {
	if _, fraction, _ := bytes.Cut(text, []byte(".")); len(fraction) == 3 && fraction[2] != '3' && fraction[2] != '7' {
		return errors.New("would be rounded, since the thousandths of a datetime end in 0, 3 or 7")
	}
	if string(text) < "1753" {
		return errors.New("is before 1753, where a datetime starts")
	}
	return nil
}

var codePages = map[int]string{
	437: "ibm437", 850: "ibm850", 932: "shift_jis", 936: "gbk", 949: "euc-kr", 950: "big5", 65001: "utf-8",
}

// checkCodePage refuses what the server would turn into a question mark, or into a letter that looks alike.
func (t declared) checkCodePage() func([]byte) error {
	charset, unknown := rows.Encoding(cmp.Or(codePages[t.codePage], fmt.Sprint("windows-", t.codePage)))
	return func(text []byte) error {
		if bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
			err := unknown
			if err == nil {
				text, err = charset.NewEncoder().Bytes(text)
			}
			if err != nil {
				return fmt.Errorf("has a character that the column's code page, %d, lacks; make the column nvarchar",
					t.codePage)
			}
		}
		if t.Length > 0 && len(text) > t.Length {
			return fmt.Errorf("is longer than the column's %d bytes", t.Length)
		}
		return nil
	}
}

func specialText(value driver.Value, of warehouse.Column) (text string, ok bool) {
	switch v := value.(type) {
	case time.Time:
		if of.Native == "time" {
			return v.Format(time.TimeOnly + ".9999999"), true
		}
	case []byte:
		if of.Native == "uniqueidentifier" {
			var id mssql.UniqueIdentifier
			err := id.Scan(v)
			return strings.ToLower(id.String()), err == nil
		}
		// The driver gives a sql_variant's decimal as bytes.
		return string(v), of.Native == "sql_variant" && sqlconn.IsNumber(string(v))
	}
	return "", false
}
