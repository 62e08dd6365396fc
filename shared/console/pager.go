package console

import "strconv"

// pager is for the template "pager". A link is empty where there is no such page.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

func (in input) pager(perPage, total int) pager {
	offset := min(in.number("offset"), total)
	p := pager{First: offset + 1, Last: min(offset+perPage, total), Total: total}
	if offset > 0 {
		p.Previous = in.with("offset", strconv.Itoa(max(0, offset-perPage)))
	}
	if p.Last < total {
		p.Next = in.with("offset", strconv.Itoa(p.Last))
	}
	return p
}

// pageThrough returns the items from the offset in the address.
func pageThrough[T any](v *visit, items []T, perPage int) ([]T, pager) {
	p := v.pager(perPage, len(items))
	return items[p.First-1 : p.Last], p
}
