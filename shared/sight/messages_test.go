package sight_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/sight"
)

var hidden = sight.Hidden{"phone"}

const leftOut = "; its message is left out, since it may quote a hidden column"

func TestAMessageLosesOnlyWhatMayBeHidden(t *testing.T) {
	const same = ""
	for message, want := range map[string]string{
		`in.csv:2: column Phone: "a \"b\"" is not an int`:        `in.csv:2: column Phone: *** is not an int`,
		`in.csv:2: column headphone: "a" is not an int`:          same,
		`the header has no column "phone"`:                       same,
		`people (phone = a, (b)): column id: "x" is not an int`:  `people (phone = ***): column id: "x" is not an int`,
		`has the key id = 1, phone = "a" 2 times`:                `has the key id = 1, phone = *** 2 times`,
		`has the key phone = 2026-11-30 10:00:00, id = 1 twice`:  `has the key phone = ***, id = 1 twice`,
		`the table codes has the key "a" twice`:                  `the table codes has the key *** twice`,
		`in.csv has "a" in phone, which is not known`:            `in.csv has *** in phone, which is not known`,
		`Key (id, phone)=(1, a) b) exists (SQLSTATE 23505)`:      `Key (id, phone)=(***) exists (SQLSTATE 23505)`,
		`Key (id)=(1) already exists (SQLSTATE 23505)`:           same,
		"Failing row contains (1, a\nb) (SQLSTATE 23514)":        `Failing row contains (***) (SQLSTATE 23514)`,
		`Duplicate entry 'a' b' for key 'PRIMARY' (error 1062)`:  `Duplicate entry '***' for key 'PRIMARY' (error 1062)`,
		`Warning: Truncated incorrect DOUBLE value: 'a'`:         `Warning: Truncated incorrect DOUBLE value: '***'`,
		`column "phone" does not exist (SQLSTATE 42703)`:         same,
		`bad a (SQLSTATE 42000) (SQLSTATE P0001), so it stopped`: "the database reported SQLSTATE P0001" + leftOut + ", so it stopped",
		`The value is (a) (error 2627, at line 2 of the batch)`:  "the database reported error 2627" + leftOut,
		`ORA-01722: unable to convert 'a'`:                       "the database reported error 01722" + leftOut,
	} {
		if want == same {
			want = message
		}
		if got := hidden.Text(message); got != want || hidden.Text(got) != got {
			t.Errorf("%s\nbecomes %s\nand then %s\nwant %s", message, got, hidden.Text(got), want)
		}
		if got := sight.Hidden(nil).Text(message); got != message {
			t.Errorf("with nothing hidden, %s becomes %s", message, got)
		}
	}
}

func TestAnErrorKeepsItsPlace(t *testing.T) {
	err := fmt.Errorf("tidy.sql:3: %w", errors.New(`bad number: 555 (SQLSTATE 22P02)`))
	if got, want := hidden.Error(err), "tidy.sql:3: the database reported SQLSTATE 22P02"+leftOut; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzAHiddenValueIsMasked(f *testing.F) {
	f.Add(`a") (SQLSTATE 42000)`)
	f.Add("\nerror: '")
	f.Fuzz(func(t *testing.T, around string) {
		value := around + "secret" + around
		for _, message := range []string{
			fmt.Sprintf("in.csv:2: column phone: %q is not an int", value),
			fmt.Sprintf("Key (phone)=(%s) already exists (SQLSTATE 23505)", value),
			fmt.Sprintf("Duplicate entry '%s' for key 'PRIMARY' (error 1062)", value),
			fmt.Sprintf("not a number: %s (SQLSTATE 22P02)", value),
		} {
			if got := hidden.Text(message); !strings.Contains(around, "secret") && strings.Contains(got, "secret") {
				t.Errorf("%s becomes %s", message, got)
			}
		}
	})
}
