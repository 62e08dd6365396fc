// Package edits changes a project's files by the paths of its definitions, and merges such changes with others.
package edits

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

// Op is a kind of edit.
type Op string

// The kinds of edit.
const (
	Set    Op = "set"
	Insert Op = "insert"
	Delete Op = "delete"
	Rename Op = "rename"
	Move   Op = "move"
	YAML   Op = "yaml"
	File   Op = "file"
)

// Edit is one change to the definitions.
type Edit struct {
	Op    Op              `json:"op" enum:"set,insert,delete,rename,move,yaml,file"`
	Path  yamledit.Path   `json:"path,omitempty" maxItems:"32" doc:"Keys, and places in lists from 0, as if every definition were in weir.yaml. For insert, the list's."`
	Value json.RawMessage `json:"value,omitempty" doc:"What to set or insert."`
	Place int             `json:"place,omitempty" doc:"Where to insert, or to move to."`
	Name  string          `json:"name,omitempty" doc:"The new name of a key, or the name of a file."`
	Text  string          `json:"text,omitempty" doc:"The YAML of the entry at the path, or the whole of the file."`
}

// Setting returns the edit that puts a value at a path.
func Setting(path yamledit.Path, v *yamledit.Value) Edit {
	encoded, _ := v.MarshalJSON() // a Value always encodes
	return Edit{Op: Set, Path: path, Value: encoded}
}

// sections are the keys whose entries may be in included files.
var sections = []string{"checks", "tasks", "groups"}

// Draft is a project's files while they are being edited. They need not be valid.
type Draft struct {
	files spec.Files
	// documents holds the files that are YAML, and can be read as that.
	documents map[string]*yamledit.Document
}

// Open starts a draft. The files themselves are left as they are.
func Open(files spec.Files) *Draft {
	d := &Draft{files: maps.Clone(files), documents: map[string]*yamledit.Document{}}
	used, documents := spec.Contents(files, "")
	maps.Copy(d.files, used)
	for _, name := range documents {
		if document, err := yamledit.Parse(used[name]); err == nil {
			d.documents[name] = document
		}
	}
	return d
}

// Files returns the files as they now are. The caller must not change them.
func (d *Draft) Files() spec.Files { return d.files }

// Tree returns the definitions as they are written, with those of included files among weir.yaml's own.
func (d *Draft) Tree() *yamledit.Value {
	tree := &yamledit.Value{Kind: yamledit.Mapping}
	if main := d.documents[spec.MainFile]; main != nil {
		for i, key := range main.Value().Keys {
			if !slices.Contains(sections, key) {
				tree.Keys, tree.Items = append(tree.Keys, key), append(tree.Items, main.Value().Items[i])
			}
		}
	}
	for _, section := range sections {
		all := &yamledit.Value{Kind: yamledit.Mapping}
		for _, name := range slices.Sorted(maps.Keys(d.documents)) {
			if part := d.documents[name].Value().Get(section); part.Is(yamledit.Mapping) {
				all.Keys, all.Items = append(all.Keys, part.Keys...), append(all.Items, part.Items...)
			}
		}
		tree.Keys, tree.Items = append(tree.Keys, section), append(tree.Items, all)
	}
	return tree
}

// FileOf names the file that holds what is at a path, or would hold it.
func (d *Draft) FileOf(path yamledit.Path) string {
	if len(path) > 1 && slices.Contains(sections, path[0]) {
		for _, name := range slices.Sorted(maps.Keys(d.documents)) {
			if d.documents[name].Value().Get(path[:2]...) != nil {
				return name
			}
		}
	}
	return spec.MainFile
}

var errUnreadable = errors.New(spec.MainFile + " is not valid YAML")

// Readable reports whether weir.yaml can be read as YAML.
func (d *Draft) Readable() bool { return d.documents[spec.MainFile] != nil }

// Source returns the YAML of the entry at a path.
func (d *Draft) Source(path yamledit.Path) (string, error) {
	document := d.documents[d.FileOf(path)]
	if document == nil {
		return "", errUnreadable
	}
	return document.Source(path)
}

// PathOf returns the path of what a problem is about. It is empty outside the YAML.
func (d *Draft) PathOf(problem decode.Problem) yamledit.Path {
	if document := d.documents[problem.File]; document != nil {
		return document.PathAt(problem.Line, problem.Column)
	}
	return nil
}

// LineEnds gives text the line ends with which files are stored.
var LineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Apply makes an edit, or changes nothing and says why.
func (d *Draft) Apply(edit Edit) error {
	if edit.Op == File {
		if !fs.ValidPath(edit.Name) || edit.Name == "." {
			return fmt.Errorf("%q is not a path within the project folder", edit.Name)
		}
		d.files[edit.Name] = LineEnds.Replace(edit.Text)
		*d = *Open(d.files)
		return nil
	}
	name := d.FileOf(edit.Path)
	if d.documents[name] == nil {
		return errUnreadable
	}
	document := d.documents[name]
	if err := change(document, edit); err != nil {
		d.documents[name], _ = yamledit.Parse(d.files[name]) // it was read before
		return err
	}
	d.files[name] = document.String()
	return nil
}

func change(document *yamledit.Document, edit Edit) error {
	switch edit.Op {
	case Delete:
		return document.Delete(edit.Path)
	case Rename:
		return document.Rename(edit.Path, edit.Name)
	case Move:
		return document.Move(edit.Path, edit.Place)
	case YAML:
		return document.SetSource(edit.Path, LineEnds.Replace(edit.Text))
	}
	value, err := yamledit.FromJSON(edit.Value)
	if err != nil {
		return err
	}
	if edit.Op == Insert {
		return document.Insert(edit.Path, edit.Place, value)
	}
	return document.Set(edit.Path, value)
}
