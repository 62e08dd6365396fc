package file

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// takesAll tells whether a load reads every file that a glob matches.
func takesAll(job jobs.Job) bool {
	from := loadspec.Of(job.Step).From
	pattern, _ := job.Macros.Path(from.File)
	return from.Pick == "" && strings.ContainsAny(pattern, "*?[")
}

// listFiles pins the files to read. It refuses a redo that would drop the rows of a file that has gone.
func (s *Source) listFiles(ctx context.Context, receipt *receipts.Receipt) error {
	var earlier []jobs.Input
	if receipt.Redo && takesAll(s.job) {
		err := s.db.Read(ctx, func(reader warehouse.Reader) (err error) {
			earlier, err = receipt.Inputs(ctx, reader)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := s.list(ctx, earlier); err != nil {
		return err
	}
	if s.job.File != "" && len(earlier) == 1 && len(s.reader.Files) == 1 {
		return nil
	}
	// Folders are left out, since a corrected file is in another.
	present := map[string]int{}
	for _, input := range s.reader.Files {
		present[baseName(input.File)]++
	}
	var gone []string
	for _, input := range earlier {
		name := baseName(input.File)
		present[name]--
		if wanted, _ := path.Match(path.Base(s.pattern), name); wanted && present[name] < 0 {
			gone = append(gone, input.File)
		}
	}
	if len(gone) > 0 {
		return advice.Sprintf("a redo would drop the rows of %s, which this step loaded before and no longer finds; "+
			"put back what is gone, give its new path with %s, or roll the run back first",
			steps.Shorten(strings.Join(gone, ", ")), advice.AddFile()).Err()
	}
	return nil
}

// putCorrected gives a corrected file the place of the match that has its name, or of the only match.
func putCorrected(matches []string, file, pattern string, earlier []jobs.Input) ([]string, error) {
	named := func(name string) bool { return baseName(name) == baseName(file) }
	same := slices.DeleteFunc(slices.Clone(matches), func(name string) bool { return !named(name) })
	if len(same) > 1 {
		same = slices.DeleteFunc(same, func(name string) bool {
			return !strings.HasSuffix("/"+filepath.ToSlash(file), path.Join("/", name))
		})
		if len(same) != 1 {
			return nil, fmt.Errorf("%s matches several files named %s, so mend the right one in place",
				pattern, baseName(file))
		}
	}
	readBefore := slices.ContainsFunc(earlier, func(input jobs.Input) bool { return named(input.File) })
	switch {
	case len(same) == 1 && len(matches) > 1 && len(earlier) > 0 && !readBefore:
		return nil, fmt.Errorf("%s would be loaded beside the file that it corrects, since %s matches both. "+
			"Move it to another folder, under that file's name", baseName(file), pattern)
	case len(same) == 1:
		matches[slices.Index(matches, same[0])] = file
		return matches, nil
	case len(earlier) > 1 && readBefore:
		return append(matches, file), nil
	case len(matches) < 2:
		return []string{file}, nil
	}
	return nil, fmt.Errorf("%s matches %d files, and none is named %s; give the corrected file the name of the one "+
		"that it replaces: %s",
		pattern, len(matches), baseName(file), steps.Shorten(strings.Join(matches, ", ")))
}

// withLocalFile is a location, to be read together with a corrected file on the local disk.
type withLocalFile struct {
	files.Location
	local files.Location
	file  string
}

func (w withLocalFile) Stat(ctx context.Context, name string) (files.Info, error) {
	if name == w.file {
		return w.local.Stat(ctx, name)
	}
	return w.Location.Stat(ctx, name)
}

func (w withLocalFile) Reopen(ctx context.Context, name, stamp string, offset int64) (io.ReadCloser, error) {
	if name == w.file {
		return w.local.Reopen(ctx, name, stamp, offset)
	}
	return w.Location.Reopen(ctx, name, stamp, offset)
}

// Open also finds the memos and side files beside the corrected file.
func (w withLocalFile) Open(ctx context.Context, name string) (io.ReadCloser, files.Info, error) {
	if filepath.Dir(name) == filepath.Dir(w.file) {
		return w.local.Open(ctx, name)
	}
	return w.Location.Open(ctx, name)
}
