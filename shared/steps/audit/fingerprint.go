package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
)

// fingerprintFormat starts each fingerprint. If a later release takes them in another way, it changes this, so that an
// old fingerprint differs and its gate reopens.
const fingerprintFormat = "1:"

// omission comes before the columns, if any, that a fingerprint leaves out.
const omission = " without "

// omittedFrom gives the names of the columns that a fingerprint leaves out.
func omittedFrom(fingerprint string) (names []string) {
	_, list, _ := strings.Cut(fingerprint, omission)
	for _, name := range strings.Fields(list) {
		name, _ = url.QueryUnescape(name) // fingerprint escaped it
		names = append(names, name)
	}
	return names
}

func (a *audit) omits(column warehouse.Column) bool {
	return slices.Contains(a.omitted, sqltext.Squeezed(column.Name))
}

// digestSubjects takes the digest of each subject's rows, which fingerprint later joins.
func (a *audit) digestSubjects(ctx context.Context) {
	for _, s := range a.subjects {
		if s.err != nil {
			continue
		}
		selected := "*"
		if kept := slices.DeleteFunc(slices.Clone(s.described.Columns), a.omits); len(kept) < len(s.described.Columns) {
			selected = cmp.Or(a.dialect.Names(kept, nil), "1 as weir_row")
		}
		s.digest, s.digestErr = a.digest(ctx, a.source, "select "+selected+" "+s.from, false)
	}
}

// fingerprint digests the rows of each subject, and what each check without one returns.
func (a *audit) fingerprint(ctx context.Context) (string, error) {
	whole := sha256.New()
	var fault error
	// Before an approval, vital rows that cannot be read are an error. After one, they only make the fingerprint
	// differ.
	add := func(digest []byte, err error, vital bool) {
		if err != nil {
			digest = nil
			// A table that has gone counts as changed, but a broken connection says nothing about the rows.
			approved := a.job.Approved != ""
			if fault == nil && (vital && !approved || approved && errors.Is(err, warehouse.ErrLost)) {
				fault = fmt.Errorf("cannot take the fingerprint of the audited rows: %w",
					reading{hide: a.job.Step.Audit.Hidden()}.redact(err))
			}
		}
		fmt.Fprintf(whole, "%x\n", digest)
	}
	for _, s := range a.subjects {
		if s.err != nil {
			add(nil, s.err, false)
		} else {
			add(s.digest, s.digestErr, s.vital || s.readers == 0)
		}
	}
	for _, c := range a.checks {
		vital := c.Severity != spec.SeverityWarn && !c.erred
		switch {
		case !*c.Enabled:
		case c.err != nil:
			add(nil, c.err, false)
		case c.coveredByReply():
			add(c.replied, nil, false)
		default:
			for _, q := range c.queries {
				digest, err := c.digestQuery(ctx, q)
				add(digest, err, vital)
			}
		}
	}
	fingerprint := fmt.Sprintf("%s%x", fingerprintFormat, whole.Sum(nil))
	joint := omission
	for _, name := range a.omitted {
		fingerprint, joint = fingerprint+joint+url.QueryEscape(name), " "
	}
	return fingerprint, fault
}

// digestQuery reads a query as its check does.
func (c *check) digestQuery(ctx context.Context, q query) ([]byte, error) {
	if c.listsBadRows() {
		return c.audit.digest(ctx, q.source, "select * "+q.from(), false)
	}
	sql, err := q.exactSQL()
	if err != nil {
		return nil, err
	}
	return c.audit.digest(ctx, q.source, sql, true)
}

// stableDigits is how many digits of a float count, where a query has added floats up. The later digits depend on the
// order in which the rows were added.
const stableDigits = 12

// digest streams a query's rows into a sum.
func (a *audit) digest(ctx context.Context, from *source, sql string, summed bool) ([]byte, error) {
	result, err := from.reader.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	var set digests.Sum
	var row []byte
	raw, quick := result.(warehouse.RawRows)
	quick = quick && !summed && !slices.ContainsFunc(result.Columns(), a.omits)
	for result.Next() {
		if quick {
			row = raw.AppendRow(row[:0])
			set.Add(row)
			continue
		}
		values := result.Values()
		for i, column := range result.Columns() {
			if a.omits(column) {
				values[i] = nil
			}
			if summed && column.Type.Kind == rows.Float && values[i] != nil {
				if size, err := strconv.ParseFloat(*values[i], 64); err == nil {
					values[i] = new(strconv.FormatFloat(size, 'g', stableDigits, 64))
				}
			}
		}
		row = appendValues(row[:0], values)
		set.Add(row)
	}
	return digestOf(steps.ColumnNames(result.Columns()), set), result.Close()
}

func appendValues(to []byte, values []*string) []byte {
	for _, value := range values {
		if value == nil {
			to = append(to, 0)
		} else {
			to = append(binary.AppendUvarint(to, uint64(len(*value))+1), *value...)
		}
	}
	return to
}

// digestOf joins the sum of some rows with their heading.
func digestOf(heading []string, rows digests.Sum) []byte {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %d %x", heading, rows.Rows, rows.Hashes))
	return digest[:]
}
