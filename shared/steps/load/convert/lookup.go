package convert

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"regexp"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// One load's dictionaries together may have this many keys, and this much text.
const maxKeys, maxKeyBytes = 2_000_000, 128 << 20

// dictionary is a lookup's table, in memory.
type dictionary struct {
	values          map[string]rows.Value
	unmatched, null rows.Value
	// keys parses the keys, and is nil if they are text. padded is set if spaces at a key's end do not count, as in a
	// char(n).
	keys   *rows.Parser
	padded bool
	// size is the bytes of the keys and values, and digest shows whether they have changed since a load paused.
	size   int
	digest uint64
}

var paddedType = regexp.MustCompile(`(?i)^(bpchar|char|character)\s*(\(|$)`)

// spell writes a key in the canonical form under which values stores it.
func (d *dictionary) spell(key []byte, scratch *[]byte) ([]byte, bool) {
	if d.padded {
		return bytes.TrimRight(key, " "), true
	}
	if d.keys == nil {
		return key, true
	}
	var v rows.Value
	if err := d.keys.Parse(key, &v); err != nil {
		return nil, false
	}
	*scratch = expr.Show((*scratch)[:0], v, d.keys.Type.Kind)
	return *scratch, true
}

func (d *dictionary) find(v rows.Value, kind rows.Kind, scratch *[]byte) (rows.Value, jobs.Misses) {
	key := v.Text
	if v.Null || kind == rows.Text && d.keys != nil && len(rows.Trim(key)) == 0 {
		return d.null, jobs.Misses{Null: 1}
	}
	if kind != rows.Text {
		*scratch = expr.Show((*scratch)[:0], v, kind)
		key = *scratch
	}
	if key, readable := d.spell(key, scratch); readable {
		if found, ok := d.values[string(key)]; ok {
			return found, jobs.Misses{}
		}
	}
	return d.unmatched, jobs.Misses{Unmatched: 1}
}

// readDictionaries reads each table once, however many columns use it in the same way.
func (m *Mapping) readDictionaries(ctx context.Context, site steps.Site, log io.Writer) error {
	type use struct {
		loadspec.Dictionary
		rows.Type
	}
	read := map[use]*dictionary{}
	keysLeft, bytesLeft := maxKeys, maxKeyBytes
	m.cleansing.dictionaries = make([]*dictionary, len(m.step.Columns))
	for i, column := range m.step.Columns {
		if column.Lookup == nil {
			continue
		}
		u := use{*column.Lookup, m.cleansing.Recipes[i].Type}
		if read[u] == nil {
			d := &dictionary{values: map[string]rows.Value{}}
			db, err := site.Database(ctx, cmp.Or(u.Connection, m.step.To.Connection))
			if err == nil {
				err = db.Read(ctx, func(reader warehouse.Reader) error {
					r := dictionaryReader{
						macros: m.macros, dialect: db.Dialect(), Reader: reader, keysLeft: keysLeft,
						bytesLeft: bytesLeft,
					}
					return r.fill(ctx, d, u.Dictionary, u.Type)
				})
			}
			if err != nil {
				return fmt.Errorf("the lookup of %s: %w", column.Name, err)
			}
			read[u], keysLeft, bytesLeft = d, keysLeft-len(d.values), bytesLeft-d.size
			m.cleansing.digest += d.digest
			if log != nil {
				fmt.Fprintf(log, "Read %s to look %s up in.\n", steps.Count(int64(len(d.values)), "key"), column.Name)
			}
		}
		m.cleansing.dictionaries[i] = read[u]
	}
	return nil
}

// Dictionaries is a digest of what the lookups have read.
func (m *Mapping) Dictionaries() uint64 {
	if m.cleansing == nil {
		return 0
	}
	return m.cleansing.digest
}

type dictionaryReader struct {
	warehouse.Reader
	macros              calendar.Macros
	dialect             warehouse.Dialect
	keysLeft, bytesLeft int
}

