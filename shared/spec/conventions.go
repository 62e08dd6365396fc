package spec

import (
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Conventions are a team's rules for its definitions. A pattern such as F_* takes *, ? and [...], and ignores letter
// case. A name must match one pattern of its list.
type Conventions struct {
	// Tables holds, by layer, the patterns for the tables that its steps write. A schema is no part of the name.
	Tables map[string][]string `json:"tables,omitempty"`
	// Procedures are the patterns for the procedures that steps and checks call.
	Procedures []string `json:"procedures,omitempty"`
	// Functions are the patterns for the functions that steps and checks call.
	Functions []string `json:"functions,omitempty"`
	// Tasks are the patterns for the names of tasks.
	Tasks []string `json:"tasks,omitempty"`
	// Groups are the patterns for the names of groups.
	Groups []string `json:"groups,omitempty"`
	// Require lists what every task and group must have: owner, description, or both.
	Require []string `json:"require,omitempty"`
}

// About says whose a task or group is, and what it is for.
type About struct {
	// Owner is the person or team to ask.
	Owner string `json:"owner,omitempty"`
	// Description says what it does.
	Description string `json:"description,omitempty" form:"common,code"`
}

// check checks the conventions themselves, if there are any, and the tasks and groups against them.
func (rules *Conventions) check(project *Project, written *outline) {
	if rules == nil {
		return
	}
	n := written.root.Get("conventions")
	checkKeyNames(n, "tables", "layer")
	for layer, patterns := range rules.Tables {
		checkPatterns(n.Get("tables", layer), patterns)
	}
	checkPatterns(n.Get("procedures"), rules.Procedures)
	checkPatterns(n.Get("functions"), rules.Functions)
	checkPatterns(n.Get("tasks"), rules.Tasks)
	checkPatterns(n.Get("groups"), rules.Groups)
	for i, key := range rules.Require {
		if key != "owner" && key != "description" {
			n.Get("require").Item(i).Fault(`require cannot list %q; choose from "owner", "description"`, key)
		}
	}
	for i, name := range written.tasks.Keys {
		checkFollows(name, "the task "+name.Text, name.Text, rules.Tasks)
		rules.checkAbout(name, written.tasks.Items[i], "task", project.Tasks[name.Text].About)
	}
	for i, name := range written.groups.Keys {
		checkFollows(name, "the group "+name.Text, name.Text, rules.Groups)
		rules.checkAbout(name, written.groups.Items[i], "group", project.Groups[name.Text].About)
	}
}

// checkPatterns replaces a bad pattern with one that matches all, so that it gives one problem.
func checkPatterns(n *decode.Node, patterns []string) {
	for i, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.ContainsAny(pattern, "%…|+") ||
			strings.HasPrefix(pattern, "^") || strings.Contains(pattern, ".*") {
			n.Item(i).Fault("%q is not a pattern for names; write one such as F_*, with *, ? and [...]", pattern)
			patterns[i] = "*"
		}
	}
}

func (rules *Conventions) checkAbout(name, definition *decode.Node, what string, about About) {
	for _, field := range [][2]string{{"owner", about.Owner}, {"description", about.Description}} {
		key, text := field[0], field[1]
		if slices.Contains(rules.Require, key) && strings.TrimSpace(text) == "" && !definition.Get(key).Faulty() {
			name.Fault("the %s %s has no %s, which the project's conventions require", what, name.Text, key)
		}
	}
}

// TableConventions applies the conventions of the step's layer to a table that it loads.
func (c Checker) TableConventions(n *decode.Node, table string) {
	name, ok := bareName(table, c.Macros)
	if c.project.Conventions == nil || !ok {
		return
	}
	for layer, patterns := range c.project.Conventions.Tables {
		if strings.EqualFold(layer, c.Macros.Layer) {
			checkFollows(n, "the table "+table+", in the "+layer+" layer,", name, patterns)
		}
	}
}

// ProcedureConventions applies the project's conventions to the name of a procedure.
func (c Checker) ProcedureConventions(n *decode.Node, procedure string) {
	if name, ok := bareName(procedure, c.Macros); ok && c.project.Conventions != nil {
		checkFollows(n, "the procedure "+procedure, name, c.project.Conventions.Procedures)
	}
}

// FunctionConventions applies the project's conventions to the name of a function.
func (c Checker) FunctionConventions(n *decode.Node, function string) {
	if name, ok := bareName(function, c.Macros); ok && c.project.Conventions != nil {
		checkFollows(n, "the function "+function, name, c.project.Conventions.Functions)
	}
}

// bareName drops the schema and quotes. ok is false if a macro in the name is wrong, which is reported elsewhere.
func bareName(template string, macros calendar.Macros) (name string, ok bool) {
	name, err := macros.Name(template)
	return strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "\"`[]"), err == nil && name != ""
}

func checkFollows(n *decode.Node, what, name string, patterns []string) {
	if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matches
	}) {
		n.Fault("%s breaks the project's conventions: its name must match %s", what, strings.Join(patterns, " or "))
	}
}
