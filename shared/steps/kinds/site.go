package kinds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/files/ftp"
	"github.com/weir-etl/weir/shared/files/s3"
	"github.com/weir-etl/weir/shared/files/sftp"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
)

// site is the steps.Site of one attempt.
type site struct {
	runner  *Runner
	project *spec.Project
	mask    *mask
	using   []*sharedDatabase
	// servers are the file servers that the attempt has opened.
	servers []io.Closer
}

// sharedDatabase is closed once its connection resolves to another URL, as after a change of password, and no step
// uses it.
type sharedDatabase struct {
	warehouse.Database
	url     string
	users   int
	retired bool
	// pinned is set for the stand-in of a trial, which the real database must never replace.
	pinned bool
}

func (r *Runner) site(project *spec.Project) *site {
	return &site{runner: r, project: project, mask: &mask{}}
}

func (s *site) Dir() string { return s.runner.options.Dir }

func (s *site) Resolve(ctx context.Context, text string) (string, error) {
	return spec.ExpandReferences(text, func(reference spec.Reference) (string, error) {
		value, err := s.lookUp(ctx, reference)
		// Hiding a setting such as "1" or "on" would garble the log and protect nothing.
		if len(value) >= 4 {
			s.mask.add(value)
		}
		return value, err
	})
}

func (s *site) lookUp(ctx context.Context, reference spec.Reference) (value string, err error) {
	if reference.Source == "secret" {
		if value, err = s.runner.options.Secret(ctx, reference.Name); err != nil {
			return "", fmt.Errorf("cannot resolve %s: %w", reference, err)
		}
		s.mask.add(value)
		return value, nil
	}
	if lookUp := s.runner.options.Env; lookUp != nil {
		if value, ok := lookUp(reference.Name); ok {
			return value, nil
		}
	}
	return "", fmt.Errorf("cannot resolve %s: the variable %s is not set", reference, reference.Name)
}

func (s *site) url(ctx context.Context, connection string) (string, error) {
	template, ok := s.project.Connections[connection]
	if !ok {
		return "", fmt.Errorf("there is no connection %q%s", connection, suggest.Hint(connection, slices.Sorted(maps.Keys(s.project.Connections))))
	}
	url, err := spec.ExpandURL(template, func(reference spec.Reference) (string, error) { return s.lookUp(ctx, reference) })
	if err != nil {
		return "", fmt.Errorf("connection %s: %w", connection, err)
	}
	if url != template {
		s.mask.add(url)
	}
	return url, nil
}

func (s *site) Database(ctx context.Context, connection string) (warehouse.Database, error) {
	url, err := s.url(ctx, connection)
	if err != nil {
		return nil, err
	}
	r, template := s.runner, s.project.Connections[connection]
	r.mutex.Lock()
	defer r.mutex.Unlock()
	shared := r.databases[template]
	if shared == nil || shared.url != url && !shared.pinned {
		database, err := engines.Open(context.WithoutCancel(ctx), url, s.Dir())
		if err != nil {
			return nil, fmt.Errorf("connection %s: %w", connection, err)
		}
		if shared != nil {
			shared.retired = true
			shared.closeIfUnused()
		}
		shared = &sharedDatabase{Database: database, url: url}
		r.databases[template] = shared
	}
	shared.users++
	s.using = append(s.using, shared)
	return shared.Database, nil
}

func (d *sharedDatabase) closeIfUnused() {
	if d.retired && d.users == 0 {
		_ = d.Close() // its work is done, and the step that closes it did not ask for that
	}
}

func (s *site) Location(ctx context.Context, connection string) (files.Location, error) {
	if connection == "" {
		return disk.New(s.Dir()), nil
	}
	url, err := s.url(ctx, connection)
	if err != nil {
		return nil, err
	}
	if dir, ok := strings.CutPrefix(url, "file:"); ok {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(s.Dir(), dir)
		}
		return disk.New(dir), nil
	}
	location, err := s.runner.options.Location(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("connection %s: %w", connection, err)
	}
	if server, ok := location.(io.Closer); ok {
		s.servers = append(s.servers, server)
	}
	return location, nil
}

func openLocation(ctx context.Context, url string) (files.Location, error) {
	switch scheme, _, _ := strings.Cut(url, "://"); scheme {
	case "s3":
		return s3.Open(ctx, url)
	case "sftp":
		return sftp.Open(url)
	case "ftp", "ftps":
		return ftp.Open(url)
	}
	return nil, errors.New("it does not hold files: its URL must start with file:, s3://, sftp://, ftp:// or ftps://")
}

// leave gives back the site's databases, and returns the step's error without secrets.
func (s *site) leave(err error) error {
	for _, server := range s.servers {
		server.Close()
	}
	s.runner.mutex.Lock()
	defer s.runner.mutex.Unlock()
	for _, shared := range s.using {
		shared.users--
		shared.closeIfUnused()
	}
	if err == nil {
		return nil
	}
	message := advice.Of(err)
	message.Text = s.mask.text(message.Text)
	if errors.Is(err, warehouse.ErrCannotBeTried) {
		return Untried(message.Text)
	}
	return message.Err()
}

func (s *site) Held(ctx context.Context, job jobs.Job) (steps.Held, error) {
	return steps.KindOf(job.Step).Held(ctx, s, job)
}
