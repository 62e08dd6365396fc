package transfer

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// leaveUnread drops each file that an earlier step would have read, but did not read as it is now. Its marker and
// control file stay with it.
func (t *transfer) leaveUnread(ctx context.Context, delivery steps.Delivery) (steps.Delivery, error) {
	versions := map[string][]jobs.Input{}
	beside := map[string]bool{}
	stays := map[string]bool{}
	for _, read := range t.job.Reads {
		for _, file := range read.Files {
			versions[path.Clean(file.File)] = append(versions[path.Clean(file.File)], file)
			for _, name := range companions(read, file.File) {
				beside[name] = true
			}
		}
	}
	for _, name := range delivery.Files {
		clean := path.Clean(name)
		at := slices.IndexFunc(t.job.Reads, func(read jobs.Read) bool {
			pattern := path.Clean(read.Pattern)
			return (pattern == clean || files.Matches(pattern, clean)) && !steps.IsMarker(read.Ready, name)
		})
		if at < 0 || beside[clean] {
			continue
		}
		if same, err := t.isAsRead(ctx, name, versions[clean]); err != nil {
			return delivery, err
		} else if same {
			continue
		}
		read := t.job.Reads[at]
		stays[clean], t.left = true, t.left+1
		if len(versions[clean]) > 0 {
			t.warnf("%s stays where it is, since it has changed since it was read", name)
		} else {
			t.warnf("%s stays where it is, since %s did not read it", name, read.Step)
		}
		for _, companion := range companions(read, name) {
			stays[companion] = true
		}
	}
	if t.left == 0 {
		return delivery, nil
	}
	names := slices.DeleteFunc(delivery.Files, func(name string) bool { return stays[path.Clean(name)] })
	if len(names) == 0 {
		return steps.Delivery{}, nil
	}
	// The markers are looked for again, since a file that stays needs none.
	return steps.Look(ctx, narrowed{t.source, t.pattern, names}, t.pattern, t.ready)
}

func (t *transfer) isAsRead(ctx context.Context, name string, versions []jobs.Input) (bool, error) {
	if len(versions) == 0 {
		return false, nil
	}
	info, err := t.source.Stat(ctx, name)
	if err != nil {
		return false, err
	}
	t.checked[name] = info.Stamp
	if slices.ContainsFunc(versions, func(read jobs.Input) bool { return read.Stamp == info.Stamp }) {
		return true, nil
	}
	sum, err := checksum(ctx, t.source, name, info.Stamp)
	return slices.ContainsFunc(versions, func(read jobs.Input) bool { return read.SHA256 == sum }), err
}

// companions are the names that a file's marker and control file may have.
func companions(read jobs.Read, file string) (names []string) {
	if read.Ready != "" {
		names = append(names, path.Clean(file+read.Ready))
	}
	base := path.Base(file)
	if read.Control != "" {
		for _, stem := range []string{base, strings.TrimSuffix(base, path.Ext(base))} {
			names = append(names, path.Clean(strings.Replace(read.Control, "*", stem, 1)))
		}
	}
	return names
}

// narrowed is a location in which a pattern matches only the given names.
type narrowed struct {
	files.Location
	pattern string
	names   []string
}

func (n narrowed) Glob(ctx context.Context, pattern string) ([]string, error) {
	if pattern == n.pattern {
		return n.names, nil
	}
	return n.Location.Glob(ctx, pattern)
}
