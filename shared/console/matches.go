package console

import (
	"html/template"
	"net/http"
	"strconv"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

const matchesPerPage = 100

// matchesPage shows a viewer the counts, and only operators and auditors the rows.
func matchesPage(v *visit) error {
	step, err := readStep(v)
	if err != nil {
		return err
	}
	page := struct {
		stepView
		Found   api.Matches
		Problem template.HTML
	}{stepView: step}
	offset := v.number("offset")
	page.Found, err = api.GetMatches.Call(v.ctx, v.api, api.MatchesQuery{
		StepPath: api.Step(v.step()), Offset: offset, Limit: matchesPerPage,
	})
	if client.StatusOf(err) == http.StatusForbidden {
		page.Problem = "Only an operator or an auditor may read the rows."
	} else if err != nil {
		if err := v.linker().explain(&page.Problem, err); err != nil {
			return err
		}
	}
	if offset > 0 {
		page.Earlier = v.with("offset", strconv.Itoa(max(0, offset-matchesPerPage)))
	}
	if page.Found.More {
		page.Later = v.with("offset", strconv.Itoa(offset+matchesPerPage))
	}
	return v.show("matches", "Matches of "+v.step().String(), page)
}
