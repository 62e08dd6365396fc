package shell

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Shell runs a command in the project folder. In YAML it may be just the command.
type Shell struct {
	// Run is the command. Once resolved, it holds File's text.
	Run string `json:"run,omitempty" yaml:"oneof,short"`
	// File is a script, in place of Run.
	File string `json:"file,omitempty" yaml:"oneof" form:"script"`
	// Env adds variables. Values may hold macros, ${env:NAME} and ${secret:NAME}.
	Env map[string]spec.Scalar `json:"env,omitempty"`
	// ReadsTables, when false, says that the command reads no table, so that it may run while rows are held.
	// Default: true.
	// On a form: Choose No if the command reads no table. It may then run while rows are held.
	ReadsTables *bool `json:"reads_tables,omitempty"`
	// Undo runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
}

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Shell), Run: Run, RollBack: Run, Redo: Run, Render: Render}

// Kind implements spec.Definition.
func (*Shell) Kind() spec.Kind { return "shell" }

// Traits implements spec.Definition.
func (s *Shell) Traits() spec.Traits {
	return spec.Traits{
		Undoable:       s.Undo != "",
		RepeatsBlindly: true,
		IfReadsHeld:    "give it reads_tables: false, if it reads none",
	}
}

// Uses implements spec.Definition. Weir cannot tell what a command does, so it may change any table, and may read any
// unless the definition says otherwise.
func (s *Shell) Uses() (uses spec.Uses) {
	if s.ReadsTables == nil || *s.ReadsTables {
		uses.Tables = append(uses.Tables, spec.TableUse{Anywhere: true})
	}
	uses.Tables = append(uses.Tables, spec.TableUse{Anywhere: true, Writes: true})
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		uses.Variables = append(uses.Variables, spec.Variable{Name: name, Value: string(s.Env[name])})
		uses.Arguments = append(uses.Arguments, string(s.Env[name]))
	}
	uses.Arguments = append(uses.Arguments, s.Run)
	return uses
}

// Resolve implements spec.Resolver.
func (s *Shell) Resolve(c spec.Checker, n *decode.Node) { c.Inline(n, &s.Run, &s.File) }

// Check implements spec.Definition.
func (s *Shell) Check(c spec.Checker, n *decode.Node) {
	script := c.ScriptNode(n, s.Run, s.File)
	if strings.TrimSpace(s.Run) == "" {
		script.Fault("there is no command to run")
	}
	c.Template(script, s.Run, c.Macros.Shell)
	c.Template(n.Get("undo"), s.Undo, c.Macros.Shell)
	for name, value := range s.Env {
		at := n.Get("env", name)
		if !variablePattern.MatchString(name) {
			n.Get("env").Key(name).Fault(`%q cannot name a variable: use letters, digits and "_", `+
				`and do not start with a digit`, name)
		}
		hasReference := c.TextWithReferences(at, string(value))
		if passwordVariable.MatchString(name) && value != "" && !hasReference {
			at.Fault("%s holds a password, which would be stored with the definitions; "+
				"put ${env:NAME} or ${secret:NAME} in its place", name)
		}
	}
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

var passwordVariable = regexp.MustCompile(`(?i)(password|passwd|passphrase|mysql_pwd|secret|secret_access_key)$`)
