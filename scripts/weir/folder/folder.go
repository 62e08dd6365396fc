// Package folder is the project on disk, as the flags -C and --env choose it.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/spec"
)

// Project is a folder that may hold a project, and one of the project's environments.
type Project struct{ Dir, Env string }

// MustExist is a usage error if the folder holds no project.
func (p *Project) MustExist() error {
	_, err := os.Stat(filepath.Join(p.Dir, spec.MainFile))
	if errors.Is(err, fs.ErrNotExist) {
		dir, _ := filepath.Abs(p.Dir) // only for the message
		return exit.Usagef("there is no %s in %s: name the project's folder with -C, or start one with weir init",
			spec.MainFile, dir)
	}
	return err
}

// Find takes a relative name from the working folder if there is such a file, and otherwise from the project's.
func (p *Project) Find(name string) string {
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, name)
}

// Parse reads and checks the definitions.
func (p *Project) Parse() (*spec.Project, spec.Files, error) { return spec.ParseFolder(p.Dir, p.Env) }

// Connections gives the URL of each connection. It is empty where there is no project that can be read.
func (p *Project) Connections() map[string]string {
	project, _, err := p.Parse()
	if err != nil {
		return nil
	}
	return project.Connections
}

// ApplyRequest reads the files, to offer them as the newest version.
func (p *Project) ApplyRequest() (request definitions.ApplyRequest, err error) {
	request.Env = p.Env
	if request.Seen, err = edits.Folder(p.Dir).Seen(p.Env); err == nil {
		request.Files, err = spec.ReadFolder(p.Dir, p.Env)
	}
	return request, err
}
