package transfer_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/files/filestest"
	"github.com/weir-etl/weir/shared/files/ftp"
	"github.com/weir-etl/weir/shared/files/sftp"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/steps/transfer"
	"github.com/weir-etl/weir/tests/services"
)

// site has the project folder, near, and the connection dw, far.
type site struct {
	steps.Site
	t         *testing.T
	near, far filestest.Place
	attempt   int
}

func newSite(t *testing.T) *site {
	return &site{t: t, near: filestest.Place{T: t, Location: disk.New(t.TempDir())}, far: filestest.Place{T: t, Location: disk.New(t.TempDir())}}
}

func (s *site) Location(_ context.Context, connection string) (files.Location, error) {
	if connection == "" {
		return s.near.Location, nil
	}
	return s.far.Location, nil
}

func (s *site) job(definition string) jobs.Job {
	job := stepstest.Job(s.t, "transfer: "+definition, nil, nil)
	s.attempt++
	job.Attempt, job.Started = s.attempt, time.Now()
	return job
}

func (s *site) run(job jobs.Job) jobs.Result {
	s.t.Helper()
	result, err := transfer.Run(s.t.Context(), s, job)
	if err != nil {
		s.t.Fatal(err)
	}
	return result
}

func (s *site) fails(job jobs.Job, want string) {
	s.t.Helper()
	if _, err := transfer.Run(s.t.Context(), s, job); err == nil || !strings.Contains(err.Error(), want) {
		s.t.Errorf("got %v, want %q", err, want)
	}
}

func TestThereAndBackOverBrokenConnections(t *testing.T) {
	for _, scheme := range []string{"sftp", "ftp", "ftps"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			s, content := newSite(t), strings.Repeat(rand.Text(), 20_000)
			s.far.Location = unreliable(t, scheme)
			s.near.Put("out/a.csv", content)
			s.near.Put("out/b.csv", "")
			s.date("out/a.csv", longAgo)
			s.run(s.job("{from: {file: out/*.csv}, to: {connection: dw, folder: drop}, backup: kept, delete: true}"))
			s.near.Lists("out/*")
			s.near.Holds("kept/a.csv", content)
			s.far.Lists("drop/.*")

			const fetch = `{from: {connection: dw, file: drop/*}, to: {folder: in}, archive: "done/{{date}}"}`
			for _, want := range []string{
				"copied 2 files (520 kB) to in, moved the sources to dw:done/20261130", "nothing new to move; an earlier attempt took 2 files",
			} {
				if result := s.run(s.job(fetch)); result.Summary != want {
					t.Errorf("got %q", result.Summary)
				}
				s.near.Holds("in/a.csv", content)
				s.far.Lists("drop/*")
				s.far.Lists("done/*/*", "done/20261130/a.csv", "done/20261130/b.csv")
			}
			if got := modified(s.near, "in/a.csv"); !got.Equal(longAgo) {
				t.Errorf("the copy's time is %v", got)
			}
			s.run(s.job("{from: {connection: dw, file: done/*/*}, delete: true}"))
			s.far.Lists("done/*/*")
		})
	}
}

// unreliable starts a server whose first upload breaks.
func unreliable(t *testing.T, scheme string) files.Location {
	open, address := ftp.Open, ""
	if scheme == "sftp" {
		server := services.SFTP(t)
		server.URL.Host, _ = services.Relay(t, server.URL.Host, 200_000, 1)
		open, address = sftp.Open, server.URL.String()
	} else {
		server := services.FTP(t, scheme)
		address = server.URL.String()
		if os.WriteFile(filepath.Join(server.Dir, ".hang-up-on-STOR"), nil, 0o600) != nil {
			t.Fatal("cannot prepare the server")
		}
	}
	location, err := open(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { location.Close() })
	return location
}

// dying is a location that changes nothing more once a count of changes has run out.
type dying struct {
	files.Location
	left *int
}

func (d dying) do(change func() error) error {
	*d.left--
	if *d.left < 0 {
		return errors.New("crashed")
	}
	return change()
}

func (d dying) Put(ctx context.Context, name string, content io.Reader) error {
	return d.do(func() error { return d.Location.Put(ctx, name, content) })
}

func (d dying) Rename(ctx context.Context, from, to string) error {
	return d.do(func() error { return d.Location.Rename(ctx, from, to) })
}

func (d dying) Remove(ctx context.Context, name string) error {
	return d.do(func() error { return d.Location.Remove(ctx, name) })
}

func TestRepeatsAfterACrashAtAnyPoint(t *testing.T) {
	t.Parallel()
	const definition = "{from: {connection: dw, file: out/*, ready: .ok}, to: {folder: in}, delete: true}"
	for changes, finished := 0, false; !finished; changes++ {
		s, left := newSite(t), changes
		for _, name := range []string{"a", "a.ok", "b", "b.ok"} {
			s.far.Put("out/"+name, name)
		}
		crashing := *s
		crashing.near.Location, crashing.far.Location = dying{s.near.Location, &left}, dying{s.far.Location, &left}
		_, err := transfer.Run(t.Context(), &crashing, s.job(definition))
		finished = err == nil
		if result := s.run(s.job(definition)); len(result.Inputs) != 4 || len(result.Warnings) > 0 {
			t.Errorf("after %d changes: %+v", changes, result)
		}
		s.far.Lists("out/*")
		s.near.Lists("in/*", "in/a", "in/a.ok", "in/b", "in/b.ok")
		s.near.Lists("in/.*.tmp")
		s.near.Holds("in/b", "b")
	}
}

