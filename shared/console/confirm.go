package console

import (
	"html/template"
	"net/http"

	"github.com/weir-etl/weir/shared/api/client"
)

// confirmation is the state of a form that shows a preview before it does anything.
type confirmation struct {
	// Refused says why what was confirmed was not done, and Problem why there is no preview.
	Refused, Problem template.HTML
}

// explain keeps the visitor on the form if the API has refused for a reason that they can do something about.
func (l linker) explain(into *template.HTML, err error) error {
	switch client.StatusOf(err) {
	case http.StatusBadRequest, http.StatusConflict, http.StatusForbidden, http.StatusUnprocessableEntity:
		*into = l.explained(err)
		return nil
	}
	return err
}

func (c confirmation) status() int {
	if c.Refused != "" {
		return http.StatusConflict
	}
	return http.StatusOK
}
