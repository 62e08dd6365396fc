package calendar

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/suggest"
)

// Macros holds what {{...}} stands for in one attempt. Each method expands a template for one kind of place.
//
// Params and Tags are values, and are quoted or checked to suit the place. The rest are plain text, so they must hold
// only letters, digits, "_", "-", "." and, in Run, "/".
type Macros struct {
	Calendar Calendar
	Cycle    Cycle

	Run, Group, Step    string
	Attempt             int
	Layer, Version, Env string

	Params map[string]Value
	Tags   map[string]string

	// Check is set only within a check.
	Check *Check
}

// Check holds the macros that describe a check. A macro whose text has a space is treated as a value, like a tag, and
// not as plain text.
type Check struct{ Name, Kind, Severity, Category string }

var plainMacros = map[string]func(Macros) string{
	"cycle":     func(m Macros) string { return m.Cycle.Name },
	"previous":  func(m Macros) string { return m.Calendar.Previous(m.Cycle).Name },
	"last_year": func(m Macros) string { return m.Calendar.LastYear(m.Cycle).Name },
	"date":      func(m Macros) string { return m.Cycle.Begin.Format("20060102") },
	"month":     func(m Macros) string { return m.Cycle.Begin.Format("200601") },
	"year":      func(m Macros) string { return m.Cycle.Begin.Format("2006") },
	"begin":     func(m Macros) string { return m.bound(m.Cycle.Begin) },
	"end":       func(m Macros) string { return m.bound(m.Cycle.End) },
	"begin_utc": func(m Macros) string { return m.Cycle.Begin.UTC().Format(time.DateTime) },
	"end_utc":   func(m Macros) string { return m.Cycle.End.UTC().Format(time.DateTime) },
	"run":       func(m Macros) string { return m.Run },
	"group":     func(m Macros) string { return m.Group },
	"step":      func(m Macros) string { return m.Step },
	"attempt":   func(m Macros) string { return strconv.Itoa(m.Attempt) },
	"layer":     func(m Macros) string { return m.Layer },
	"version":   func(m Macros) string { return m.Version },
	"env":       func(m Macros) string { return m.Env },
}

var checkMacros = map[string]func(*Check) string{
	"check":    func(c *Check) string { return c.Name },
	"kind":     func(c *Check) string { return c.Kind },
	"severity": func(c *Check) string { return c.Severity },
	"category": func(c *Check) string { return c.Category },
}

func (m Macros) bound(instant time.Time) string {
	if m.Calendar.underADay() {
		return instant.Format(time.DateTime)
	}
	return instant.Format(time.DateOnly)
}

// spell expands a macro such as {{begin:MM-DD-YYYY}} or {{end:DDMONYY|upper}}.
func (m Macros) spell(bound, format string) (string, error) {
	instant, known := map[string]time.Time{
		"begin": m.Cycle.Begin, "end": m.Cycle.End, "begin_utc": m.Cycle.Begin.UTC(), "end_utc": m.Cycle.End.UTC(),
	}[bound]
	if !known || format == "" {
		return "", fmt.Errorf("unknown macro {{%s:%s}}; begin and end take a format, as in {{begin:MM-DD-YYYY}}; %s",
			bound, format, escapeHint)
	}
	recase := func(text string) string { return text }
	if rest, ok := strings.CutSuffix(format, "|upper"); ok {
		format, recase = rest, strings.ToUpper
	} else if rest, ok := strings.CutSuffix(format, "|lower"); ok {
		format, recase = rest, strings.ToLower
	}
	writer, err := rows.NewTimeWriter(format)
	if err != nil {
		return "", err
	}
	return recase(string(writer.Append(nil, instant))), nil
}

// lookup returns a macro's plain text or, for a parameter or tag, its value.
func (m Macros) lookup(name string) (text string, value *Value, err error) {
	if plain, ok := plainMacros[name]; ok {
		return plain(m), nil, nil
	}
	if bound, format, ok := strings.Cut(name, ":"); ok {
		text, err := m.spell(strings.TrimSpace(bound), strings.TrimSpace(format))
		return text, nil, err
	}
	if ofCheck, ok := checkMacros[name]; ok {
		if m.Check == nil {
			return "", nil, fmt.Errorf("the macro {{%s}} is known only in a check", name)
		}
		text := ofCheck(m.Check)
		if strings.Contains(text, " ") {
			return "", &Value{Type: "text", Text: text}, nil
		}
		return text, nil, nil
	}
	if key, ok := strings.CutPrefix(name, "params."); ok {
		if param, ok := m.Params[key]; ok {
			return "", &param, nil
		}
		return "", nil, fmt.Errorf("unknown macro {{%s}}: no such parameter is declared%s",
			name, suggest.Hint(key, slices.Collect(maps.Keys(m.Params))))
	}
	if key, ok := strings.CutPrefix(name, "tags."); ok {
		if tag, ok := m.Tags[key]; ok {
			return "", &Value{Type: "text", Text: tag}, nil
		}
		return "", nil, fmt.Errorf("unknown macro {{%s}}: the step has no such tag%s",
			name, suggest.Hint(key, slices.Collect(maps.Keys(m.Tags))))
	}
	return "", nil, m.unknown(name)
}

func (m Macros) unknown(name string) error {
	known := slices.Collect(maps.Keys(plainMacros))
	for key := range m.Params {
		known = append(known, "params."+key)
	}
	for key := range m.Tags {
		known = append(known, "tags."+key)
	}
	nearest, found := suggest.Nearest(name, known)
	if _, isParam := m.Params[name]; isParam {
		nearest, found = "params."+name, true
	}
	if found {
		return fmt.Errorf("unknown macro {{%s}}; did you mean {{%s}}?", name, nearest)
	}
	return fmt.Errorf("unknown macro {{%s}}; %s", name, escapeHint)
}
