package replicate

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/parts"
	"github.com/weir-etl/weir/shared/suggest"
)

// allSettings gives the mapping under settings, which is empty if there is none.
func allSettings(n *decode.Node) *decode.Node {
	if n.Has("settings") {
		return n.Get("settings")
	}
	return decode.Mapping(n, nil)
}

// checkSettings refuses those that are for no table.
func (r *Replicate) checkSettings(n *decode.Node, tables []Table) {
	var known []string
	for _, table := range tables {
		known = append(known, table.Name)
	}
	for _, key := range allSettings(n).Keys {
		if !slices.ContainsFunc(known, func(table string) bool { return names(key.Text, table) }) {
			key.Fault("no table that is copied from %s matches %q%s", r.From.Connection, key.Text, suggest.Hint(key.Text, known))
		}
	}
}

// loads gives each table the step that a user could have written for it.
func (r *Replicate) loads(n *decode.Node) (all []spec.Part) {
	writers := map[string]string{}
	for _, table := range r.Tables {
		part := r.load(n, table, settingsOf(n, table.Name))
		to := loadspec.Of(part.Step).To
		schema, bare := split(strings.ToLower(to.Table))
		if other, taken := writers[schema+"."+bare]; taken && to.Where == "" {
			n.Get("to").Fault("%s and %s would both be copied to %s; exclude one, or give it its own to under settings",
				other, table.Name, to.Table)
		}
		writers[schema+"."+bare] = table.Name
		all = append(all, part)
	}
	return all
}

// examples lets the settings be checked without a connection, each on a table that has a key.
func (r *Replicate) examples(n *decode.Node) (all []spec.Part) {
	for _, key := range allSettings(n).Keys {
		if isPattern(key.Text) {
			continue
		}
		table, settings := Table{Name: key.Text, Step: "table", Key: []string{"id"}}, settingsOf(n, key.Text)
		if columns := settings.Get("columns"); settings.Has("columns") && len(columns.Keys) > 0 {
			table.Key = []string{columns.Keys[0].Text}
		}
		part := r.load(n, table, settings)
		part.OnlyChecked = true
		all = append(all, part)
	}
	return all
}

func settingsOf(n *decode.Node, table string) *decode.Node {
	matches := func(entry string) bool { return names(entry, table) }
	return parts.Gather(n.Get("from", "tables"), allSettings(n), matches,
		func(entry string) bool { return !isPattern(entry) && matches(entry) })
}

func (r *Replicate) load(n *decode.Node, table Table, settings *decode.Node) spec.Part {
	from := decode.Mapping(settings, map[string]*decode.Node{
		"connection": n.Get("from", "connection"), "table": decode.Text(settings, calendar.Escape(table.Name)),
	})
	if settings.Has("from") {
		parts.CopyKeys(from, settings.Get("from"), parts.Every)
	}
	written := decode.Mapping(settings, map[string]*decode.Node{
		"from": from, "to": parts.Target(settings, n.Get("to", "connection"), calendar.Escape(r.copyName(table.Name))),
	})
	mode := modeOf(table, settings)
	if !settings.Has("mode") && !settings.Has("incremental") {
		written.Put(decode.Text(settings, "mode"), decode.Text(settings, string(mode)))
	}
	if !settings.Has("key") && mode.Merges() && len(table.Key) > 0 {
		written.Put(decode.Text(settings, "key"), decode.List(settings, table.Key))
	}
	if !settings.Has("new_columns") && !settings.Has("columns") {
		written.Put(decode.Text(settings, "new_columns"), decode.Text(settings, string(loadspec.AddNew)))
	}
	parts.CopyKeys(written, settings, func(key string) bool {
		// One limit can then be given to all tables, whatever their modes.
		idle := key == "max_deletes" && mode != spec.Sync && mode != spec.SCD2
		return !parts.IsKeyOf[parts.AsStep](key) && key != "from" && key != "to" && !idle
	})
	if mode.Merges() && !written.Has("key") {
		n.Key("settings").Fault("%s has no primary key, or a part of it is excluded; "+
			"give it a key under settings, or let it be replaced", table.Name)
	}

	part := parts.New(table.Step, map[string]*decode.Node{"load": written}, settings, parts.Every)
	// The step with no name is the replicate step itself.
	part.Step.Needs = []string{""}
	load := loadspec.Of(part.Step)
	load.AllowEmpty = load.AllowEmpty || !settings.Has("allow_empty")
	load.Replica = &loadspec.Replica{
		Exclude: r.exclusions(table.Name, table.Ancestors...), New: table.New, Only: table.HasHeirs,
		Shares:    load.Incremental == nil && (r.From.Snapshot == nil || *r.From.Snapshot),
		KeepsRows: mode == spec.Replace && !settings.Has("allow_empty"),
	}
	r.guard(load.Replica, table.Name)
	return part
}

func modeOf(table Table, settings *decode.Node) spec.Mode {
	switch {
	case settings.Has("mode"):
		return spec.Mode(settings.Get("mode").Text)
	case settings.Has("incremental") || settings.Has("changes"):
		return spec.Upsert
	case settings.Has("key") || len(table.Key) > 0:
		return spec.Sync
	}
	return spec.Replace
}
