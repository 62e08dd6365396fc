package rows

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	// pivotYear is the first two-digit year that is read as 19YY, as in POSIX.
	pivotYear = 69
)

var (
	errNoSuchTime = errors.New("is not a day or time that exists")
	errTimeOfDay  = errors.New("has a time of day, which a date would drop; use timestamp")
	errOffset     = errors.New("has a time zone, which only timestamptz keeps")
	errTooFine    = errors.New("has finer fractions of a second than the column keeps, and would be rounded")
	errDayOrder   = errors.New("does not start with a year of four digits; give the column a format, " +
		"such as DD/MM/YYYY or MM/DD/YYYY")
	errDate = errors.New("is not a date such as 2026-11-30; if it is written another way, " +
		"give the column a format")
	errTimestamp = errors.New("is not a time such as 2026-11-30 14:05:00; if it is written another way, " +
		"give the column a format")
)

// moment is a date and time as it was written.
type moment struct {
	year, month, day, hour, minute, second, micro, offset int
	// zoned is set if it had an offset; tooFine, if it had more than microseconds; badHour, for 13 PM.
	zoned, tooFine, badHour bool
}

// PlainFormats are those that a column reads when it has none of its own.
var PlainFormats = []string{
	"YYYY-MM-DD", "YYYY/MM/DD", "YYYY.MM.DD", "YYYYMMDD", "YYYY年MM月DD日",
	"DD MON YYYY", "DD-MON-YYYY", "MON DD, YYYY", "MON DD YYYY",
}

var unambiguous = func() (layouts []layout) {
	for _, format := range PlainFormats {
		compiled, _ := compileFormat(format)
		layouts = append(layouts, compiled)
	}
	return layouts
}()

func (p *Parser) parseTime(text []byte, v *Value) error {
	var m moment
	if err := p.readMoment(text, &m); err != nil {
		return err
	}
	if m.year < 1 || m.month < 1 || m.month > 12 || m.day < 1 || m.day > daysIn(m.year, m.month) ||
		m.hour > 23 || m.minute > 59 || m.second > 59 || m.badHour {
		return errNoSuchTime
	}
	days := daysSince1970(m.year, m.month, m.day)
	clock := int64(m.hour*3600 + m.minute*60 + m.second)
	seconds := days*secondsPerDay + clock - int64(m.offset)
	switch kind := p.Type.Kind; {
	case kind == Date && (clock != 0 || m.micro != 0 || m.tooFine):
		return errTimeOfDay
	case kind != TimestampTZ && m.zoned:
		return errOffset
	case kind == Date:
		v.Int = days
		return nil
	case m.tooFine || p.Type.Tick > 1 && int64(m.micro)%p.Type.Tick != 0:
		return errTooFine
	case kind == TimestampTZ && !m.zoned && p.notation.Zone != time.UTC:
		var err error
		if seconds, err = instant(seconds, p.notation.Zone); err != nil {
			return err
		}
	}
	const firstSecond, lastSecond = -62135596800, 253402300799
	if seconds < firstSecond || seconds > lastSecond {
		return errors.New("is outside the years 1 to 9999 in UTC")
	}
	v.Int = seconds*1e6 + int64(m.micro)
	return nil
}

func (p *Parser) readMoment(text []byte, m *moment) error {
	if p.layout != nil {
		if p.notation.Format == PlainFormats[0] && m.readPlain(text) {
			return nil
		}
		if !m.read(text, p.layout) {
			return p.mismatch
		}
		return nil
	}
	if m.readPlain(text) {
		return nil
	}
	if c := (cursor{text: text}); c.isoDate(m) && c.clock(m) {
		return nil
	}
	for _, candidate := range unambiguous {
		if m.read(text, candidate) {
			return nil
		}
	}
	var first int
	if c := (cursor{text: text}); c.number(&first, 1, 2) && (c.take('/') || c.take('.') || c.take('-')) {
		return errDayOrder
	}
	if p.Type.Kind == Date {
		return errDate
	}
	return errTimestamp
}

// readPlain is a short cut for the two commonest forms: 2026-11-30 and 2026-11-30 14:05:00.
func (m *moment) readPlain(text []byte) bool {
	if len(text) != len(time.DateOnly) && len(text) != len(time.DateTime) || text[4] != '-' || text[7] != '-' {
		return false
	}
	century := pair(text[0], text[1])
	year := pair(text[2], text[3])
	month := pair(text[5], text[6])
	day := pair(text[8], text[9])
	var hour, minute, second int
	if len(text) == len(time.DateTime) {
		if text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
			return false
		}
		hour = pair(text[11], text[12])
		minute = pair(text[14], text[15])
		second = pair(text[17], text[18])
	}
	if century|year|month|day|hour|minute|second < 0 {
		return false
	}
	m.year = century*100 + year
	m.month = month
	m.day = day
	m.hour = hour
	m.minute = minute
	m.second = second
	return true
}

// pair reads two digits as a number. It is negative if either is not a digit.
func pair(tens, ones byte) int {
	tens, ones = tens-'0', ones-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int(tens)*10 + int(ones)
}

