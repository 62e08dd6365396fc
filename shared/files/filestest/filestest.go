// Package filestest is the suite that every files.Location passes.
package filestest

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/weir-etl/weir/shared/files"
)

// Run tests an empty location.
func Run(t *testing.T, location files.Location) {
	for name, test := range map[string]func(Place){
		"read": read, "missing": missing, "changed": changed, "glob": glob, "put": put,
		"rename": rename, "names": names, "sweep": sweep, "find": find, "ranges": ranges,
	} {
		t.Run(name, func(t *testing.T) { test(Place{t, location}) })
	}
}

// Place is a location whose errors fail a test.
type Place struct {
	*testing.T
	Location files.Location
}

func (p Place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// Put writes a file.
func (p Place) Put(name, content string) {
	p.Helper()
	p.must(p.Location.Put(p.Context(), name, strings.NewReader(content)))
}

// Get reads a file.
func (p Place) Get(name string) string {
	p.Helper()
	stream, _, err := p.Location.Open(p.Context(), name)
	p.must(err)
	defer stream.Close()
	content, err := io.ReadAll(stream)
	p.must(err)
	return string(content)
}

// Holds checks a file's content.
func (p Place) Holds(name, want string) {
	p.Helper()
	if got := p.Get(name); got != want {
		p.Errorf("%s has %d bytes, %.200q; want %d, %.200q", name, len(got), got, len(want), want)
	}
}

// Lists checks the files that match a pattern.
func (p Place) Lists(pattern string, want ...string) {
	p.Helper()
	if got, err := p.Location.Glob(p.Context(), pattern); err != nil || !slices.Equal(got, want) {
		p.Errorf("%s matches %q, %v; want %q", pattern, got, err, want)
	}
}

func read(p Place) {
	content := strings.Repeat("line\r\n\x00\xff\n", 300_000)
	p.Put("read/a", content)
	p.Holds("read/a", content)
	info, err := p.Location.Stat(p.Context(), "read/a")
	if err != nil || info.Size != int64(len(content)) || time.Since(info.Modified).Abs() > 10*time.Minute {
		p.Fatalf("Stat gives %+v, %v", info, err)
	}
	for _, offset := range []int64{1, info.Size - 3, info.Size} {
		stream, err := p.Location.Reopen(p.Context(), "read/a", info.Stamp, offset)
		p.must(err)
		if rest, err := io.ReadAll(stream); err != nil || string(rest) != content[offset:] {
			p.Errorf("from %d there are %d bytes, %v", offset, len(rest), err)
		}
		stream.Close()
	}
	// A stream that is dropped early spoils nothing.
	stream, _, err := p.Location.Open(p.Context(), "read/a")
	p.must(err)
	_, err = stream.Read(make([]byte, 10))
	p.must(errors.Join(err, stream.Close()))
	p.Put("read/empty", "")
	p.Holds("read/empty", "")
}

func missing(p Place) {
	_, statErr := p.Location.Stat(p.Context(), "missing/a")
	_, _, openErr := p.Location.Open(p.Context(), "missing/a")
	for _, err := range []error{statErr, openErr, p.Location.Rename(p.Context(), "missing/a", "b")} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "missing/a") {
			p.Errorf("got %v, want an error that names the missing file", err)
		}
	}
	p.must(p.Location.Remove(p.Context(), "missing/a"))
	p.Lists("missing/*")
}

func changed(p Place) {
	p.Put("changed/a", "one")
	info, err := p.Location.Stat(p.Context(), "changed/a")
	p.must(err)
	p.Put("changed/a", "three")
	if _, err := p.Location.Reopen(p.Context(), "changed/a", info.Stamp, 0); !errors.Is(err, files.ErrChanged) {
		p.Errorf("got %v, want ErrChanged", err)
	}
}

func ranges(p Place) {
	ranger, ok := p.Location.(files.Ranger)
	if !ok {
		return
	}
	p.Put("ranges/a", "0123456789")
	info, err := p.Location.Stat(p.Context(), "ranges/a")
	p.must(err)
	part := make([]byte, 3)
	read := func(offset int64) error { return ranger.ReadRange(p.Context(), "ranges/a", info.Stamp, offset, part) }
	if err := read(4); err != nil || string(part) != "456" {
		p.Errorf("got %q, %v", part, err)
	}
	if read(8) == nil {
		p.Error("a range past the end was read")
	}
	p.Put("ranges/a", "another version")
	if err := read(4); !errors.Is(err, files.ErrChanged) {
		p.Errorf("got %v, want ErrChanged", err)
	}
}

func glob(p Place) {
	for _, name := range []string{"b.csv", "a.csv", ".hidden.csv", "c.txt", "folder.csv/d.csv", "other/e.csv"} {
		p.Put("glob/"+name, "x")
	}
	p.Lists("glob/*.csv", "glob/a.csv", "glob/b.csv")
	p.Lists("glob/.*", "glob/.hidden.csv")
	p.Lists("glob/*/?.csv", "glob/folder.csv/d.csv", "glob/other/e.csv")
	p.Lists("glob/[bc].*", "glob/b.csv", "glob/c.txt")
}

// watcher looks at the folder each time that it is read.
type watcher struct {
	io.Reader
	look func()
}

func (w watcher) Read(p []byte) (int, error) {
	w.look()
	return w.Reader.Read(p)
}

func put(p Place) {
	p.must(p.Location.Put(p.Context(), "put/a", watcher{
		iotest.OneByteReader(strings.NewReader("old")), func() { p.Lists("put/*") },
	}))
	for _, failure := range []error{errors.New("the source failed"), io.ErrUnexpectedEOF} {
		err := p.Location.Put(p.Context(), "put/a",
			io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure)))
		if !errors.Is(err, failure) {
			p.Errorf("got %v, want %v", err, failure)
		}
		p.Holds("put/a", "old")
	}
	p.Put("put/a", "newer")
	p.Holds("put/a", "newer")
	p.Lists("put/.*")
}

func rename(p Place) {
	p.Put("rename/a", "one")
	p.Put("rename/b", "two")
	p.must(p.Location.Rename(p.Context(), "rename/a", "rename/new/deep/c"))
	p.must(p.Location.Rename(p.Context(), "rename/b", "rename/new/deep/c"))
	p.Lists("rename/*")
	p.Holds("rename/new/deep/c", "two")
	p.must(p.Location.Remove(p.Context(), "rename/new/deep/c"))
	p.Lists("rename/new/deep/*")
}

func names(p Place) {
	for _, name := range []string{"names/话单 1.csv", "names/a+b%20#&=;.csv", "names/-l [final].csv"} {
		p.Put("names/draft", name)
		p.must(p.Location.Rename(p.Context(), "names/draft", name))
		p.Lists("names/*", name)
		p.Lists(files.Escape(name), name)
		p.Holds(name, name)
		p.must(p.Location.Remove(p.Context(), name))
	}
}

func sweep(p Place) {
	other := files.Temporary("sweep/b")
	p.Put(other, "x")
	p.Put(files.Temporary("sweep/a"), "x")
	p.must(files.Sweep(p.Context(), p.Location, "sweep/a"))
	p.Lists("sweep/.*", other)
}

// A location that has a folder of its own finds it.
func find(p Place) {
	p.Put("find/a", "")
	if folder, ok := p.Location.(files.Folder); ok {
		p.must(folder.Find(p.Context()))
	}
}
