// Package scaffold drafts the files of a new task.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
)

//go:embed templates
var templates embed.FS

// Task is what a user asks for.
type Task struct {
	Name string
	spec.About
	// Engine is that of Connection. It may be empty if there is no Procedure.
	Connection, Engine string
	// Procedure, if set, names a stored procedure that does the work.
	Procedure string
	Created   time.Time
}

// Pattern matches the Definition of every task.
const Pattern = "tasks/*.yaml"

// Definition is the path of the task's YAML.
func (t Task) Definition() string { return "tasks/" + t.Name + ".yaml" }

// Script is the path of the task's SQL.
func (t Task) Script() string { return "sql/" + t.Name + ".sql" }

// Files gives the text of Definition and Script.
func (t Task) Files() (spec.Files, error) {
	script := "script.sql"
	if t.Procedure != "" {
		script = t.Engine + ".sql"
	}
	if _, err := fs.Stat(templates, "templates/"+script); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no stored procedures; leave out --procedure", t.Engine)
	}
	// Double braces are left for Weir's macros.
	all, err := template.New("").Delims("<<", ">>").Funcs(template.FuncMap{
		"quote": strconv.Quote, "comment": comment,
	}).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}
	files := spec.Files{}
	for path, name := range map[string]string{t.Definition(): "task.yaml", t.Script(): script} {
		var text strings.Builder
		if err := all.ExecuteTemplate(&text, name, t); err != nil {
			return nil, err
		}
		files[path] = text.String()
	}
	return files, nil
}

// comment keeps text within one line of SQL, and its braces from being read as macros.
func comment(text string) string {
	return calendar.Escape(strings.Join(strings.Fields(text), " "))
}
