package decode_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/spec/decode"
)

type length time.Duration

func (l length) Length() time.Duration { return time.Duration(l) }

type part struct {
	Name string `json:"name" yaml:"name"`
	Size int    `json:"size,omitempty" yaml:"short"`
	Note string `json:"note,omitempty"`
}

// order has a field for each tag.
type order struct {
	Pickup  bool      `json:"pickup,omitempty" yaml:"oneof"`
	Address string    `json:"address,omitempty" yaml:"oneof"`
	Speed   string    `json:"speed,omitempty" choices:"slow|fast"`
	Wait    length    `json:"wait,omitempty"`
	Rest    length    `json:"rest,omitempty" yaml:"zero"`
	Parts   []part    `json:"parts,omitempty" yaml:"named"`
	Spares  []part    `json:"spares,omitempty" yaml:"named,bare"`
	Gifts   []part    `json:"gifts,omitempty" yaml:"single,notnull" entry:"a gift"`
	Words   []string  `json:"words,omitempty" yaml:"nulltext"`
	Maybe   []*string `json:"maybe,omitempty"`
	Secret  string    `json:"secret,omitempty" yaml:"-"`
}

// read gives the JSON of what a text decodes to, or else its problems.
func read(text string) string {
	report := decode.NewReport("f")
	var into order
	if root := report.Parse("f", text); root != nil {
		root.Decode(&into, "an order")
	}
	if err := report.Err(); err != nil {
		return err.Error()
	}
	encoded, _ := json.Marshal(into)
	return string(encoded)
}

func TestTags(t *testing.T) {
	for text, want := range map[string]string{
		"address: x":                  "f:2:1: an order has either pickup or address, not both",
		"speed: warp":                 `f:2:8: speed cannot be "warp"; choose from "slow", "fast"`,
		"wait: 0s":                    "f:2:7: wait needs a length of time",
		"rest: 0s\nwait: 1s":          `"wait":1000000000}`,
		"parts: {b: 2, a: {size: 1}}": `"parts":[{"name":"b","size":2},{"name":"a","size":1}]`,
		"parts: [a]":                  `f:2:8: parts needs a mapping, with "name: size" for each part`,
		"spares: [a]":                 `"spares":[{"name":"a"}]`,
		"gifts: 3":                    `"gifts":[{"name":"","size":3}]`,
		"gifts: [many]":               `f:2:9: a gift needs a whole number, 0 or more, not "many"`,
		"gifts:":                      "f:2:7: gifts has no value",
		"words: [null, a]":            `"words":["null","a"]`,
		"maybe: [null, a]":            `"maybe":[null,"a"]`,
		"secret: x":                   `f:2:1: unknown key "secret"`,
	} {
		if got := read("pickup: yes\n" + text); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestAFaultyNodeTakesNoMoreProblems(t *testing.T) {
	report := decode.NewReport("f")
	root := report.Parse("f", "sql: |\n  select a\n  from a\nname: x")
	root.Get("sql").FaultAt(len("select a\nfrom "), "no such table")
	root.Get("name").Refuse("too short")
	root.Get("name", "deeper").Fault("unheard")
	if got, want := report.Err().Error(), "f:3:8: no such table\nf:4:7: too short"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
