package editor

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/yamledit"
)

// addColumns maps each column of a load that is not mapped yet.
func (b browser) addColumns(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, browseTimeout)
	defer cancel()
	tree := b.session.Tree()
	load := b.session.Focus.To("load")
	offered, err := b.columnsToMap(ctx, tree, load)
	if err != nil {
		return err
	}
	b.session.Here = load.To("columns")
	columns := &yamledit.Value{Kind: yamledit.Mapping}
	var mapped []string
	for _, name := range tree.Get(b.session.Here...).Steps() {
		column := tree.Get(b.session.Here.To(name)...)
		columns.Keys = append(columns.Keys, name)
		columns.Items = append(columns.Items, column)
		mapped = append(append(mapped, name), form.Texts(column.Get("from"))...)
	}
	isMapped := func(name string) bool {
		return slices.ContainsFunc(mapped, func(other string) bool { return strings.EqualFold(name, other) })
	}
	for _, column := range offered {
		if !isMapped(column.Name) && !slices.ContainsFunc(column.From, isMapped) &&
			!strings.HasPrefix(strings.ToLower(column.Name), "etl_") {
			columns.Keys = append(columns.Keys, column.Name)
			columns.Items = append(columns.Items, columnValue(column))
		}
	}
	return b.session.Make(edits.Setting(b.session.Here, columns))
}

// columnsToMap gives those of a source table; or else of the target, if that can be read; or else of the source file.
func (b browser) columnsToMap(
	ctx context.Context, tree *yamledit.Value, load yamledit.Path,
) (columns []api.FileColumn, err error) {
	from := form.SideAt(tree, load, "from")
	side := from
	if side.Table == "" {
		side = form.SideAt(tree, load, "to")
	}
	if from.File != "" && (side.Table == "" || side.Connection == "") {
		return b.columnsOfFile(ctx, tree, load.To("from"))
	}
	table, err := api.GetTable.Call(ctx, b.api, api.TableQuery{Connection: side.Connection, Name: side.Table})
	if from.File != "" && client.StatusOf(err) != http.StatusUnauthorized && err != nil {
		return b.columnsOfFile(ctx, tree, load.To("from"))
	}
	for _, column := range table.Columns {
		columns = append(columns, api.FileColumn{Name: column.Name, Type: column.Type})
	}
	return columns, err
}

// columnsOfFile reads a source file's columns. It also sets the keys of the source on which their types depend.
func (b browser) columnsOfFile(
	ctx context.Context, tree *yamledit.Value, from yamledit.Path,
) ([]api.FileColumn, error) {
	source := tree.Get(from...)
	file, err := api.InspectFile.Call(ctx, b.api, api.With(sourceFile(source)))
	if err != nil {
		return nil, err
	}
	needed := yamledit.NewMapping("decimal", yamledit.NewText(file.Decimal))
	need := func(key string, value *yamledit.Value) {
		needed.Keys, needed.Items = append(needed.Keys, key), append(needed.Items, value)
	}
	need("quote", yamledit.NewText(file.Quote))
	need("header", yamledit.NewText(file.Header))
	need("merged", yamledit.NewText(file.Merged))
	need("nulls", listOf(file.Nulls))
	if file.Footer != nil {
		need("footer", footerValue(*file.Footer))
	}
	for i, key := range needed.Keys {
		if value := needed.Items[i]; source.Get(key) == nil && (value.String() != "" || len(value.Items) > 0) {
			err = errors.Join(err, b.session.Make(edits.Setting(from.To(key), value)))
		}
	}
	return file.Columns, err
}

func listOf[Text ~string](texts []Text) *yamledit.Value {
	list := yamledit.NewList()
	for _, text := range texts {
		list.Items = append(list.Items, yamledit.NewText(string(text)))
	}
	return list
}

func footerValue(footer loadspec.Footer) *yamledit.Value {
	lines := yamledit.NewText(strconv.Itoa(footer.Lines))
	if footer.Totals == nil && footer.Starts == "" {
		return lines
	}
	value := yamledit.NewMapping("lines", lines)
	if footer.Starts != "" {
		value.Keys, value.Items = append(value.Keys, "starts"), append(value.Items, yamledit.NewText(footer.Starts))
	}
	if footer.Totals != nil {
		value.Keys, value.Items = append(value.Keys, "totals"), append(value.Items, listOf(footer.Totals))
	}
	return value
}

func columnValue(column api.FileColumn) *yamledit.Value {
	value := yamledit.NewMapping("type", yamledit.NewText(column.Type))
	set := func(key string, texts ...string) {
		list := listOf(texts)
		if len(texts) == 1 {
			list = list.Items[0]
		}
		if len(texts) > 0 {
			value.Keys, value.Items = append(value.Keys, key), append(value.Items, list)
		}
	}
	set("from", column.From...)
	set("format", column.Format...)
	if column.Optional {
		set("optional", "true")
	}
	if len(value.Keys) == 1 {
		return value.Items[0]
	}
	return value
}
