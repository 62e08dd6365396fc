package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/digests"
)

// maxReplyBytes is the most that a program may return.
const maxReplyBytes = 8 << 20

var errLongReply = fmt.Errorf("a check may return at most %d MB; return fewer rows", maxReplyBytes>>20)

// reply is what the program of a call or shell check returns, beside its code.
type reply struct {
	Message    string                  `json:"message"`
	Indicators map[string]*json.Number `json:"indicators"`
	Rows       []detail                `json:"rows"`
}

// detail is a row, with its columns in the program's order.
type detail struct {
	names  []string
	values map[string]*string
}

// UnmarshalJSON keeps numbers as they are written.
func (d *detail) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return errors.New("each row must be an object")
	}
	d.values = map[string]*string{}
	for decoder.More() {
		key, keyErr := decoder.Token()
		var raw json.RawMessage
		if err := cmp.Or(keyErr, decoder.Decode(&raw)); err != nil {
			return err
		}
		var value *string
		if json.Unmarshal(raw, &value) != nil {
			value = new(string(raw))
		}
		name := fmt.Sprint(key)
		d.names = append(d.names, name)
		d.values[name] = value
	}
	return nil
}

// decodeReply reads a reply, or a part of one. Its error does not quote what may be of a hidden column.
func decodeReply[T any](what string, data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(into) != nil || decoder.More() {
		return fmt.Errorf(`%s is not JSON of the form {"message": TEXT, "indicators": {NAME: NUMBER}, "rows": [{COLUMN: VALUE}]}, or the matching part of it`, what)
	}
	return nil
}

// coveredByReply tells whether the check is a call or a command with no table of its own. The fingerprint then covers
// what it returns. That takes running it again after an approval, which would have dbt build again.
func (c *check) coveredByReply() bool {
	if _, builds := c.Definition.(*Dbt); builds {
		return false
	}
	definition := c.audit.job.Step.Audit
	_, hasQueries := c.Definition.(querier)
	elsewhere := slices.ContainsFunc(c.Connections(), func(name string) bool {
		return name != "" && name != definition.Connection
	})
	return !c.ReadsTable() && !hasQueries && c.Table == "" && (definition.Table == "" || elsewhere)
}

// judgeReply makes the outcome of a program. The code 0 passes, 1 fails, and any other is an error.
func (c *check) judgeReply(program string, code int64, r reply) (found outcome, err error) {
	returned := fmt.Sprintf("%s returned %d", program, code)
	if code != 0 && code != 1 {
		if r.Message != "" {
			returned += ": " + r.Message
		}
		return found, errors.New(returned)
	}
	if len(r.Indicators) > maxIndicators {
		return found, errTooManyIndicators
	}
	found = outcome{
		value: strconv.FormatInt(code, 10), failed: code == 1, message: cmp.Or(r.Message, returned),
		sampledFrom: int64(len(r.Rows)),
	}
	var set digests.Sum
	for _, name := range slices.Sorted(maps.Keys(r.Indicators)) {
		value, err := figureText((*string)(r.Indicators[name]), "the indicator "+name)
		if err != nil {
			return found, err
		}
		set.Add(appendValues([]byte("indicator"), []*string{&name, value}))
		if !c.hides(name) {
			found.indicators = append(found.indicators,
				jobs.Indicator{Name: shorten(name), Figure: jobs.Figure{Value: value}})
		}
	}
	found.indicators, _ = c.withBaselines(found.indicators, nil, nil)
	var names []string
	shown := r.Rows[:min(len(r.Rows), maxSampleRows)]
	for _, row := range shown {
		for _, name := range row.names {
			if len(names) < maxDetailColumns && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	c.audit.columnsSeen, found.sample = append(c.audit.columnsSeen, names...), c.newSample(names)
	for _, row := range shown {
		found.add(row.in(names))
	}
	for _, row := range r.Rows {
		set.Add(appendValues([]byte("row"), append(pointers(row.names), row.in(row.names)...)))
	}
	c.replied = digestOf([]string{found.value}, set)
	return found, nil
}

// maxDetailColumns is the most columns that are kept of a program's rows.
const maxDetailColumns = 200

func (d detail) in(names []string) []*string {
	values := make([]*string, len(names))
	for i, name := range names {
		values[i] = d.values[name]
	}
	return values
}
