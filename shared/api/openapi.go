package api

import (
	"fmt"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir-etl/weir/shared/catalogue"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

const documentPath = "/api/openapi"

// lazyHandler serves some routes, and their OpenAPI document. It works out their schemas only when it is first called,
// since that takes time and a command uses only a few routes.
func lazyHandler(options *Options, routes ...servedRoute) http.Handler {
	build := sync.OnceValue(func() http.Handler {
		config := huma.DefaultConfig("Weir", "1")
		config.OpenAPIPath = documentPath
		config.DocsPath, config.SchemasPath = "", ""
		config.CreateHooks = nil
		config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}}
		config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
		config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[loadspec.Alternatives](), reflect.TypeFor[textOrList]())
		config.Security = []map[string][]string{{"bearer": {}}}
		mux := http.NewServeMux()
		router := humago.New(mux, config)
		for _, route := range routes {
			route.register(router, options)
		}
		return mux
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { build().ServeHTTP(w, r) })
}

// textOrList describes loadspec.Alternatives in the OpenAPI document.
type textOrList []string

// Schema implements huma.SchemaProvider.
func (textOrList) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{text, {Type: huma.TypeArray, Items: text}}}
}

// operation is the endpoint as the router takes it.
func (e Endpoint) operation() huma.Operation {
	operation := huma.Operation{
		OperationID: e.Name, Method: e.Method, Path: e.Path, Summary: e.Summary, MaxBodyBytes: e.MaxBytes,
	}
	if e.fileType != "" {
		content := map[string]*huma.MediaType{e.fileType: {}}
		operation.Responses = map[string]*huma.Response{"200": {Description: "The file.", Content: content}}
	}
	if e.Role == Anyone {
		operation.Security = []map[string][]string{{}}
		return operation
	}
	operation.Description = "Needs the role " + e.roles() + "."
	operation.Middlewares = huma.Middlewares{e.checkRole}
	return operation
}

// roles names those that may make the call.
func (e Endpoint) roles() string {
	if e.OrRole == "" {
		return string(e.Role)
	}
	return string(e.Role) + " or " + string(e.OrRole)
}

// checkRole comes before the request is read, so that a caller without the role learns nothing from its faults.
func (e Endpoint) checkRole(ctx huma.Context, next func(huma.Context)) {
	caller := callerOf(ctx.Context())
	if caller.May(e.Role) || e.OrRole != "" && caller.May(e.OrRole) {
		next(ctx)
		return
	}
	_, w := humago.Unwrap(ctx)
	writeProblem(w, http.StatusForbidden, fmt.Sprintf("this needs the role %s, which %s does not have", e.roles(),
		caller.Name))
}

// schemaName names a type in the OpenAPI document. It keeps the catalogue's tables and columns apart from those that
// a database describes, and a period's report apart from a run.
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
	if t.PkgPath() == reflect.TypeFor[reports.Report]().PkgPath() {
		return "Report" + t.Name()
	}
	return huma.DefaultSchemaNamer(t, hint)
}
