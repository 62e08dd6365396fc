package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/catalogue"
	"github.com/weir-etl/weir/shared/engine"
)

// schemaName keeps the catalogue's tables and columns apart from those that a database describes.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[Problem]() {
		return "ErrorModel"
	}
	if t.PkgPath() == reflect.TypeFor[catalogue.Table]().PkgPath() {
		return "Catalogue" + t.Name()
	}
	return huma.DefaultSchemaNamer(t, hint)
}

func (s *server) routeCatalogue() {
	type search struct {
		Search string `query:"q" maxLength:"1000" doc:"Words that must each be in a table's name, columns, steps or rules."`
	}
	route(s, call{name: "catalogue", method: http.MethodGet, path: "/api/catalogue", summary: "The tables that the definitions name, with what fills and reads them", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *search) ([]*catalogue.Table, error) {
			project, err := s.Project(ctx)
			if err != nil {
				return nil, err
			}
			return slices.DeleteFunc(catalogue.Build(project), func(table *catalogue.Table) bool { return !table.Matches(in.Search) }), nil
		})
}
