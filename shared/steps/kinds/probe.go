package kinds

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Probe connects to a database, or lists a place for files, and changes nothing.
func (r *Runner) Probe(ctx context.Context, project *spec.Project, connection string) (err error) {
	site := r.site(project)
	defer func() { err = site.leave(err) }()
	url, err := site.url(ctx, connection)
	if err != nil {
		return err
	}
	if engine, known := spec.Engine(url); engine != "" || !known {
		database, err := site.Database(ctx, connection)
		if err != nil {
			return err
		}
		// Connecting would create the file, and so pass a mistyped name.
		if file, ok := database.(interface{ Path() string }); ok {
			if _, err := os.Stat(file.Path()); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("the file of %s does not exist. If the name is right, "+
					"the first step to use it will create it", project.Connections[connection])
			}
		}
		return r.Read(ctx, project, connection, func(warehouse.Reader) error { return nil })
	}
	location, err := site.Location(ctx, connection)
	if err != nil {
		return err
	}
	if folder, ok := location.(files.Folder); ok {
		if err = folder.Find(ctx); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the folder of %s does not exist", project.Connections[connection])
		}
		return err
	}
	// Nothing has this name, so a large bucket is no trouble.
	_, err = location.Glob(ctx, "weir-probe-*")
	return err
}
