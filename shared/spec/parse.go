package spec

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/suggest"
)

// DefaultEnv names the environment that is used without --env. A project need not define it.
const DefaultEnv = "default"

// Parse checks and resolves definitions for an environment. Its error is decode.Problems. It connects to nothing, so a
// for_each over a query, or a replicate, stays as one step, which cannot be run.
func Parse(files Files, env string) (*Project, error) {
	return parse(newFileSet(files), env, &inquiry{})
}

// ParseWith is Parse that also asks the databases, if the definitions are otherwise valid. before is the version that
// these are to replace, or nil.
func ParseWith(ctx context.Context, files Files, env string, databases Databases, before *Project) (*Project, error) {
	unasked := &inquiry{}
	project, err := parse(newFileSet(files), env, unasked)
	if err != nil || !unasked.needed {
		return project, err
	}
	asking := &inquiry{ctx: ctx, databases: databases, before: before, answers: map[[2]string]*repetition{}}
	return parse(newFileSet(files), env, asking)
}

// ParseFolder is Parse for a project on disk. It also returns the files that the definitions consist of.
func ParseFolder(dir, env string) (*Project, Files, error) {
	files := newFileSet(folder(dir))
	project, err := parse(files, env, &inquiry{})
	return project, files.read, err
}

// ReadFolder is ParseFolder for callers that need only the files.
func ReadFolder(dir, env string) (Files, error) {
	_, files, err := ParseFolder(dir, env)
	return files, err
}

// Contents returns those of the files that the definitions consist of, as Weir stores them, and names the ones that
// are YAML. Invalid definitions may consist of more.
func Contents(files Files, env string) (used Files, documents []string) {
	set := newFileSet(files)
	_, _ = parse(set, env, &inquiry{}) // Parse reports the problems
	return set.read, set.report.Parsed()
}

// EnvironmentURL returns an environment's url, if it has one. It reads only that part of weir.yaml, so that a
// mistake in a group does not cut a user off from the deployed project.
func EnvironmentURL(dir, env string) (string, error) {
	files := newFileSet(folder(dir))
	var url string
	if root := files.mainDocument(); root != nil {
		if chosen := environmentNode(root, env); chosen.Has("url") {
			chosen.Get("url").Decode(&url, "url")
		}
	}
	return url, files.report.Err()
}

func parse(files *fileSet, env string, asking *inquiry) (*Project, error) {
	project, written := readProject(files)
	if project == nil {
		return nil, files.report.Err()
	}
	root := written.root
	refuseBadName(root.Get("name"), "project", project.Name)
	if _, err := calendar.Zone(project.Timezone); err != nil {
		root.Get("timezone").Fault("%v", err)
		project.Timezone = ""
	}
	setDefault(&project.FourEyes, true)
	project.Conventions.check(project, written)

	shared := &sharedChecks{
		defined: project.Checks, nodes: written.checks, incomplete: written.incomplete, used: map[string]bool{},
	}
	c := Checker{
		project: project, root: root, channels: project.allChannels(), shared: shared,
		files: files, budget: &budget{report: files.report}, inquiry: asking,
	}
	resolveConnections(c, env)
	resolveAlerts(root, project, env)
	shared.resolve(c)
	resolveGroups(c, written)
	shared.checkUnused(c)

	project.Include, project.Environments = nil, nil
	if err := files.report.Err(); err != nil {
		return nil, err
	}
	return project, nil
}

func addMissing[V any](into *map[string]V, from map[string]V) {
	for key, value := range from {
		if *into == nil {
			*into = map[string]V{}
		}
		if _, ok := (*into)[key]; !ok {
			(*into)[key] = value
		}
	}
}

func setDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// hint suggests one of a map's keys.
func hint[V any](name string, known map[string]V) string {
	return suggest.Hint(name, slices.Collect(maps.Keys(known)))
}

// unknown is the error for a name that is not one of a map's keys.
func unknown[V any](what, name string, known map[string]V) error {
	return fmt.Errorf("unknown %s %q%s", what, name, hint(name, known))
}
