package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/weir-etl/weir/shared/catalogue"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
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
	tables := slices.DeleteFunc(catalogue.Build(project), func(table *catalogue.Table) bool {
		return !table.Matches(in.Search)
	})
	c.withholdSQL(tables...)
	return tables, nil
})

// CatalogueName names a table of the catalogue.
type CatalogueName struct {
	Connection string `query:"connection"`
	Name       string `query:"name"`
}

var GetLineage = define(Endpoint{
	Name: "lineage", Method: http.MethodGet, Path: "/api/catalogue/table", Role: Viewer,
	Summary: "A table of the catalogue, with each column led back to its sources",
}, func(ctx context.Context, c call, in CatalogueName) (*catalogue.Table, error) {
	project, err := c.Project(ctx)
	if err != nil {
		return nil, err
	}
	table := catalogue.Of(project).Traced(catalogue.Name{Connection: in.Connection, Table: in.Name})
	if table == nil {
		return nil, refusal.NotFoundf("the definitions name no table %s in %s", in.Name, in.Connection)
	}
	c.withholdSQL(table)
	return table, nil
})

// withholdSQL keeps whole queries and scripts, which may hold rows of data, for those who may read the definitions.
func (c call) withholdSQL(tables ...*catalogue.Table) {
	if c.caller.May(Admin) || c.caller.May(Auditor) {
		return
	}
	for _, table := range tables {
		table.WithholdSQL()
	}
}

// withTablesBehind adds what waits behind a gate that waits or has failed.
func (c call) withTablesBehind(ctx context.Context, id jobs.StepID, found gates.Evidence) (gates.Evidence, error) {
	if !found.Current || found.Status != state.Waiting && found.Status != state.Failed {
		return found, nil
	}
	ofRun, later, err := c.Engine.Gates.StepsBehind(ctx, id)
	if err != nil {
		return found, err
	}
	if audit := ofRun.Groups[id.Group].Step(id.Name); audit != nil && audit.Optional && found.Status == state.Failed {
		return found, nil // the run goes on without it
	}
	// The working files may be in the middle of an edit, and must not keep an auditor from the evidence.
	newest, err := c.Engine.Definitions.Project(ctx)
	if err != nil {
		return found, err
	}
	found.Behind = slices.Concat(catalogue.WrittenBy(ofRun, id.Group, later), catalogue.WrittenAfter(newest, id.Group))
	return found, nil
}