// selection selects the keys and their values, and also describes the key.
func (r dictionaryReader) selection(
	ctx context.Context, from loadspec.Dictionary,
) (sql string, key warehouse.Column, err error) {
	name, err := r.macros.Name(from.Table)
	if err != nil {
		return "", key, err
	}
	table, err := r.Describe(ctx, name)
	if err != nil {
		return "", key, err
	}
	var columns []warehouse.Column
	for _, wanted := range []string{from.Key, from.Value} {
		if wanted, err = r.macros.Name(wanted); err != nil {
			return "", key, err
		}
		column, found := table.Column(wanted)
		if !found {
			return "", key, fmt.Errorf("the table %s has no column %q%s",
				name, wanted, suggest.Hint(wanted, steps.ColumnNames(table.Columns)))
		}
		columns = append(columns, column)
	}
	where, err := steps.Bracketed(r.macros, r.dialect, from.Where)
	return fmt.Sprintf("select %s from %s where %s and %s is not null",
			r.dialect.Names(columns, nil), table.SQL, cmp.Or(where, history.EveryRow),
			r.dialect.Quote(columns[0].Name)),
		columns[0], err
}

func (r dictionaryReader) fill(ctx context.Context, d *dictionary, from loadspec.Dictionary, t rows.Type) error {
	sql, key, err := r.selection(ctx, from)
	if err != nil {
		return err
	}
	plainly := rows.Notation{Decimal: '.', Zone: r.macros.Calendar.Location()}
	d.padded = paddedType.MatchString(key.Native)
	if key.Type.Kind > rows.Text {
		d.keys, _ = rows.NewParser(rows.Type{Kind: key.Type.Kind}, plainly)
	}
	values, _ := rows.NewParser(t, plainly)
	if err := cmp.Or(values.Parse([]byte("-1"), &d.unmatched), values.Parse([]byte("-2"), &d.null)); err != nil {
		return fmt.Errorf("-1 %w", err)
	}
	// Cancelling stops the database from sending the rest of a table that is refused.
	ctx, cancel := context.WithCancel(ctx)
	result, err := r.Query(ctx, sql)
	defer cancel()
	if err != nil {
		return err
	}
	for result.Next() {
		err = d.add(result.Values(), values)
		if err == nil && (len(d.values) > r.keysLeft || d.size > r.bytesLeft) {
			err = fmt.Errorf("is over the limit for one load's lookups, of %s keys or %d MB; narrow it with where, "+
				"or join in an sql step",
				humanize.Comma(maxKeys), maxKeyBytes>>20)
		}
		if err != nil {
			cancel()
			result.Close()
			return fmt.Errorf("the table %s %w", from.Table, err)
		}
	}
	return result.Close()
}

func (d *dictionary) add(row []*string, values *rows.Parser) error {
	key, readable := d.spell([]byte(*row[0]), new([]byte))
	if !readable {
		return fmt.Errorf("has the key %q, which is not %s", steps.Shorten(*row[0]), d.keys.Type)
	}
	v := rows.Value{Null: row[1] == nil}
	if !v.Null {
		if err := values.Parse([]byte(*row[1]), &v); err != nil {
			return fmt.Errorf("has the value %q, which %w", steps.Shorten(*row[1]), err)
		}
	}
	shown := expr.Show(nil, v, values.Type.Kind)
	if other, twice := d.values[string(key)]; twice {
		if other.Null == v.Null && bytes.Equal(shown, expr.Show(nil, other, values.Type.Kind)) {
			return nil
		}
		return fmt.Errorf("has the key %q twice, with different values; pick one row for each key with where",
			steps.Shorten(*row[0]))
	}
	hash := fnv.New64a()
	hash.Write(key)
	hash.Write(append(shown, byte(len(key))))
	d.values[string(key)] = v
	d.size = d.size + len(key) + len(v.Text)
	d.digest += hash.Sum64()
	return nil
}
