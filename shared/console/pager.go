package console

import "strconv"

// pager is for the template "pager". A link is empty where there is no such page.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

func (v *visit) pager(perPage, total int) pager {
	offset := min(v.number("offset"), total)
	p := pager{First: offset + 1, Last: min(offset+perPage, total), Total: total}
	if offset > 0 {
		p.Previous = v.with("offset", strconv.Itoa(max(0, offset-perPage)))
	}
	if p.Last < total {
		p.Next = v.with("offset", strconv.Itoa(p.Last))
	}
	return p
}

// pageThrough returns the items from the offset in the address.
func pageThrough[T any](v *visit, items []T, perPage int) ([]T, pager) {
	p := v.pager(perPage, len(items))
	return items[p.First-1 : p.Last], p
}

// with gives the page's address with other values, as names and values in turn. An empty one is left out.
func (v *visit) with(pairs ...string) string {
	query := v.r.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return v.r.URL.EscapedPath() + "?" + query.Encode()
}
