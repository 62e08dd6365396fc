package spec

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/suggest"
)

// DefaultEnv names the environment that is used without --env. A project need not define it.
const DefaultEnv = "default"

// Parse checks and resolves definitions for an environment. Its error is Problems. It connects to nothing, so a
// for_each over a query stays as one step, which cannot be run.
func Parse(files Files, env string) (*Project, error) {
	return newParser(files).parse(env)
}

// Query runs SQL on one of a project's connections. It need not return more than one row beyond MaxForEach.
type Query func(project *Project, connection, sql string) (columns []string, rows [][]*string, err error)

// ParseWith is Parse that also runs the queries of for_each, if the definitions are otherwise valid.
func ParseWith(files Files, env string, query Query) (*Project, error) {
	p := newParser(files)
	if project, err := p.parse(env); err != nil || !p.hasQueries {
		return project, err
	}
	p = newParser(files)
	p.query = query
	return p.parse(env)
}

// ParseFolder is Parse for a project on disk. It also returns the files that the definitions consist of.
func ParseFolder(dir, env string) (*Project, Files, error) {
	p := newParser(folder(dir))
	project, err := p.parse(env)
	return project, p.files, err
}

// ReadFolder is ParseFolder for callers that need only the files.
func ReadFolder(dir, env string) (Files, error) {
	_, files, err := ParseFolder(dir, env)
	return files, err
}

// EnvironmentURL returns an environment's url, if it has one. It reads only that part of weir.yaml, so that a
// mistake in a group does not cut a user off from the deployed project.
func EnvironmentURL(dir, env string) (string, error) {
	p := newParser(folder(dir))
	var url string
	if p.root = p.document(MainFile, p.root); p.root != nil {
		if chosen := p.environmentNode(env); chosen.has("url") {
			p.decode(chosen.get("url"), reflect.ValueOf(&url).Elem(), "url")
		}
	}
	return url, p.err()
}

// parser holds the state of one Parse.
type parser struct {
	report
	source source
	// files are those read so far; lines, the YAML ones cut into lines.
	files Files
	lines map[string][]string

	project *Project
	// ownAlerts are the project's, before an environment replaces them.
	ownAlerts []Channel
	// root is weir.yaml; checks, tasks and groups are mappings gathered from every file.
	root, checks, tasks, groups *node
	usedChecks                  map[string]bool
	// incomplete is set if a file could not be read, so that what seems missing may be in it.
	incomplete bool

	// repetitions holds the for_each of the steps as they are written.
	repetitions map[*Step]*repetition
	// ownAudits holds the audit that the checks of a step stand for.
	ownAudits map[*Step]flatStep
	// query is nil unless queries are to be run. answers holds their rows, by connection and SQL.
	query      Query
	answers    map[[2]string]*repetition
	hasQueries bool

	fileBytes, yamlBytes, stepBytes int
	tooLarge                        bool
}

func newParser(from source) *parser {
	return &parser{
		source: from, files: Files{}, lines: map[string][]string{}, project: &Project{},
		root: &node{position: position{MainFile, 1, 1}}, tasks: &node{}, groups: &node{},
		repetitions: map[*Step]*repetition{}, ownAudits: map[*Step]flatStep{}, answers: map[[2]string]*repetition{},
		checks: &node{}, usedChecks: map[string]bool{},
	}
}

func (p *parser) parse(env string) (*Project, error) {
	if p.root = p.document(MainFile, p.root); p.root == nil {
		return nil, p.err()
	}
	if p.root.kind == nullNode {
		p.add(position{file: MainFile}, "the file is empty; a project needs at least a name")
		return nil, p.err()
	}
	p.decode(p.root, reflect.ValueOf(p.project).Elem(), MainFile)
	p.gather(p.root)
	p.readIncludes()

	p.name(p.root.get("name"), "project", p.project.Name)
	if _, err := calendar.Zone(p.project.Timezone); err != nil {
		p.fault(p.root.get("timezone"), "%v", err)
		p.project.Timezone = ""
	}
	setDefault(&p.project.FourEyes, true)
	p.resolveConnections(env)
	p.resolveAlerts(env)
	p.checkConventions()
	p.resolveSharedChecks()
	p.resolveGroups()
	p.checkUnusedChecks()

	p.project.Include, p.project.Environments = nil, nil
	if err := p.err(); err != nil {
		return nil, err
	}
	return p.project, nil
}

// part is what an included file may hold.
type part struct {
	Checks map[string]SharedCheck `json:"checks,omitempty"`
	Tasks  map[string]Task        `json:"tasks,omitempty"`
	Groups map[string]*Group      `json:"groups,omitempty"`
}

func (p *parser) readIncludes() {
	for i := range p.project.Include {
		entry := p.root.get("include").item(i)
		for _, name := range p.included(entry) {
			if _, seen := p.lines[name]; seen || p.tooLarge {
				continue
			}
			root := p.document(name, entry)
			if root == nil {
				p.incomplete = true
			} else if root.kind != nullNode {
				var included part
				p.decode(root, reflect.ValueOf(&included).Elem(), "an included file")
				p.gather(root)
				addMissing(&p.project.Checks, included.Checks)
				addMissing(&p.project.Tasks, included.Tasks)
				addMissing(&p.project.Groups, included.Groups)
			}
		}
		p.incomplete = p.incomplete || entry.faulty
	}
}

// gather notes where a file's checks, tasks and groups are.
func (p *parser) gather(root *node) {
	for what, all := range map[string]*node{"check": p.checks, "task": p.tasks, "group": p.groups} {
		section := root.get(what + "s")
		if section.faulty {
			p.incomplete = true
			continue
		}
		if !root.has(what + "s") {
			continue
		}
		for i, name := range section.keys {
			if all.has(name.text) {
				p.fault(name, "duplicate %s %q; the first is at %s", what, name.text, all.key(name.text).position)
			} else {
				all.put(name, section.items[i])
			}
		}
	}
}

// environmentNode finds the chosen environment. For none, it returns an empty node.
func (p *parser) environmentNode(env string) *node {
	if env == "" {
		env = DefaultEnv
	}
	all := &node{position: p.root.position}
	if p.root.has("environments") {
		all = p.root.get("environments")
	}
	if all.has(env) {
		return all.get(env)
	}
	if env != DefaultEnv {
		p.fault(all, "unknown environment %q%s", env, cmp.Or(hint(env, all.index), "; define it under environments"))
	}
	return &node{}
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
