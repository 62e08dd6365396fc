package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/weir-etl/weir/shared/warehouse"
)

// sequencesQuery finds the sequence of each identity column, and of each whose default is a plain nextval.
const sequencesQuery = `select attname, seqrelid::regclass::text, seqincrement, seqmin, seqmax,
	has_sequence_privilege(seqrelid, 'usage, select'), has_sequence_privilege(seqrelid, 'usage, update'),
	has_sequence_privilege(seqrelid, 'update')
from pg_attribute, pg_sequence where attrelid = to_regclass(%s) and seqrelid = any(array(
	select objid from pg_depend
	where (classid, refclassid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, attrelid, attnum, 'i')
	union all
	select refobjid from pg_attrdef d join pg_depend on classid = 'pg_attrdef'::regclass and objid = d.oid
	where (adrelid, adnum, refclassid) = (attrelid, attnum, 'pg_class'::regclass)
		and pg_get_expr(adbin, adrelid) ~ '^\(*nextval\(.*::regclass\)+(::\w+)?$'
)) and attname in (%s) order by attnum`

const (
	// A sequence is moved by drawing its numbers, since setval could put it behind what another session has just drawn.
	// Past fewDraws that is too unlikely to be worth the time. mostDraws is for a user who may not call setval.
	fewDraws  = 10_000
	mostDraws = 2_000_000
)

// sequence gives a column its numbers.
type sequence struct {
	// name, column and the numbers are SQL.
	name, column, increment, least, most string
	// Its privileges let the user read its position, draw from it, and set it.
	readable, drawable, settable bool
}

// AdvanceSequences implements warehouse.Sequencer. A rollback would not take the move back, so it waits for the commit.
func (s *session) AdvanceSequences(ctx context.Context, table warehouse.Table, filled []string) (warnings []string, err error) {
	names := literal(filled[0])
	for _, name := range filled[1:] {
		names += ", " + literal(name)
	}
	found, err := warehouse.All(ctx, s, fmt.Sprintf(sequencesQuery, literal(table.SQL), names))
	if err != nil {
		return nil, err
	}
	for _, row := range found {
		seq := sequence{
			column: dialect.Quote(*row[0]), name: *row[1], increment: *row[2], least: *row[3], most: *row[4],
			readable: *row[5] == "true", drawable: *row[6] == "true", settable: *row[7] == "true",
		}
		obstacle, err := s.advance(ctx, table.SQL, seq)
		if err != nil {
			return nil, err
		}
		if obstacle != "" {
			warnings = append(warnings, warehouse.Unmoved(dialect.Bare(table.SQL), *row[0], obstacle))
		}
	}
	return warnings, nil
}

// advance plans the move of a sequence, or says what stands in its way.
func (s *session) advance(ctx context.Context, table string, seq sequence) (obstacle string, err error) {
	furthest, start, name := "max", seq.least, literal(seq.name)
	if seq.increment[0] == '-' {
		furthest, start = "min", seq.most
	}
	// The position is NULL until the sequence's first use.
	position := "null"
	if seq.readable {
		position = "pg_sequence_last_value(" + name + ")"
	}
	found, err := warehouse.All(ctx, s, fmt.Sprintf(`select last, least(floor((last - coalesce(%s, %s::numeric - (%s))) / (%[3]s)), %d)
		from (select trunc(%s(%s)::numeric) as last from %s where %[6]s between %[8]s and %[9]s) loaded`,
		position, "("+start+")", seq.increment, mostDraws+1, furthest, seq.column, table, seq.least, seq.most))
	if err != nil || found[0][0] == nil {
		return "", err
	}
	last := *found[0][0]
	draws, _ := strconv.Atoi(*found[0][1]) // what is too far below 0 to fit stays below it
	switch {
	case draws <= 0:
		return "", nil
	case !seq.drawable || draws > mostDraws && !seq.settable:
		return fmt.Sprintf("Weir's user needs UPDATE on %s, to take it to %s", seq.name, last), nil
	}
	// The first draw shows where the sequence is by then.
	behind := fmt.Sprintf("(select floor((%s::numeric - nextval(%s)) / (%s))::bigint as draws offset 0) behind",
		"("+last+")", name, seq.increment)
	limit := int64(1) << 62
	if seq.settable {
		limit = fewDraws
	}
	s.atCommit = append(s.atCommit, fmt.Sprintf(`discard sequences; select case when draws > %d then setval(%s, %s)
		else (select count(nextval(%[2]s)) from generate_series(1, draws)) end from %[4]s`, limit, name, last, behind))
	return "", nil
}
