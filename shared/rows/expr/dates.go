package expr

import (
	"errors"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
)

const secondsPerDay = 24 * 60 * 60

var errYears = errors.New("gives a date outside the years 1 to 9999")

// clock turns values of one kind into what a wall clock shows, held as UTC, and back.
type clock struct {
	kind   rows.Kind
	zone   *time.Location
	parser *rows.Parser
}

func (c *compiler) clock(kind rows.Kind) clock {
	if kind != rows.TimestampTZ {
		return clock{kind: kind, zone: time.UTC}
	}
	return clock{kind: kind, zone: c.zone(), parser: c.plainParser(kind)}
}

func (k clock) time(v rows.Value) time.Time {
	if k.kind == rows.Date {
		return time.Unix(v.Int*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(v.Int).In(k.zone)
}

func (k clock) wall(v rows.Value) time.Time {
	t := k.time(v)
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// value turns a wall time back into a value. It refuses a time that the zone's clocks repeat or skip.
func (k clock) value(wall time.Time) (v rows.Value, err error) {
	switch year, month, day := wall.Date(); {
	case year < 1 || year > 9999:
		return null, errYears
	case k.kind == rows.Date:
		return rows.Value{Int: time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay}, nil
	case k.zone == time.UTC:
		return rows.Value{Int: wall.UnixMicro()}, nil
	}
	var parsed rows.Value
	if err := k.parser.Parse(wall.AppendFormat(nil, "2006-01-02 15:04:05.999999"), &parsed); err != nil {
		return null, errors.New("gives a time that " + err.Error())
	}
	return parsed, nil
}

// temporal makes sure that a term is a date or time.
func (c *compiler) temporal(t term) (term, clock) {
	if !t.kind.Temporal() {
		kind := rows.Date
		if t.literal && strings.Contains(string(t.value().Text), ":") {
			kind = rows.Timestamp
		}
		t = c.convert(t, kind)
	}
	return t, c.clock(t.kind)
}

// unit is a length of time. One of its fields is set.
type unit struct{ seconds, days, months int64 }

var units = map[string]unit{
	"second": {seconds: 1}, "minute": {seconds: 60}, "hour": {seconds: 3600}, "day": {days: 1}, "week": {days: 7},
	"month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
}

// unit reads a unit. If wholeDays is set, it must be a day or more.
func (c *compiler) unit(t term, wholeDays bool) unit {
	u, found := units[strings.TrimSuffix(strings.ToLower(c.written(t, "the unit")), "s")]
	if !found {
		c.fail(t.at, "the unit must be second, minute, hour, day, week, month, quarter or year")
	} else if wholeDays && u.seconds > 0 {
		c.fail(t.at, "the unit must be a day or more, since the result is a date")
	}
	return u
}

// add moves a time by n units. If the month that it reaches is too short, it stops at that month's last day.
func (u unit) add(wall time.Time, n int64) time.Time {
	moved := wall.AddDate(0, int(n*u.months), int(n*u.days))
	if u.months > 0 && moved.Day() != wall.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

func (u unit) start(wall time.Time) time.Time {
	year, month, day := wall.Date()
	switch {
	case u.months > 0:
		return time.Date(year, month-(month-1)%time.Month(u.months), 1, 0, 0, 0, 0, time.UTC)
	case u.days > 0:
		return time.Date(year, month, day-(weekday(wall)-1)%int(u.days), 0, 0, 0, 0, time.UTC)
	}
	return wall.Truncate(time.Duration(u.seconds) * time.Second)
}

// weekday is 1 on Monday.
func weekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func (c *compiler) dateAdd(args []term) term {
	const tenThousandYears = 10000 * 366 * secondsPerDay
	t, clock := c.temporal(args[0])
	u := c.unit(args[2], t.kind == rows.Date)
	return c.apply(t.kind, []term{t, c.convert(args[1], rows.Int)}, func(a arguments) (rows.Value, error) {
		n, most := a[1].Int, tenThousandYears/(u.seconds+(u.days+28*u.months)*secondsPerDay)
		if n < -most || n > most {
			return null, errYears
		}
		if u.seconds == 0 {
			return clock.value(u.add(clock.wall(a[0]), n))
		}
		return c.clock(rows.Timestamp).value(time.UnixMicro(a[0].Int + n*u.seconds*1e6).UTC())
	})
}

// dateDiff counts the whole units that have passed.
func (c *compiler) dateDiff(args []term) term {
	from, _ := c.temporal(args[0])
	to, _ := c.temporal(args[1])
	pair, kind := c.unify([]term{from, to})
	clock, u := c.clock(kind), c.unit(args[2], false)
	return c.apply(rows.Int, pair, func(a arguments) (rows.Value, error) {
		from, to := clock.wall(a[0]), clock.wall(a[1])
		switch {
		case u.seconds > 0:
			return rows.Value{
				Int: (clock.time(a[1]).UnixMicro() - clock.time(a[0]).UnixMicro()) / (u.seconds * 1e6),
			}, nil
		case u.days > 0:
			return rows.Value{Int: (to.UnixMicro() - from.UnixMicro()) / (u.days * secondsPerDay * 1e6)}, nil
		}
		n := int64((to.Year()-from.Year())*12+int(to.Month()-from.Month())) / u.months
		if reached := u.add(from, n); n > 0 && reached.After(to) {
			n--
		} else if n < 0 && reached.Before(to) {
			n++
		}
		return rows.Value{Int: n}, nil
	})
}

func (c *compiler) startOf(args []term) term {
	t, clock := c.temporal(args[0])
	u := c.unit(args[1], t.kind == rows.Date)
	return c.apply(t.kind, []term{t}, func(a arguments) (rows.Value, error) {
		wall := clock.wall(a[0])
		if u.seconds > 0 {
			// An hour that happens twice starts twice.
			return rows.Value{Int: a[0].Int - wall.Sub(u.start(wall)).Microseconds()}, nil
		}
		return clock.value(u.start(wall))
	})
}

// endOf gives a period's last day.
func (c *compiler) endOf(args []term) term {
	t, clock := c.temporal(args[0])
	u, days := c.unit(args[1], true), c.clock(rows.Date)
	return c.apply(rows.Date, []term{t}, func(a arguments) (rows.Value, error) {
		return days.value(u.add(u.start(clock.wall(a[0])), 1).AddDate(0, 0, -1))
	})
}

func timePart(part func(time.Time) int) builder {
	return func(c *compiler, args []term) term {
		t, clock := c.temporal(args[0])
		return c.apply(rows.Int, []term{t}, func(a arguments) (rows.Value, error) {
			return rows.Value{Int: int64(part(clock.time(a[0])))}, nil
		})
	}
}

func timeParser(kind rows.Kind) builder {
	return func(c *compiler, args []term) term {
		parser, err := rows.NewParser(rows.Type{Kind: kind},
			rows.Notation{Format: c.written(args[1], "the format"), Zone: c.zone()})
		if err != nil {
			return c.fail(args[1].at, "%v", err)
		}
		return c.apply(kind, []term{c.asCode(args[0])}, func(a arguments) (v rows.Value, err error) {
			err = parser.Parse(a[0].Text, &v)
			return v, err
		})
	}
}

func (c *compiler) formatDate(args []term) term {
	t, clock := c.temporal(args[0])
	writer, err := rows.NewTimeWriter(c.written(args[1], "the format"))
	if err != nil {
		return c.fail(args[1].at, "%v", err)
	}
	return c.apply(rows.Text, []term{t}, func(a arguments) (rows.Value, error) {
		return textValue(writer.Append(nil, clock.time(a[0])))
	})
}
