package loadspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
)

// Of gives the definition of a load. For another step that publishes its rows as a load does, such as a match, it gives
// the load that does so. Otherwise it is nil.
func Of(step *spec.Step) *Load {
	if definition, ok := step.Definition.(interface{ AsLoad() *Load }); ok {
		return definition.AsLoad()
	}
	return nil
}

// AsLoad gives the load itself.
func (load *Load) AsLoad() *Load { return load }

// Kind implements spec.Definition.
func (*Load) Kind() spec.Kind { return "load" }

// Traits implements spec.Definition.
func (load *Load) Traits() spec.Traits {
	return spec.Traits{
		Transactional: true, Undoable: true, Repeatable: true, CountsRows: true, CountsRejects: true, CanBeSampled: true,
		CanBeTried: true,
		Fills: &spec.Fill{
			Connection: load.To.Connection, Table: load.To.Table, Where: load.To.Where, Mode: load.Mode,
			Copied:         true,
			Incremental:    load.Incremental != nil,
			Unheld:         load.Hold != nil && !*load.Hold,
			Expires:        load.Keep != nil,
			FollowsColumns: load.Model && load.To.Template == "" || load.NewColumns == AddNew,
		},
	}
}

// Uses implements spec.Definition.
func (load *Load) Uses() (uses spec.Uses) {
	from, to := load.From, load.To
	if from.InDatabase() {
		uses.Tables = []spec.TableUse{{
			Connection: from.Connection, Table: from.Table, SQL: from.Query, Where: from.Where,
			Columns: load.columnsRead,
		}}
	} else {
		uses.Files = []spec.FileUse{from.files()}
	}
	for _, column := range load.Columns {
		if lookup := column.Lookup; lookup != nil {
			uses.Tables = append(uses.Tables, spec.TableUse{
				Connection: cmp.Or(lookup.Connection, to.Connection), Table: lookup.Table, Where: lookup.Where,
				Listing: spec.OnlyTableListed, Details: []string{"looks up " + column.Name},
				Columns: func() []spec.ColumnUse { return []spec.ColumnUse{{Name: lookup.Key}, {Name: lookup.Value}} },
			})
		}
	}
	uses.Tables = append(uses.Tables, spec.TableUse{
		Connection: to.Connection, Table: to.Table, Writes: true, Details: load.details(), Columns: load.columnsWritten,
		Description: load.Description,
		From:        []spec.RowSource{from.rows()}, TakesAll: load.takesAll(),
	})
	if summary := load.Summary; summary != nil {
		uses.Tables = append(uses.Tables, spec.TableUse{
			Connection: to.Connection, Table: summary.To.Table, Writes: true,
			Details: []string{"summarises " + to.Table + " by " + strings.Join(summary.By, ", ")},
			Columns: load.summaryColumns, From: []spec.RowSource{load.ownRows()},
		})
	}
	return uses
}

// takesAll tells whether the catalogue may take each column of the source to be in the table under its own name.
func (load *Load) takesAll() bool {
	renames := load.From.InDatabase() && slices.ContainsFunc(load.Columns, func(c Column) bool { return len(c.From) > 0 })
	return len(load.Listed()) == 0 || load.NewColumns == AddNew && !renames
}

func (s Source) files() spec.FileUse {
	use := spec.FileUse{
		Verb: spec.LoadsFiles, Connection: s.Connection, Pattern: s.File, Ready: s.Ready,
		OnlyLatest: s.Pick == PickLatest,
		IfLocal:    "it reads the local file " + s.File + "; put the file in S3, and name an s3:// connection in from",
	}
	if s.Control != nil {
		use.Control = s.Control.File
	}
	return use
}

func (load *Load) details() []string {
	details := []string{
		spec.Labelled("mode", string(load.Mode)),
		spec.Labelled("by the key", strings.Join(load.Key, ", ")),
		spec.Labelled("from the file", load.From.File),
		spec.Labelled("within", load.To.Where),
		spec.Labelled("takes rows where", load.From.Where),
		spec.Labelled("keeps rows where", load.Filter),
	}
	if load.Incremental != nil {
		details = append(details, "takes what is new by "+load.Incremental.Column)
	}
	for _, rule := range load.Rules {
		details = append(details, "rejects rows unless "+rule)
	}
	return details
}
