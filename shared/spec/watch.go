package spec

import (
	"path"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// Watch starts a run when complete new files are in a location.
type Watch struct {
	// Connection names the location. Default: the project folder.
	Connection string `json:"connection,omitempty"`
	// File is a glob, with no macros.
	File string `json:"file" yaml:"short"`
	// Ready is a suffix such as .ok: a file is complete once its name with that suffix exists too.
	Ready string `json:"ready,omitempty"`
	// Settle, without Ready, is how long a file must have been unchanged. Default: 1m. Never nil once resolved.
	Settle *Duration `json:"settle,omitempty" yaml:"zero"`
}

// Watch returns nil unless files start the group's runs.
func (g *Group) Watch() *Watch {
	if g.Schedule == nil {
		return nil
	}
	return g.Schedule.Watch
}

// resolveWatch has the schedule look each minute.
func resolveWatch(c Checker, schedule *decode.Node, s *Schedule) {
	n, watch := schedule.Get("watch"), s.Watch
	s.Cron = "* * * * *"
	if n.Has("ready") && n.Has("settle") {
		n.Key("settle").Fault("a file is complete either when it has its ready marker or when it has settled: " +
			"give only one")
	}
	setDefault(&watch.Settle, Duration(time.Minute))
	if n.Has("connection") {
		if engine, _ := c.connection(n.Get("connection"), watch.Connection); engine != "" {
			n.Get("connection").Fault("the connection %s is a database, but a watch needs one that holds files",
				watch.Connection)
		}
	}
	if n.Has("ready") && (watch.Ready == "" || strings.ContainsAny(watch.Ready, `/\*?[{`)) {
		n.Get("ready").Fault("ready needs a suffix, such as .ok")
	}
	if !n.IsMapping() || n.Has("file") && n.Filled("file", watch.File) {
		RefuseMacros(n.Get("file"), "a watched pattern", watch.File)
		if _, err := path.Match(watch.File, ""); err != nil {
			n.Get("file").Fault("%q is not a valid pattern", watch.File)
		}
	}
}

// Feeds tells whether a step is a load of the watched files: those of a glob in their folder, or one of them by name.
func (w *Watch) Feeds(step *Step) bool {
	loaded := step.filesThat(LoadsFiles)
	if loaded.Pattern == "" || loaded.Connection != w.Connection {
		return false
	}
	watched, file := path.Clean(w.File), path.Clean(loaded.Pattern)
	if isGlob(file) {
		watched, file = path.Dir(watched), path.Dir(file)
	}
	matched, _ := path.Match(watched, file) // a bad pattern has been reported
	return matched || watched == file
}

func isGlob(file string) bool { return strings.ContainsAny(file, "*?[") }

// checkWatchedLoads refuses the loads that would take a file twice, or pass one over.
func checkWatchedLoads(watch *Watch, steps []flatStep) {
	if watch == nil {
		return
	}
	for _, step := range steps {
		loaded, fill := step.filesThat(LoadsFiles), step.Traits().Fills
		if loaded.Pattern == "" || fill == nil {
			continue
		}
		ownFolder := strings.Contains(loaded.Pattern, "{{cycle}}") || strings.Contains(loaded.Pattern, "{{run}}")
		switch fed := watch.Feeds(step.Step); {
		case fed && loaded.OnlyLatest:
			step.place.Fault("a watch hands each file to one run only, so pick: "+
				"latest in %s would leave the others unloaded", step.Name)
		case !fed && isGlob(loaded.Pattern) && fill.Mode == Append && !ownFolder:
			step.place.Fault("every run of this watch would append all of %s again, in %s. "+
				"Load from the watch's own connection and folder, or put {{cycle}} in the path",
				loaded.Pattern, step.Name)
		}
	}
}
