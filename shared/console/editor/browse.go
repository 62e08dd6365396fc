package editor

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/yamledit"
)

// browseTimeout keeps a database that does not answer from holding up the form.
const browseTimeout = 8 * time.Second

// browsedSide is the source or the target of a step. It has Columns if its table was found, and otherwise Tables to
// choose from.
type browsedSide struct {
	form.Side
	Tables  []string
	Columns []api.TableColumn
	Key     []string
	Fault   string
	// Inspected is set for a file that was read.
	Inspected *api.InspectedFile
}

// browser looks into the tables and files that a draft names.
type browser struct {
	api     api.Transport
	session *form.Session
	// suggestions gains the names that are found, under the id of each list that the form offers.
	suggestions map[string][]string
}

// browse lists the tables and files that the form names. It connects to them only once that has been asked for.
func (e *editor) browse(tree *yamledit.Value) {
	ctx, cancel := context.WithTimeout(e.ctx, browseTimeout)
	defer cancel()
	view := &e.view
	view.Browsing = e.state.Browsing
	view.Suggestions = form.Suggestions()
	looking := browser{e.api, e.session, view.Suggestions}
	for _, side := range form.Sides(tree, e.session.Focus) {
		browsed := browsedSide{Side: side}
		if view.Browsing {
			if err := looking.browseSide(ctx, &browsed, tree); err != nil {
				browsed.Fault = prose.Sentence(err.Error())
			}
		}
		view.Sides = append(view.Sides, browsed)
		view.MayAddAll = view.MayAddAll || len(browsed.Columns) > 0 && view.Form.Kind == "load" &&
			(side.Role == "From" || side.Role == "To")
	}
}

func (b browser) browseSide(ctx context.Context, side *browsedSide, tree *yamledit.Value) error {
	if side.File != "" {
		return b.browseFile(ctx, side, tree.Get(b.session.Focus.To("load", "from")...))
	}
	lists := b.suggestions
	if lists[side.TablesID()] == nil {
		tables, err := api.ListTables.Call(ctx, b.api, api.ConnectionPath{Connection: side.Connection})
		if err != nil {
			return err
		}
		for _, table := range tables {
			lists[side.TablesID()] = append(lists[side.TablesID()], table.Name)
		}
	}
	side.Tables = lists[side.TablesID()]
	if side.Table == "" {
		return nil
	}
	if strings.Contains(side.Table, "{{") {
		return errors.New("this table's name changes from run to run")
	}
	table, err := api.GetTable.Call(ctx, b.api, api.TableQuery{Connection: side.Connection, Name: side.Table})
	if client.StatusOf(err) == http.StatusNotFound {
		return errors.New("there is no such table yet")
	}
	side.Columns = table.Columns
	side.Key = table.Key
	for _, column := range table.Columns {
		lists[side.ColumnsID()] = append(lists[side.ColumnsID()], column.Name)
	}
	return err
}

func (b browser) browseFile(ctx context.Context, side *browsedSide, from *yamledit.Value) error {
	if from.Get("header").String() == "false" {
		return errors.New("the file has no header, so list its columns in their order")
	}
	file, err := api.InspectFile.Call(ctx, b.api, api.With(sourceFile(from)))
	if err != nil {
		return err
	}
	side.Inspected = &file
	for _, column := range file.Columns {
		heading := append(column.From, column.Name)[0]
		side.Columns = append(side.Columns, api.TableColumn{Name: heading, Type: column.Type})
		b.suggestions[side.ColumnsID()] = append(b.suggestions[side.ColumnsID()], heading)
	}
	return nil
}

func sourceFile(from *yamledit.Value) api.SourceFile {
	text := func(path ...string) string { return from.Get(path...).String() }
	source := api.SourceFile{
		File: text("file"), Connection: text("connection"), Format: text("format"), Encoding: text("encoding"),
		Delimiter: text("delimiter"),
		Decimal:   text("decimal"), Member: text("member"), Sheet: text("sheet"), Record: text("record"),
		Unit: text("unit"), Fields: map[string]spec.Scalar{}, Quote: text("quote"), Header: text("header"),
	}
	if lines, err := strconv.Atoi(text("footer") + text("footer", "lines")); err == nil {
		source.Footer = &lines
	}
	for _, name := range from.Get("fields").Steps() {
		source.Fields[name] = spec.Scalar(text("fields", name))
	}
	return source
}
