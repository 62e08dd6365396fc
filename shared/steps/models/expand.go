package models

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/parts"
	"github.com/weir-etl/weir/shared/steps/view"
	"github.com/weir-etl/weir/shared/suggest"
)

const viewMode = "view"

// Expand implements spec.Expander.
func (m *Models) Expand(c spec.Checker, n *decode.Node) (all []spec.Part) {
	files := m.findFiles(c, n.Get("files"))
	settings := n.Get("settings")
	if n.Has("settings") {
		checkNames(settings, slices.Collect(maps.Keys(files)))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		one := model{name: name, connection: n.Get("connection"), path: files[name], file: c.File(files[name])}
		one.settings = decode.Mapping(one.file, nil)
		if n.Has("settings") {
			one.settings = parts.Gather(one.file, settings,
				func(key string) bool { return matches(key, name) }, func(key string) bool { return key == name })
		}
		if !one.file.Faulty() {
			all = append(all, one.parts()...)
		}
	}
	return all
}

// findFiles gives the path of each model's file, by the model's name.
func (m *Models) findFiles(c spec.Checker, n *decode.Node) map[string]*decode.Node {
	files, seen := map[string]*decode.Node{}, map[string]string{}
	for i := range m.Files {
		entry := n.Item(i)
		for _, file := range c.Files(entry) {
			name := strings.TrimSuffix(path.Base(file), path.Ext(file))
			switch other, taken := seen[strings.ToLower(name)]; {
			case other == file:
			case taken:
				entry.Fault("%s and %s would make the same table; rename one", other, file)
			case strings.HasPrefix(strings.ToLower(name), "weir_"):
				entry.Fault("%s would make a table whose name starts with weir_, as Weir's own do; rename it", file)
			case spec.CheckName(name) != nil || strings.Contains(name, "."):
				entry.Fault(`%s cannot name a model; use only letters, digits, "_" and "-"`, file)
			default:
				files[name], seen[strings.ToLower(name)] = decode.Text(entry, file), file
			}
		}
	}
	return files
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // a bad pattern matches no model, and is refused for that
	return matched
}

// checkNames refuses settings that are for no model.
func checkNames(settings *decode.Node, models []string) {
	for _, key := range settings.Keys {
		if len(models) > 0 && !slices.ContainsFunc(models, func(name string) bool { return matches(key.Text, name) }) {
			key.Fault("there is no model %q%s", key.Text, suggest.Hint(key.Text, models))
		}
	}
}

// model is one file, on its way to being the step that a user could have written in its place.
type model struct {
	name                   string
	connection, path, file *decode.Node
	// settings has all those that apply to the model.
	settings *decode.Node
}

// part makes a step of the model, with the settings that are a step's.
func (m *model) part(name string, action map[string]*decode.Node, takes func(key string) bool) spec.Part {
	return parts.New(name, action, m.settings, takes)
}

// target gives the keys of the model's to.
func (m *model) target() *decode.Node { return parts.Target(m.settings, m.connection, m.name) }

func (m *model) parts() []spec.Part {
	if m.settings.Has("mode") && m.settings.Get("mode").Text == viewMode {
		return m.asView()
	}
	return []spec.Part{m.asLoad()}
}

func (m *model) asLoad() spec.Part {
	plain := slices.ContainsFunc(m.settings.Keys, func(key *decode.Node) bool { return parts.IsKeyOf[AsLoad](key.Text) })
	load := decode.Mapping(m.file, map[string]*decode.Node{
		"from": decode.Mapping(m.file, map[string]*decode.Node{"connection": m.connection, "query_file": m.path}),
		"to":   m.target(),
	})
	parts.CopyKeys(load, m.settings, func(key string) bool {
		return !parts.IsKeyOf[parts.AsStep](key) && key != "to" && (key != "columns" || plain)
	})
	part := m.part(m.name, map[string]*decode.Node{"load": load}, parts.Every)
	definition := loadspec.Of(part.Step)
	definition.AllowEmpty = definition.AllowEmpty || !load.Has("allow_empty")
	if !load.Has("mode") && !load.Has("incremental") && !sqltext.UsesCycle(m.file.Text) {
		definition.Mode = spec.Replace
	}
	if !plain {
		definition.Model = true
		definition.Columns = m.columns()
	}
	return part
}

// columns gives what the settings say of some of the SELECT's.
func (m *model) columns() (columns loadspec.Columns) {
	var given Settings
	only := decode.Mapping(m.file, nil)
	parts.CopyKeys(only, m.settings, func(key string) bool { return key == "columns" })
	only.Decode(&given, "a model")
	for _, column := range given.Columns {
		if _, err := rows.ParseType(column.Type); err != nil && column.Type != "" {
			only.Get("columns", column.Name, "type").Fault("%v", err)
		}
		columns = append(columns, loadspec.Column{
			Name: column.Name, Type: column.Type, Required: column.Required, Description: column.Description,
		})
	}
	return columns
}

// asView gives the view's step and, since a view has no rows to hold, an audit after it for its checks.
func (m *model) asView() []spec.Part {
	to := m.target()
	for _, key := range slices.Concat(m.settings.Keys, to.Keys) {
		if !parts.IsKeyOf[parts.AsStep](key.Text) && !slices.Contains(viewKeys, key.Text) {
			key.Fault("%s is for a table, and this model is a view", key.Text)
		}
	}
	place := map[string]*decode.Node{"connection": m.connection, "table": to.Get("table")}
	written := decode.Mapping(m.file, place)
	written.Put(decode.Text(m.file, "file"), m.path)
	parts.CopyKeys(written, m.settings, func(key string) bool { return key == "description" })
	part := m.part(m.name, map[string]*decode.Node{"view": written}, func(key string) bool { return key != "checks" })
	for _, column := range m.columns() {
		if column.Type != "" || column.Required {
			m.settings.Get("columns", column.Name).Fault("a view's column takes only a description")
		}
		definition := part.Step.Definition.(*view.View)
		definition.Columns = append(definition.Columns, view.Column{Name: column.Name, Description: column.Description})
	}
	if !m.settings.Has("checks") {
		return []spec.Part{part}
	}
	place["checks"], place["allow_empty"] = m.settings.Get("checks"), decode.Text(m.file, "true")
	audit := m.part(m.name+".checks", map[string]*decode.Node{"audit": decode.Mapping(m.file, place)},
		func(key string) bool { return key != "checks" && key != "monitor" })
	audit.Step.Needs, audit.Needs = []string{m.name}, nil
	return []spec.Part{part, audit}
}

// viewKeys are the settings that a view has, besides a step's.
var viewKeys = []string{"mode", "description", "columns", "to", "connection", "table"}