// instant finds the one moment at which a zone's clocks show wall.
func instant(wall int64, zone *time.Location) (int64, error) {
	offsetAt := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(wall-secondsPerDay), offsetAt(wall+secondsPerDay)
	if before == after {
		return wall - before, nil
	}
	switch early, late := offsetAt(wall-before) == before, offsetAt(wall-after) == after; {
	case early && late:
		return 0, fmt.Errorf("happens twice in %s, as the clocks go back; it needs its offset", zone)
	case early:
		return wall - before, nil
	case late:
		return wall - after, nil
	}
	return 0, fmt.Errorf("does not happen in %s, as the clocks go forward", zone)
}

var monthLengths = [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func daysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return monthLengths[month-1]
}

// daysSince1970 counts years from March, which puts each leap day last.
func daysSince1970(year, month, day int) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	return int64(year*365 + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - 719469)
}

// read matches all of text. After a layout with no hour, a time of day may follow.
func (m *moment) read(text []byte, l layout) bool {
	*m = moment{day: 1}
	c := cursor{text: text}
	hasHour := false
	for i, e := range l {
		// Numbers that touch need all their digits.
		least := 1
		if i > 0 && l[i-1].part.numeric() || i+1 < len(l) && l[i+1].part.numeric() {
			least = 2
		}
		if !c.element(e, least, m) {
			return false
		}
		hasHour = hasHour || e.part == hourNumber
	}
	return c.done() || !hasHour && c.clock(m)
}

func (p part) numeric() bool { return p != literal && p != monthName && p < meridiem }

// cursor's methods each consume one thing, and report whether it was there.
type cursor struct {
	text []byte
	at   int
}

func (c *cursor) done() bool { return c.at == len(c.text) }

func (c *cursor) take(char byte) bool {
	if c.at < len(c.text) && c.text[c.at] == char {
		c.at++
		return true
	}
	return false
}

func (c *cursor) word(word string) bool {
	if end := c.at + len(word); end <= len(c.text) && strings.EqualFold(string(c.text[c.at:end]), word) {
		c.at = end
		return true
	}
	return false
}

func (c *cursor) number(n *int, least, most int) bool {
	value, at := 0, c.at
	for end := min(at+most, len(c.text)); at < end && isDigit(c.text[at]); at++ {
		value = value*10 + int(c.text[at]-'0')
	}
	if at-c.at < least {
		return false
	}
	*n, c.at = value, at
	return true
}

func (c *cursor) isoDate(m *moment) bool {
	return c.number(&m.year, 4, 4) && c.take('-') && c.number(&m.month, 1, 2) && c.take('-') && c.number(&m.day, 1, 2)
}

func (c *cursor) element(e element, least int, m *moment) bool {
	switch e.part {
	case year4:
		return c.number(&m.year, 4, 4)
	case year2:
		ok := c.number(&m.year, 2, 2)
		m.year += 1900
		if m.year < 1900+pivotYear {
			m.year += 100
		}
		return ok
	case monthNumber:
		return c.number(&m.month, least, 2)
	case monthName:
		for month := time.January; month <= time.December; month++ {
			m.month = int(month)
			if c.word(month.String()) || c.word(month.String()[:3]) {
				return true
			}
		}
		return false
	case dayNumber:
		return c.number(&m.day, least, 2)
	case hourNumber:
		return c.number(&m.hour, least, 2)
	case minuteNumber:
		return c.number(&m.minute, 2, 2)
	case secondNumber:
		return c.number(&m.second, 2, 2)
	case fraction:
		return c.fraction(m)
	case meridiem:
		return c.meridiem(m)
	case zoneOffset:
		return c.zone(m)
	}
	return c.take(e.char)
}

// clock consumes the rest of the text: nothing, or a time of day.
func (c *cursor) clock(m *moment) bool {
	if c.done() {
		return true
	}
	separated := c.take(' ') || c.take('T')
	if !separated || !c.number(&m.hour, 1, 2) || !c.take(':') || !c.number(&m.minute, 2, 2) {
		return false
	}
	if c.take(':') && (!c.number(&m.second, 2, 2) || (c.take('.') || c.take(',')) && !c.fraction(m)) {
		return false
	}
	if c.done() {
		return true
	}
	c.take(' ')
	if c.meridiem(m) {
		c.take(' ')
	}
	return c.done() || c.zone(m) && c.done()
}

func (c *cursor) fraction(m *moment) bool {
	start := c.at
	if !c.number(&m.micro, 1, 6) {
		return false
	}
	m.micro *= int(Pow10[6-(c.at-start)])
	for ; !c.done() && isDigit(c.text[c.at]); c.at++ {
		m.tooFine = m.tooFine || c.text[c.at] != '0'
	}
	return true
}

func (c *cursor) meridiem(m *moment) bool {
	afternoon := c.word("PM")
	if !afternoon && !c.word("AM") {
		return false
	}
	m.badHour = m.hour < 1 || m.hour > 12
	m.hour %= 12
	if afternoon {
		m.hour += 12
	}
	return true
}

func (c *cursor) zone(m *moment) bool {
	m.zoned = true
	if c.take('Z') || c.word("UTC") || c.word("GMT") {
		return true
	}
	var hours, minutes int
	west := c.take('-')
	if !west && !c.take('+') || !c.number(&hours, 2, 2) {
		return false
	}
	if colon := c.take(':'); !c.number(&minutes, 2, 2) && colon {
		return false
	}
	m.offset = hours*3600 + minutes*60
	if west {
		m.offset = -m.offset
	}
	return hours < 16 && minutes < 60
}
