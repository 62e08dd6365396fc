package parquet

import "github.com/weir-etl/weir/shared/rows"

// cursor walks through the entries of one leaf. Its next page is always being read in the background, so that the
// columns of a file are fetched and decoded in parallel.
type cursor struct {
	*page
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
	c := &cursor{
		page: &page{}, scalar: p.leaf.scalar, present: p.leaf.definition, pager: p, ahead: make(chan pageOrError, 1),
	}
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
	c.page, c.entry, c.value = next.page, 0, 0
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

// take reads an entry, and moves on.
func (c *cursor) take(v *rows.Value, made *rows.Batch) {
	null := c.definition() < c.present
	c.entry++
	if null {
		*v = rows.Value{Null: true}
		return
	}
	at := c.value
	c.value++
	if c.indexes != nil {
		at = int(c.indexes[at])
	}
	c.scalar.read(&c.values, at, v, made)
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
		if c.definition() == c.present {
			c.value++
		}
		c.entry++
	}
}