// short is a location that drops the end of each file.
type short struct{ files.Location }

func (s short) Put(ctx context.Context, name string, content io.Reader) error {
	return s.Location.Put(ctx, name, io.LimitReader(content, 2))
}

func TestSourceStaysUnlessItIsSafe(t *testing.T) {
	s := newSite(t)
	s.near.Put("x/a", "one")
	s.near.Put("y/a", "two")
	s.far.Location = short{s.far.Location}
	s.fails(s.job("{from: {file: x/a}, to: {connection: dw}, delete: true}"), "the source has 3 bytes, and its copy has 2")
	s.far.Lists("*")
	s.far = s.near
	s.fails(s.job("{from: {file: x/a}, to: {connection: dw, folder: x}, delete: true}"), "would lose it")
	s.fails(s.job("{from: {file: x/a}, archive: x}"), "would lose it")
	s.fails(s.job(`{from: {file: "*/a"}, to: {folder: z}, delete: true}`), "both x/a and y/a would become z/a")
	s.fails(s.job("{from: {file: x/a}, to: {folder: y, existing: fail}, delete: true}"), "y/a is already there")
	s.fails(s.job("{from: {file: x/b}, to: {folder: y}}"), "no file matches x/b")
	s.near.Holds("x/a", "one")

	s.run(s.job("{from: {file: x/a}, to: {folder: y}}"))
	kept, err := s.near.Location.Glob(t.Context(), "y/.a.*.bak")
	if err != nil || len(kept) != 1 {
		t.Fatalf("the backups are %q, %v", kept, err)
	}
	s.near.Holds(kept[0], "two")
	s.near.Holds("y/a", "one")
}

func TestWaits(t *testing.T) {
	s := newSite(t)
	job := s.job("{from: {file: in/*.csv, ready: in/DONE, wait: 1h}}")
	pauses := func(want string) {
		t.Helper()
		result := s.run(job)
		job.Checkpoint = result.Checkpoint
		if result.Summary != want || strings.HasPrefix(want, "waiting") != result.ResumeAt.After(time.Now()) {
			t.Errorf("got %+v, want %q", result, want)
		}
	}
	pauses("waiting for in/*.csv")
	s.near.Put("in/a.csv", "1")
	pauses("waiting for the marker in/DONE")
	late := job
	late.Started = time.Now().Add(-time.Hour)
	s.fails(late, "waited 1h for the marker in/DONE")
	s.near.Put("in/DONE", "")
	pauses("found 2 files (1 B)")

	job = s.job("{from: {file: in/*.csv, wait: 1h}}")
	pauses("waiting for in/a.csv to stop changing")
	s.near.Put("in/a.csv", "12")
	pauses("waiting for in/a.csv to stop changing")
	pauses("found 1 file (2 B)")
}

var longAgo = time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)

func (s *site) date(name string, when time.Time) {
	if err := s.near.Location.SetModified(s.t.Context(), name, when); err != nil {
		s.t.Fatal(err)
	}
}

func modified(p filestest.Place, name string) time.Time {
	info, err := p.Location.Stat(p.Context(), name)
	if err != nil {
		p.Fatal(err)
	}
	return info.Modified
}

// timeless is a location that cannot set times.
type timeless struct{ files.Location }

func (timeless) SetModified(context.Context, string, time.Time) error { return errors.ErrUnsupported }

func TestNewestStaysNewestWhereTimesAreLost(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.far.Location = timeless{s.far.Location}
	s.near.Put("a", "new")
	s.near.Put("b", "old")
	s.date("b", longAgo)
	s.run(s.job(`{from: {file: "*"}, to: {connection: dw}}`))
	if a, b := modified(s.far, "a"), modified(s.far, "b"); a.Unix() <= b.Unix() {
		t.Errorf("a is of %v, and b of %v", a, b)
	}
}

func TestTakesTheMarkersOfAWatch(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"in/a.csv", "in/a.csv.ok", "in/b.txt", "in/b.txt.ok"} {
		s.near.Put(name, name)
	}
	job := s.job("{from: {file: in/*.???}, to: out, archive: done}")
	job.Project.Groups[job.ID.Group].Schedule = &spec.Schedule{Watch: &spec.Watch{File: "in/*.csv", Ready: ".ok"}}
	s.run(job)
	s.near.Lists("in/*", "in/b.txt.ok")
	s.near.Lists("done/*", "done/a.csv", "done/a.csv.ok", "done/b.txt")
	s.near.Lists("out/*", "out/a.csv", "out/b.txt")
}

func TestUnreadFileKeepsItsCompanions(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"a.csv", "a.csv.ok", "a.ctl", "b.csv", "b.csv.ok", "b.ctl"} {
		s.near.Put("in/"+name, name)
	}
	read := s.run(s.job("{from: {file: in/a.csv}, to: out}")).Inputs
	s.date("in/a.csv", longAgo)
	job := s.job("{from: {file: in/*}, delete: true}")
	job.Reads = []jobs.Read{{Step: "land", Pattern: "in/*.csv", Ready: ".ok", Control: "in/*.ctl", Files: read}}
	s.run(job)
	s.near.Lists("in/*", "in/b.csv", "in/b.csv.ok", "in/b.ctl")
}
