package transfer

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// watch gives the group's watch, if that looks for markers in the source's connection, and otherwise nil.
func (t *transfer) watch() *spec.Watch {
	if group := t.job.Project.Groups[t.job.ID.Group]; group != nil {
		if watch := group.Watch(); watch != nil && watch.Ready != "" && watch.Connection == t.From.Connection {
			return watch
		}
	}
	return nil
}

func watched(watch *spec.Watch, name string) bool {
	return jobs.Input{File: name}.Matches(watch.File)
}

// watchMarkers finds the watch's markers beside the sources. One that stayed would vouch for the next file of that
// name.
func (t *transfer) watchMarkers(ctx context.Context, sources []jobs.Input) (markers []jobs.Input, err error) {
	watch := t.watch()
	if watch == nil {
		return nil, nil
	}
	for _, source := range sources {
		name := source.File + watch.Ready
		if !watched(watch, source.File) ||
			slices.ContainsFunc(sources, func(other jobs.Input) bool { return other.File == name }) {
			continue
		}
		info, err := t.source.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		markers = append(markers,
			jobs.Input{Connection: source.Connection, File: name, Size: info.Size, Stamp: info.Stamp})
	}
	return markers, nil
}
