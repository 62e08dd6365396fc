package decode

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The limits on YAML that docs/definitions.md states.
const (
	// MaxBytes bounds all the YAML of a report, with its aliases expanded.
	MaxBytes = 32 << 20
	// NodeBytes is what each value counts for beside its text, so that there can be at most a million.
	NodeBytes = 32
	maxDepth  = 32
)

// Parse reads the text of a YAML file. It returns nil if the file is beyond use, having reported why.
func (r *Report) Parse(file, text string) *Node {
	r.lines[file] = strings.Split(text, "\n")
	root := &Node{Position: Position{file, 1, 1}, report: r, kind: nullNode}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			r.syntaxError(file, text, err)
			return nil
		}
		tree := treeBuilder{report: r, file: file, anchors: map[*yaml.Node]anchor{}}
		next := tree.build(document.Content[0], 0)
		switch {
		case r.tooLarge:
			return nil
		case root.kind == nullNode:
			root = next
		case next.kind != nullNode:
			r.Add(next.Position, "a second YAML document starts here; "+
				"remove the --- above it, or move it to a file of its own and include that")
		}
	}
}

// Parsed names the files that Parse has been given, in order of name.
func (r *Report) Parsed() []string { return slices.Sorted(maps.Keys(r.lines)) }

// HasParsed tells whether Parse has been given a file.
func (r *Report) HasParsed(file string) bool { return r.lines[file] != nil }

// syntaxHints explain the usual slips, by what the line looks like.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, because YAML does not allow tabs"},
	{
		regexp.MustCompile(`(^ *|:|^ *-)[\x{a0}\x{3000}]`),
		"this line has non-breaking or wide spaces; retype them as plain ones",
	},
	{regexp.MustCompile("^```"), "remove this line, which is Markdown"},
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "this is the mark of an unfinished merge"},
	{
		regexp.MustCompile(`^[^"']*: +\{\{|^[^"']*[:-] +[{\[][^"']*(\{\{|\$\{)|[{,] *\w+: [^"',]*(\{\{|\$\{)`),
		"quote a value that starts with a macro, or that holds a macro or ${...} inside {...} or [...]",
	},
	{regexp.MustCompile("(:|-|\\[) *[*@%`]"), "quote a value that starts with *, @, % or `"},
	{regexp.MustCompile(`: +".*\\`), `between double quotes a backslash starts an escape; use single quotes`},
	{
		regexp.MustCompile(`: +("[^"]*"|'[^']*') *[^\s,#}\]]`),
		"a value that starts with a quote must end with it; put the whole value on the next line, after |",
	},
	{
		regexp.MustCompile(`^[^{]*: +[^"'{\[].*:( |$)`),
		`quote a value that holds ": ", or put it on the next line, after |`,
	},
	{regexp.MustCompile(`^[ -]*[\w.]+(:\S|：)`), `write a plain ":" and a space after a key`},
}

func (r *Report) syntaxError(file, text string, err error) {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		r.Add(Position{file: file}, "invalid YAML: %v", err)
		return
	}
	at := Position{file, fault.Mark.Line, fault.Mark.Column}
	if fault.Mark.Line == 0 {
		at = PositionIn(file, text, min(fault.Mark.Index, len(text)))
	}
	start := Position{file, fault.ContextMark.Line, fault.ContextMark.Column}
	suspects := []Position{at, start}
	if strings.HasPrefix(fault.Message, "mapping values") {
		// A key that lacks its ": " is noticed only on the line after it.
		suspects = append(suspects, Position{file, at.line - 1, 1})
	}
	lines := r.lines[file]
	for _, suspect := range suspects {
		for _, slip := range syntaxHints {
			if suspect.line >= 1 && suspect.line <= len(lines) && slip.line.MatchString(lines[suspect.line-1]) {
				r.Add(suspect, "invalid YAML: %s; %s", fault.Message, slip.hint)
				return
			}
		}
	}
	if start.line > 0 && start.line != at.line {
		r.Add(at, "invalid YAML: %s, %s that starts on line %d; check the indentation, quotes and brackets",
			fault.Message, fault.ContextMsg, start.line)
		return
	}
	r.Add(at, "invalid YAML: %s", fault.Message)
}

