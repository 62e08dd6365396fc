package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/weir-etl/weir/shared/catalogue"
)

// CatalogueQuery selects tables of the catalogue.
type CatalogueQuery struct {
	Search string `query:"q" maxLength:"1000" doc:"Words that must each be in a table's name, columns, steps or rules."`
}

var SearchCatalogue = define(Endpoint{
	Name: "catalogue", Method: http.MethodGet, Path: "/api/catalogue", Role: Viewer,
	Summary: "The tables that the definitions name, with what fills and reads them",
}, func(ctx context.Context, c call, in CatalogueQuery) ([]*catalogue.Table, error) {
	project, err := c.Project(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(catalogue.Build(project), func(table *catalogue.Table) bool {
		return !table.Matches(in.Search)
	}), nil
})
