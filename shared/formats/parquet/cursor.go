package parquet

import (
	"github.com/parquet-go/parquet-go"

	"github.com/weir-etl/weir/shared/rows"
)

// cursor walks through the entries of one leaf. Its next page is always being read in the background, so that the
// columns of a file are fetched and decoded in parallel.
type cursor struct {
	page
	scalar scalar
	// present is the definition level of an entry that has a value.
	present byte
	// entry and value are the next of the page.
	entry, value int

	pager *pager
	ahead chan pageOrError
	// err, once set, ends the leaf.
	err error
}

type pageOrError struct {
	page *page
	err  error
}

func newCursor(p *pager) *cursor {
	c := &cursor{scalar: p.leaf.scalar, present: p.leaf.definition, pager: p, ahead: make(chan pageOrError, 1)}
	go c.readAhead()
	return c
}

// readAhead never waits for the cursor, so a reader that is given up leaves no goroutine behind.
func (c *cursor) readAhead() {
	page, err := c.pager.next()
	c.ahead <- pageOrError{page, err}
}

// more tells whether there is an entry. Every other method needs one.
func (c *cursor) more() bool { return c.entry < c.entries || c.turnPage() }

func (c *cursor) turnPage() bool {
	if c.ahead == nil {
		return false
	}
	next := <-c.ahead
	if next.page == nil {
		c.ahead, c.err = nil, next.err
		return false
	}
	parquet.Release(c.stored)
	c.page, c.entry, c.value = *next.page, 0, 0
	go c.readAhead()
	return true
}

// fault says why there is no entry where there should be one.
func (c *cursor) fault() error {
	if c.err != nil {
		return c.err
	}
	return damagef("the fields within the column %.60s do not match", c.pager.column)
}

func (c *cursor) definition() byte {
	if c.present == 0 {
		return 0
	}
	return c.definitions[c.entry]
}

func (c *cursor) repetition() byte {
	if c.repetitions == nil {
		return 0
	}
	return c.repetitions[c.entry]
}

// step moves past an entry, and gives the place of its value in the page's values, or -1 for NULL.
func (c *cursor) step() int {
	c.entry++
	if c.present > 0 && c.definitions[c.entry-1] < c.present {
		return -1
	}
	c.value++
	if c.indexes != nil {
		return int(c.indexes[c.value-1])
	}
	return c.value - 1
}

// take reads an entry into a zero Value, and moves on.
func (c *cursor) take(v *rows.Value, made *rows.Batch) {
	switch at := c.step(); {
	case at < 0:
		v.Null = true
	case c.scalar.verbatim:
		v.Text = made.Keep(c.values.bytes(at))
		// Otherwise invalid bytes at the end of one text and the start of the next could join into a valid character.
		made.Buffer = append(made.Buffer, '\n')
	default:
		c.scalar.read(&c.values, at, v, made)
	}
}

// takeColumn is take for one column of each row of a batch. Most values of most files pass through its short cut.
func (c *cursor) takeColumn(batch *rows.Batch, column int, made *rows.Batch) error {
	usual, scale := c.scalar.usual, int32(c.scalar.Scale)
	for i := column; i < len(batch.Values); i += batch.Width {
		if !c.more() {
			return c.fault()
		}
		v, at := &batch.Values[i], c.step()
		if at < 0 {
			v.Null = true
			continue
		}
		if usual != nil {
			if n := c.values.int(at); n >= usual.least && n <= usual.most {
				v.Int, v.Scale = n, scale
				continue
			}
		}
		c.scalar.read(&c.values, at, v, made)
	}
	return nil
}

// skipRows passes over whole rows.
func (c *cursor) skipRows(count int64) {
	for c.more() {
		if c.repetition() == 0 {
			if count == 0 {
				return
			}
			count--
		}
		c.step()
	}
}
