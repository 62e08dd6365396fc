package transfer

import (
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Transfer copies, archives or deletes files. With only From, it lists them.
type Transfer struct {
	// From picks the files.
	From TransferSource `json:"from"`
	// To is where they are copied.
	To *Destination `json:"to,omitempty" form:"common"`
	// Backup is a second place that gets a copy, before any source is removed.
	Backup *Destination `json:"backup,omitempty"`
	// Archive is a folder in the source's connection, to which the sources are then moved.
	Archive string `json:"archive,omitempty"`
	// Delete removes the sources, once every copy has been verified.
	Delete bool `json:"delete,omitempty"`
	// AllowEmpty lets the step succeed when there is no file.
	AllowEmpty bool `json:"allow_empty,omitempty"`
}

// TransferSource is a set of files.
type TransferSource struct {
	// File is a path or a glob.
	File string `json:"file"`
	// Connection names the location that holds the files. Default: the project folder.
	Connection string `json:"connection,omitempty"`
	steps.Arrival
}

// Destination is a place for copies. In YAML it may be just the folder.
type Destination struct {
	// Connection names the location. Default: the project folder.
	Connection string `json:"connection,omitempty"`
	// Folder gets the files, under their own names. Default: the connection's own folder.
	Folder string `json:"folder,omitempty" yaml:"short"`
	// File is a new path for a single file, in place of Folder.
	File string `json:"file,omitempty"`
	// Existing is what becomes of a different file of the same name: keep (as a hidden backup), replace or fail.
	// Default: keep.
	Existing string `json:"existing,omitempty" choices:"keep|replace|fail"`
}

// Removes reports whether the sources are archived or deleted.
func (t *Transfer) Removes() bool { return t.Delete || t.Archive != "" }

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Transfer), Run: Run, RollBack: Run}

// Kind implements spec.Definition.
func (*Transfer) Kind() spec.Kind { return "transfer" }

// Traits implements spec.Definition. A transfer that is done again finishes or replaces its own copies.
func (*Transfer) Traits() spec.Traits {
	return spec.Traits{Transactional: true, Undoable: true, Repeatable: true}
}

// Uses implements spec.Definition.
func (t *Transfer) Uses() spec.Uses {
	const ifLocal = "it uses the project folder, and a function keeps no files; " +
		"name a connection in each of from, to and backup"
	files := []spec.FileUse{{
		Verb: spec.ListsFiles, Connection: t.From.Connection, Pattern: t.From.File, Ready: t.From.Ready,
		Removes: t.Removes(), IfLocal: ifLocal,
	}}
	for _, place := range []*Destination{t.To, t.Backup} {
		if place != nil {
			files[0].Verb = spec.CopiesFiles
			files = append(files, spec.FileUse{Verb: spec.DeliversFiles, Connection: place.Connection, IfLocal: ifLocal})
		}
	}
	return spec.Uses{Files: files}
}

// Resolve implements spec.Resolver.
func (t *Transfer) Resolve(c spec.Checker, n *decode.Node) {
	if t.Delete && n.Has("archive") {
		n.Key("delete").Fault("archive moves the sources, so there is nothing left to delete; keep one")
	}
	c.Location(n.Get("from"), t.From.Connection)
	for key, place := range map[string]*Destination{"to": t.To, "backup": t.Backup} {
		if place == nil {
			continue
		}
		at := n.Get(key)
		c.Location(at, place.Connection)
		if at.Has("file") && at.Has("folder") {
			at.Key("file").Fault("%s has both folder and file; keep one", key)
		} else if *place == (Destination{Existing: place.Existing}) {
			at.Fault("%s needs a folder, a file or a connection", key)
		}
	}
}

// Check implements spec.Definition.
func (t *Transfer) Check(c spec.Checker, n *decode.Node) {
	c.Path(n.Get("from"), "file", t.From.File)
	c.Path(n.Get("from"), "ready", t.From.Ready)
	c.OutputPath(n, "archive", t.Archive)
	for key, place := range map[string]*Destination{"to": t.To, "backup": t.Backup} {
		if place != nil {
			c.OutputPath(n.Get(key), "folder", place.Folder)
			c.OutputPath(n.Get(key), "file", place.File)
			if strings.HasSuffix(place.File, "/") {
				n.Get(key, "file").Fault("file ends in /; for a folder, write folder")
			}
		}
	}
}
