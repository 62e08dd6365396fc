package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/scaffold"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

func newCommand(term *terminal.Terminal, project *folder.Project) *cobra.Command {
	var task scaffold.Task
	newTask := &cobra.Command{
		Use:   "task NAME",
		Short: "Start a task: a SQL script, or a stored procedure and its call",
		Long: "Write tasks/NAME.yaml and sql/NAME.sql, with a header, the cycle's parameters and, for a procedure, " +
			"a return code.\n" +
			"Nothing is written if either file exists, or if the project would not be valid.",
		Example: "  weir new task rollup --owner finance --description \"Totals by region\"\n" +
			"  weir new task close --procedure p_close --connection billing",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			task.Name = args[0]
			task.Created = time.Now()
			return newTask(term, project, task)
		},
	}
	flags := newTask.Flags()
	flags.StringVar(&task.Procedure, "procedure", "", "do the work in a stored procedure of this `NAME`")
	flags.StringVar(&task.Connection, "connection", "", "the database's `NAME` (default: the project's only one)")
	flags.StringVar(&task.Engine, "engine", "",
		"`postgres`, mysql, sqlserver or oracle, where the connection's URL is a reference")
	flags.StringVar(&task.Owner, "owner", "", "the `PERSON` or team to ask")
	flags.StringVar(&task.Description, "description", "", "`TEXT` that says what it does")
	command := &cobra.Command{Use: "new", Short: "Start a task from a template", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return exit.Usagef("say what to start, as in: weir new task rollup")
		}}
	command.AddCommand(newTask)
	return command
}

var plainRoutine = regexp.MustCompile(`^(\pL[\pL\pN_]*\.)?\pL[\pL\pN_]*$`)

func newTask(term *terminal.Terminal, project *folder.Project, task scaffold.Task) error {
	if err := spec.CheckName(task.Name); err != nil {
		return exit.Usagef("%w", err)
	}
	if task.Procedure != "" && !plainRoutine.MatchString(task.Procedure) {
		return exit.Usagef(`--procedure needs a name such as p_close or finance.p_close, of letters, digits and "_"`)
	}
	if err := project.MustExist(); err != nil {
		return err
	}
	defined, files, err := project.Parse()
	if err != nil {
		return err
	}
	if _, taken := defined.Tasks[task.Name]; taken {
		return fmt.Errorf("the task %s is there already, so nothing was written", task.Name)
	}
	if err := chooseDatabase(&task, defined.Connections); err != nil {
		return err
	}
	drafts, err := task.Files()
	if err != nil {
		return exit.Usagef("%w", err)
	}
	included, err := addToProject(term, project, files, drafts, task.Name)
	if err != nil {
		return err
	}
	return term.Show(map[string]any{"task": task.Name, "files": slices.Sorted(maps.Keys(drafts))}, func() {
		term.Out.Print(screen.Plain, "Wrote %s and %s.", task.Definition(), task.Script())
		if included {
			term.Out.Print(screen.Plain, "Added %s to include in %s.", scaffold.Pattern, spec.MainFile)
		}
		term.Out.Print(screen.Plain, "Next, put the work in %s, and add to a group's steps:", task.Script())
		if task.Procedure != "" {
			term.Out.Print(screen.Plain, "  - {name: %[1]s_install, task: %[1]s_install}", task.Name)
		}
		term.Out.Print(screen.Plain, "  - {name: %[1]s, task: %[1]s}", task.Name)
	})
}

// chooseDatabase completes the task's Connection and Engine.
func chooseDatabase(task *scaffold.Task, connections map[string]string) error {
	databases := slices.DeleteFunc(slices.Sorted(maps.Keys(connections)), func(name string) bool {
		engine, known := spec.Engine(connections[name])
		return known && engine == ""
	})
	switch {
	case len(databases) == 0:
		return exit.Usagef("the project has no database: add one under connections in %s", spec.MainFile)
	case task.Connection == "" && len(databases) == 1:
		task.Connection = databases[0]
	case !slices.Contains(databases, task.Connection):
		return exit.Usagef("name the task's database with --connection: %s", strings.Join(databases, ", "))
	}
	engine, known := spec.Engine(connections[task.Connection])
	given, _ := spec.Engine(task.Engine)
	switch {
	case known && task.Engine != "" && given != engine:
		return exit.Usagef("the connection %s is %s; leave out --engine", task.Connection, engine)
	case known:
		task.Engine = engine
	case given == "" && task.Engine+task.Procedure != "":
		return exit.Usagef("the URL of %s does not show its engine: give --engine postgres, mysql, sqlserver or "+
			"oracle", task.Connection)
	default:
		task.Engine = given
	}
	return nil
}

// addToProject writes the drafts of a task if the project is valid with them, and tells whether it had to include them.
func addToProject(
	term *terminal.Terminal, project *folder.Project, files, drafts spec.Files, task string,
) (included bool, err error) {
	for name := range drafts {
		if _, err := os.Lstat(filepath.Join(project.Dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return false, errors.Join(fmt.Errorf("%s is there already, so nothing was written", name), err)
		}
	}
	maps.Copy(files, drafts)
	defined, err := spec.Parse(files, project.Env)
	if err == nil && defined.Tasks[task].Kind() == "" {
		included = true
		err = includeTasks(project, files)
	}
	if _, invalid := errors.AsType[decode.Problems](err); invalid {
		term.Err.Print(screen.Red, "weir: nothing was written, since the project would have these problems:")
	}
	if err != nil {
		return false, err
	}
	for name, text := range drafts {
		if err := createFile(filepath.Join(project.Dir, name), text); err != nil {
			return false, err
		}
	}
	if included {
		err = edits.Folder(project.Dir).Write(spec.MainFile, files[spec.MainFile])
	}
	return included, err
}

// includeTasks adds scaffold.Pattern to the include among files, and checks the project with all that it matches.
func includeTasks(project *folder.Project, files spec.Files) error {
	others, _ := fs.Glob(os.DirFS(filepath.Clean(project.Dir)), scaffold.Pattern) // the pattern is valid
	for _, other := range others {
		if _, known := files[other]; !known && !strings.Contains(other, "/.") {
			return fmt.Errorf("nothing was written, since including %s would also add %s to the project; include "+
				"or move that first", scaffold.Pattern, other)
		}
	}
	document, err := yamledit.Parse(files[spec.MainFile])
	if err != nil {
		return err
	}
	include := yamledit.Path{"include"}
	pattern := yamledit.NewText(scaffold.Pattern)
	if only := document.Value().Get(include...); only.Is(yamledit.Text) {
		err = document.Set(include, yamledit.NewList(only, pattern))
	} else {
		err = document.Insert(include, 0, pattern)
	}
	if err != nil {
		return fmt.Errorf("cannot add %s to include: %w", scaffold.Pattern, err)
	}
	files[spec.MainFile] = document.String()
	_, err = spec.Parse(files, project.Env)
	return err
}

// createFile fails rather than overwrite.
func createFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
