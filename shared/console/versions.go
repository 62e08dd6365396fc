package console

import (
	"net/http"
	"slices"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/diff"
	"github.com/weir-etl/weir/shared/engine/definitions"
)

const versionsPerPage = 50

// numbered is a version with its place in the history, which counts from 1. The ID alone may come twice.
type numbered struct {
	definitions.Version
	Number int
}

func versionsPage(v *visit) error {
	all, err := api.ListVersions.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	var view struct {
		Versions      []numbered
		Newest, Older int
	}
	view.Newest = len(all)
	first := 0
	if before := v.number("before"); before > 0 {
		first = max(len(all)-before+1, 0)
	}
	for i := first; i < min(first+versionsPerPage, len(all)); i++ {
		view.Versions = append(view.Versions, numbered{all[i], len(all) - i})
	}
	if first+versionsPerPage < len(all) {
		view.Older = len(all) - first - versionsPerPage + 1
	}
	return v.show("versions", "Versions", view)
}

func versionPage(v *visit) error {
	all, err := api.ListVersions.Call(v.ctx, v.api, api.None{})
	if err != nil {
		return err
	}
	id := v.r.PathValue("version")
	i := len(all) - v.number("number")
	if i < 0 || i >= len(all) || all[i].Version != id {
		i = slices.IndexFunc(all, func(known definitions.Version) bool { return known.Version == id })
	}
	if i < 0 {
		return client.Refuse(http.StatusNotFound, "There is no version %s.", id)
	}
	changes, err := api.CompareVersions.Call(v.ctx, v.api, api.VersionComparison{From: all[i].Previous, Version: id})
	if err != nil {
		return err
	}
	return v.show("version", "Version "+id, struct {
		Version definitions.Version
		Diffs   []diff.File
	}{all[i], diff.Of(changes)})
}
