package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/yamledit"
)

type definitionsView struct {
	Version, Env, Project string
	Sections              []definitionList
	Files                 []string
}

type definitionList struct {
	Key, Title, Noun, Empty string
	Items                   []definitionItem
}

type definitionItem struct {
	Name, Link, Summary string
	// Users counts the steps and other definitions that name it.
	Users int
}

func definitionsPage(v *visit) error {
	newest, err := api.GetDefinitions.Call(v.ctx, v.api, api.VersionQuery{})
	if err != nil {
		return err
	}
	tree := edits.Open(newest.Files).Tree()
	view := definitionsView{
		Version: newest.Version, Env: newest.Env, Project: tree.Get("name").String(),
		Files: slices.Sorted(maps.Keys(newest.Files)),
		Sections: []definitionList{
			{Key: "groups", Title: "Groups", Noun: "group",
				Empty: "A group is one pipeline: steps that run in order, for each cycle."},
			{Key: "connections", Title: "Connections", Noun: "connection",
				Empty: "A connection is a database, or a place for files."},
			{Key: "tasks", Title: "Tasks", Noun: "task",
				Empty: "A task is an action with parameters, which several steps can use."},
			{Key: "checks", Title: "Shared checks", Noun: "check",
				Empty: "A shared check is a test with parameters, which several audits can use."},
		},
	}
	users := map[string]int{}
	for _, use := range edits.Uses(tree) {
		users[form.Name(use.Of)]++
	}
	for i, section := range view.Sections {
		names := tree.Get(section.Key).Steps()
		if section.Key == "connections" {
			names = form.Connections(tree)
		}
		for _, name := range slices.Sorted(slices.Values(names)) {
			path := yamledit.Path{section.Key, name}
			written := cmp.Or(tree.Get(yamledit.Path{"environments", newest.Env}.To(path...)...), tree.Get(path...))
			view.Sections[i].Items = append(view.Sections[i].Items, definitionItem{
				name, editPath(path...), summarise(path, written), users[form.Name(path)],
			})
		}
	}
	return v.show("definitions", "Definitions", view)
}

func summarise(path yamledit.Path, written *yamledit.Value) string {
	if path[0] == "connections" {
		return cmp.Or(written.String(), "only in another environment")
	}
	parts := []string{form.KindAt(path, written)}
	if path[0] == "groups" {
		schedule := written.Get("schedule")
		when := cmp.Or(schedule.String(), schedule.Get("cron").String(), schedule.Get("at").String(), "started by hand")
		if every := schedule.Get("every"); every != nil {
			when = "every " + every.Text
		} else if schedule.Get("watch") != nil {
			when = "when files arrive"
		}
		parts = []string{
			steps.Count(int64(len(written.Get("steps").Steps())), "step"),
			"by " + cmp.Or(written.Get("cycle").String(), "day"), when,
		}
	}
	if params := written.Get("params").Steps(); len(params) > 0 {
		parts = append(parts, "takes "+strings.Join(params, ", "))
	}
	return strings.Join(parts, " · ")
}
