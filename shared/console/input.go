package console

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
)

// input reads what a request says: in its address, and in its form.
type input struct{ r *http.Request }

// query reads a parameter of the address.
func (in input) query(name string) string { return in.r.URL.Query().Get(name) }

// number reads a parameter of the address that counts something. Anything else is zero.
func (in input) number(name string) int {
	number, _ := strconv.Atoi(in.query(name))
	return max(number, 0)
}

// field reads a field of the form, with the line breaks that were typed.
func (in input) field(name string) string {
	return strings.ReplaceAll(in.r.PostFormValue(name), "\r\n", "\n")
}

// entered reads a field of a form that shows a preview. A link to the form may fill the field in.
func (in input) entered(name string) (value string, given bool) {
	if in.r.Method == http.MethodPost {
		return in.field(name), in.r.PostForm.Has(name)
	}
	return in.query(name), in.r.URL.Query().Has(name)
}

// enteredWord is entered, for a field in which space at either end means nothing.
func (in input) enteredWord(name string) string {
	value, _ := in.entered(name)
	return strings.TrimSpace(value)
}

// run and step read the names in an address that begins with runPattern or stepPattern.
func (in input) run() jobs.RunID {
	return jobs.RunID{Group: in.r.PathValue("group"), Cycle: in.r.PathValue("cycle")}
}

func (in input) step() jobs.StepID { return in.run().Step(in.r.PathValue("step")) }

// with gives the page's address with other values, as names and values in turn. An empty one is left out.
func (in input) with(pairs ...string) string {
	query := in.r.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return in.r.URL.EscapedPath() + "?" + query.Encode()
}

// confirmed gives the preview that the visitor has agreed to, if any.
func (in input) confirmed() string { return in.field("previewed") }
