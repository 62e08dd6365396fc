package console

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/catalogue"
)

const tablesPerPage = 100

type catalogueView struct {
	Search         string
	Tables         []listedTable
	Total          int
	Previous, Next int
}

type listedTable struct {
	*catalogue.Table
	// Found are the columns that the search names.
	Found []string
}

func cataloguePage(v *visit) error {
	view := catalogueView{Search: strings.TrimSpace(v.query("q"))}
	tables, err := api.SearchCatalogue.Call(v.ctx, v.api, api.CatalogueQuery{Search: view.Search})
	if err != nil {
		return err
	}
	page := min(max(v.number("page"), 1), len(tables)/tablesPerPage+1)
	view.Total = len(tables)
	view.Previous = page - 1
	if page*tablesPerPage < len(tables) {
		view.Next = page + 1
	}
	words := strings.Fields(strings.ToLower(view.Search))
	for _, table := range tables[(page-1)*tablesPerPage : min(page*tablesPerPage, len(tables))] {
		listed := listedTable{Table: table}
		for _, column := range table.Columns {
			if slices.ContainsFunc(words, func(word string) bool {
				return strings.Contains(strings.ToLower(column.Name), word)
			}) {
				listed.Found = append(listed.Found, column.Name)
			}
		}
		view.Tables = append(view.Tables, listed)
	}
	return v.show("catalogue", "Catalogue", view)
}

func tablePage(v *visit) error {
	table, err := api.GetLineage.Call(v.ctx, v.api, api.CatalogueName{Connection: v.query("connection"), Name: v.query("name")})
	if err != nil {
		return err
	}
	return v.show("table", "Table "+table.Name, table)
}
