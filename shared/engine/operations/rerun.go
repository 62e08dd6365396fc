package operations

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// planRerun voids the named steps and their followers, and moves the run to the newest version. It refuses if they
// would then replace, or read, the rows of a cycle that the rerun does not go through.
func planRerun(ctx context.Context, records *state.Store, o *operation) error {
	through, err := cycleEnd(o.View, o.request.Through)
	if err != nil {
		return err
	}
	redo := o.named()
	if !through.IsZero() {
		if through.Before(o.Run.Ends) {
			return refusal.Invalidf("the cycle to go through, %s, comes before %s", o.request.Through, o.id.Cycle)
		}
		redo, err = redos.WithReplaced(ctx, records, o.View, redo)
		if err != nil {
			return err
		}
	}
	o.result.Affected, err = redos.ByHand(ctx, records, o.View, redos.Renewal{Redo: redo, NewParams: o.request.Params})
	if err != nil {
		return err
	}
	if err := o.substituteFile(); err != nil {
		return err
	}
	if o.id.Name == "" {
		redos.AwaitNeeds(o.View)
	}
	o.Run.Through = through
	asked := advice.RerunOptions{Params: o.request.Params, File: o.request.File}
	if err := redos.CheckOrder(ctx, records, o.View, o.result.Steps, o.decision.On, asked); err != nil {
		return err
	}
	notice := redos.NewNotice(o.View, &o.who.Actor, o.result.Steps)
	notice.Through = through
	notice.Named = o.id.Name
	o.notice = &notice
	return nil
}

// substituteFile has a load read the request's file, if there is one, in place of its own. That lasts through later
// redos, which would otherwise bring the bad file back unnoticed.
func (o *operation) substituteFile() error {
	file := o.request.File
	if file == "" {
		return nil
	}
	step := o.Graph.Step(o.id.Name)
	if step == nil || step.LoadedFile() == "" {
		return refusal.Invalidf("a file can stand in only for that of a load: name that step, as in %s/land",
			o.id.RunID)
	}
	watch := o.Group().Watch()
	if watch != nil && (jobs.Input{File: path.Base(file)}).Matches(path.Base(watch.File)) {
		return refusal.Invalidf("the watch would take %s as a new file too. Give it a name that %s does not match; "+
			"or, if the load failed, mend the file where it is and run again", path.Base(file), watch.File)
	}
	// Otherwise an operator could read any file of the server's through the rejected rows.
	if o.who.Verified && (isHidden(file) || !filepath.IsLocal(file)) {
		return refusal.Invalidf("name a file within the load's own location, " +
			"with no leading / and no part that starts with a dot")
	}
	o.Run.Files = state.Merged(o.Run.Files, map[string]string{o.id.Name: file})
	return nil
}

func isHidden(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return strings.HasPrefix(part, ".") })
}

// cycleEnd returns the end of a cycle of the run's group, or the zero time if name is empty.
func cycleEnd(v *state.View, name string) (time.Time, error) {
	if name == "" {
		return time.Time{}, nil
	}
	calendar, err := v.Version.Project.Calendar(v.Run.ID.Group)
	if err != nil {
		return time.Time{}, err
	}
	cycle, err := calendar.Parse(name)
	if err != nil {
		return time.Time{}, refusal.Invalidf("%s", err)
	}
	return cycle.End, nil
}