// treeBuilder turns the YAML library's nodes into ours. An alias shares its anchor's node, but counts towards MaxBytes
// as a copy.
type treeBuilder struct {
	report  *Report
	file    string
	anchors map[*yaml.Node]anchor
}

type anchor struct {
	node  *Node
	bytes int
}

func (t treeBuilder) build(from *yaml.Node, depth int) *Node {
	r := t.report
	n := &Node{Position: Position{t.file, from.Line, from.Column}, report: r}
	before := r.yamlBytes
	r.yamlBytes += NodeBytes + len(from.Value) + t.anchors[from.Alias].bytes
	switch {
	case r.tooLarge:
		n.faulty = true
	case r.yamlBytes > MaxBytes:
		r.tooLarge = true
		n.Refuse("with its aliases expanded, the YAML may have at most a million values, and %d MB", MaxBytes>>20)
	case depth > maxDepth:
		n.Refuse("YAML may be nested at most %d deep", maxDepth)
	case from.Kind == yaml.AliasNode:
		if known, ok := t.anchors[from.Alias]; ok {
			return known.node
		}
		n.Refuse("the alias *%s is inside its own anchor, or its anchor was refused", from.Value)
	case hasTag(from):
		n.Refuse(`YAML reads "!" as a tag, and Weir has none; quote a value that starts with "!"`)
	case from.Kind == yaml.MappingNode:
		t.mapping(n, from, depth)
	case from.Kind == yaml.SequenceNode:
		n.kind = listNode
		for _, item := range from.Content {
			n.Items = append(n.Items, t.build(item, depth+1))
		}
	default:
		n.Text = from.Value
		n.block = from.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
		if from.ShortTag() == "!!null" {
			n.kind = nullNode
		}
	}
	if from.Anchor != "" {
		t.anchors[from] = anchor{n, r.yamlBytes - before}
	}
	return n
}

// hasTag finds a tag other than YAML's own, such as the "!" of a shell's "! grep", which would vanish from the text.
func hasTag(from *yaml.Node) bool {
	return from.Tag == "!" || from.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(from.ShortTag(), "!!")
}

// typeTail matches what is left of decimal(12,2) when YAML has split it at the comma.
var typeTail = regexp.MustCompile(`^\d+\s*\)$`)

func (t treeBuilder) mapping(n *Node, from *yaml.Node, depth int) {
	n.kind = mapNode
	n.braces = from.Style&yaml.FlowStyle != 0
	var merges []*Node
	for i := 0; i+1 < len(from.Content); i += 2 {
		key, value := t.build(from.Content[i], depth+1), t.build(from.Content[i+1], depth+1)
		switch {
		case key.kind == mapNode || key.kind == listNode:
			n.Refuse("quote a value that starts with {{, or YAML reads it as a mapping")
		case key.faulty:
		case key.Text == "<<" && value.kind == listNode:
			merges = append(merges, value.Items...)
		case key.Text == "<<":
			merges = append(merges, value)
		case n.braces && value.kind == nullNode && len(n.Items) > 0 && typeTail.MatchString(key.Text):
			head := n.Items[len(n.Items)-1]
			head.Refuse(`inside {...} YAML splits at a comma, so quote the type: "%s,%s"`, head.Text, key.Text)
		case n.Has(key.Text):
			key.Fault("duplicate key %q; the first is on line %d", key.Text, n.Key(key.Text).Position.line)
		default:
			n.Put(key, value)
		}
	}
	for _, merged := range merges {
		if merged.kind != mapNode {
			merged.Fault("<< can merge only mappings")
		}
		for i, key := range merged.Keys {
			if !n.Has(key.Text) {
				n.Put(key, merged.Items[i])
			}
		}
	}
}
