package xml

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// A row also has the fields of the elements around it: their attributes, and their children that stand above the row.
// Such a field is named after its element, as day/on is. No name of a row's own has a slash.

// ancestors has an entry for each open element that is not within a row.
type ancestors []ancestor

type ancestor struct {
	name   string
	fields []inherited
	text   []byte
	// hasRows is set once a row has been within the element.
	hasRows bool
}

type inherited struct {
	// name starts with that of the element.
	name  []byte
	field formats.Field
	// given is set once a row has had the value. Another of the name then takes its place, for the rows below that.
	given bool
}

// maxInherited is the most fields that one element hands down. One with more holds other rows, not facts about these.
const maxInherited = 100

func (a *ancestors) open(start *token) {
	element := ancestor{name: start.name}
	for _, attribute := range start.attributes {
		element.set(attribute.name, formats.Field{Text: bytes.Clone(attribute.value), Quoted: true})
	}
	*a = append(*a, element)
}

func (a ancestors) addText(text []byte) {
	if len(a) > 0 && !a[len(a)-1].hasRows && len(a[len(a)-1].text) < formats.MaxRecord {
		a[len(a)-1].text = append(a[len(a)-1].text, text...)
	}
}

// close ends an element. Unless it held rows, its values become fields of its parent.
func (a *ancestors) close() {
	element := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	if element.hasRows || len(*a) == 0 || len(*a) == 1 && isTrailerName(element.name) {
		return
	}
	parent := &(*a)[len(*a)-1]
	for _, value := range element.fields {
		parent.set(strings.Replace(string(value.name), "/", ".", 1), value.field)
	}
	if len(element.fields) == 0 || len(bytes.TrimSpace(element.text)) > 0 {
		parent.set(element.name, formats.Field{Text: element.text, Quoted: len(element.text) > 0})
	}
}

func (e *ancestor) set(name string, field formats.Field) {
	value := inherited{name: []byte(e.name + "/" + name), field: field}
	switch at := slices.IndexFunc(e.fields, func(other inherited) bool { return bytes.Equal(other.name, value.name) }); {
	case at >= 0 && e.fields[at].given:
		e.fields[at] = value
	case at >= 0:
		e.fields[at].field = formats.Field{Text: value.name, Quoted: true, Form: formats.Repeated}
	case len(e.fields) < maxInherited && len(value.name) <= formats.MaxName:
		e.fields = append(e.fields, value)
	}
}

// handDown gives a row the fields of its ancestors.
func (a ancestors) handDown(row *formats.Keyed) error {
	for i := range a {
		a[i].hasRows = true
		for at := range a[i].fields {
			value := &a[i].fields[at]
			value.given = true
			if err := row.Set(value.name, value.field); err != nil {
				return err
			}
		}
	}
	return nil
}
