package steps

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

const (
	// Without a marker, a file that was written to within recent must stay the same for settle.
	recent = time.Minute
	settle = 3 * time.Second

	shortestPoll = 2 * time.Second
	longestPoll  = 2 * time.Minute
)

// Arrival says when a step's files are there to be read.
type Arrival struct {
	// Wait is how long the step waits for its files, such as 2h. Default: they must be there.
	Wait spec.Duration `json:"wait,omitempty"`
	// Ready is the path of a marker that says the files are complete, or an ending such as .ok for one beside each
	// file.
	Ready string `json:"ready,omitempty"`
}

// Delivery is what a location holds of the files that a step wants.
type Delivery struct {
	Files, Markers []string
	// Lacks names what has yet to come. It is empty if the files can be read.
	Lacks string
}

// waitPoint is the checkpoint of a step that waits.
type waitPoint struct {
	Waiting bool `json:"waiting"`
	// Seen stands for the versions of the files at the last look.
	Seen string `json:"seen,omitempty"`
}

// Waited tells whether a job's checkpoint is that of a wait, and not of work.
func Waited(job jobs.Job) bool {
	var point waitPoint
	return json.Unmarshal(job.Checkpoint, &point) == nil && point.Waiting
}

// IsMarker tells whether name is a ready marker, which a wide pattern may match. ready has its macros expanded.
func IsMarker(ready, name string) bool {
	return ready != "" && (isEnding(ready) && strings.HasSuffix(name, ready) || files.Matches(strings.TrimPrefix(ready, "./"), strings.TrimPrefix(name, "./")))
}

func isEnding(ready string) bool {
	return strings.HasPrefix(ready, ".") && !strings.Contains(ready, "/")
}

// Look finds the files that match a pattern, and their markers. Both have their macros expanded.
func Look(ctx context.Context, location files.Location, pattern, ready string) (d Delivery, err error) {
	// The marker comes first: a list from before it appeared might lack the last files.
	if ready != "" && !isEnding(ready) {
		if d.Markers, err = files.Find(ctx, location, ready); err != nil {
			return d, err
		}
	}
	if d.Files, err = files.Find(ctx, location, pattern); err != nil {
		return d, err
	}
	d.Files = slices.DeleteFunc(d.Files, func(name string) bool { return IsMarker(ready, name) })
	switch {
	case len(d.Files) == 0:
		d.Lacks = pattern
	case isEnding(ready):
		for _, name := range d.Files {
			if found, err := files.Exists(ctx, location, name+ready); !found {
				d.Lacks = "the marker " + name + ready
				return d, err
			}
			d.Markers = append(d.Markers, name+ready)
		}
	case ready != "" && len(d.Markers) == 0:
		d.Lacks = "the marker " + ready
	}
	return d, nil
}

// Await returns a result that pauses the step, or nil once it should go on. With mayBeEmpty it also goes on, at the
// deadline, if there is no file at all.
func Await(ctx context.Context, location files.Location, job jobs.Job, arrival Arrival, d Delivery, mayBeEmpty bool) (*jobs.Result, error) {
	if job.Trial {
		arrival.Wait = 0
	}
	waited := max(time.Since(job.Started), 0)
	left := time.Duration(arrival.Wait) - waited
	if d.Lacks == "" {
		if arrival.Wait == 0 || arrival.Ready != "" {
			return nil, nil
		}
		return awaitRest(ctx, location, job, d.Files, left)
	}
	switch {
	case arrival.Wait > 0 && left > 0:
		return pause(job, waitPoint{}, min(max(waited/10, shortestPoll), longestPoll, left), d.Lacks)
	case mayBeEmpty && len(d.Files) == 0:
		return nil, nil
	case arrival.Wait > 0:
		return nil, fmt.Errorf("waited %s for %s, which did not come", shortly(time.Duration(arrival.Wait)), d.Lacks)
	case len(d.Files) == 0:
		return nil, fmt.Errorf("no file matches %s: %w", d.Lacks, fs.ErrNotExist)
	}
	return nil, fmt.Errorf("%s is missing, so the files may be incomplete; from.wait waits for it", d.Lacks)
}

// awaitRest pauses until files that may still be arriving have stopped changing.
func awaitRest(ctx context.Context, location files.Location, job jobs.Job, names []string, left time.Duration) (*jobs.Result, error) {
	versions, fresh := sha256.New(), false
	for _, name := range names {
		info, err := location.Stat(ctx, name)
		// A sender may have renamed it since it was listed.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		fmt.Fprintf(versions, "%q %q", name, info.Stamp)
		fresh = fresh || info.Modified.IsZero() || time.Since(info.Modified) < recent
	}
	var before waitPoint
	_ = json.Unmarshal(job.Checkpoint, &before) // the first look has none
	now := waitPoint{Seen: fmt.Sprintf("%x", versions.Sum(nil))}
	switch {
	case before.Seen == now.Seen || !fresh && !before.Waiting:
		return nil, nil
	case left <= 0 && before.Seen != "":
		return nil, fmt.Errorf("%s was still being written when from.wait ran out", names[len(names)-1])
	}
	return pause(job, now, settle, names[len(names)-1]+" to stop changing")
}

func pause(job jobs.Job, point waitPoint, length time.Duration, what string) (*jobs.Result, error) {
	if job.Checkpoint == nil && job.Log != nil {
		fmt.Fprintf(job.Log, "Waiting for %s.\n", what)
	}
	point.Waiting = true
	checkpoint, err := json.Marshal(point)
	return &jobs.Result{Summary: "waiting for " + what, Checkpoint: checkpoint, ResumeAt: time.Now().Add(length)}, err
}

// shortly writes 2h for 2h0m0s.
func shortly(length time.Duration) string {
	return strings.Replace(strings.Replace(length.String(), "m0s", "m", 1), "h0m", "h", 1)
}
