package spec

import (
	"cmp"

	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/suggest"
)

// outline says where the parts of a project are written.
type outline struct {
	// root is weir.yaml. checks, tasks and groups are mappings gathered from every file.
	root, checks, tasks, groups *decode.Node
	// incomplete is set if a file could not be read, so that what seems missing may be in it.
	incomplete bool
}

// part is what an included file may hold.
type part struct {
	Checks map[string]SharedCheck `json:"checks,omitempty"`
	Tasks  map[string]Task        `json:"tasks,omitempty"`
	Groups map[string]*Group      `json:"groups,omitempty"`
}

// readProject decodes weir.yaml and the files that it includes. It returns nil if weir.yaml is beyond use.
func readProject(files *fileSet) (*Project, *outline) {
	root := files.mainDocument()
	if root == nil {
		return nil, nil
	}
	if root.IsNull() {
		files.report.Add(decode.PositionIn(MainFile, "", 0), "the file is empty; a project needs at least a name")
		return nil, nil
	}
	project := &Project{}
	root.Decode(project, MainFile)
	o := &outline{
		root: root, checks: decode.Mapping(root, nil), tasks: decode.Mapping(root, nil), groups: decode.Mapping(root, nil),
	}
	o.gather(root)
	for i := range project.Include {
		entry := root.Get("include").Item(i)
		for _, name := range files.included(entry) {
			if !files.report.HasParsed(name) && !files.report.TooLarge() {
				o.include(files.document(name, entry), project)
			}
		}
		o.incomplete = o.incomplete || entry.Faulty()
	}
	return project, o
}

// include adds the parts of an included file to the project. root is nil if the file could not be read.
func (o *outline) include(root *decode.Node, project *Project) {
	if root == nil {
		o.incomplete = true
		return
	}
	if root.IsNull() {
		return
	}
	var included part
	root.Decode(&included, "an included file")
	o.gather(root)
	addMissing(&project.Checks, included.Checks)
	addMissing(&project.Tasks, included.Tasks)
	addMissing(&project.Groups, included.Groups)
}

// gather notes where a file's checks, tasks and groups are.
func (o *outline) gather(root *decode.Node) {
	for what, all := range map[string]*decode.Node{"check": o.checks, "task": o.tasks, "group": o.groups} {
		section := root.Get(what + "s")
		if section.Faulty() {
			o.incomplete = true
			continue
		}
		if !root.Has(what + "s") {
			continue
		}
		for i, name := range section.Keys {
			if all.Has(name.Text) {
				name.Fault("duplicate %s %q; the first is at %s", what, name.Text, all.Key(name.Text).Position)
			} else {
				all.Put(name, section.Items[i])
			}
		}
	}
}

// environmentNode finds the chosen environment in weir.yaml. For none, it returns an empty mapping.
func environmentNode(root *decode.Node, env string) *decode.Node {
	env = cmp.Or(env, DefaultEnv)
	all := decode.Mapping(root, nil)
	if root.Has("environments") {
		all = root.Get("environments")
	}
	if all.Has(env) {
		return all.Get(env)
	}
	if env != DefaultEnv {
		var known []string
		for _, key := range all.Keys {
			known = append(known, key.Text)
		}
		all.Fault("unknown environment %q%s", env, cmp.Or(suggest.Hint(env, known), "; define it under environments"))
	}
	return decode.Mapping(root, nil)
}
