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

func planRerun(ctx context.Context, records *state.Store, o *operation) (err error) {
	through, err := cycleEnd(o.View, o.request.Through)
	if err != nil {
		return err
	}
	redo := o.named()
	if !through.IsZero() {
		if through.Before(o.Run.Ends) {
			return refusal.Invalidf("the cycle to go through, %s, comes before %s", o.request.Through, o.id.Cycle)
		}
		if redo, err = redos.WithReplaced(ctx, records, o.View, redo); err != nil {
			return err
		}
	}
	if o.result.Affected, err = redos.ByHand(ctx, records, o.View, redos.Renewal{Redo: redo, NewParams: o.request.Params}); err != nil {
		return err
	}
	if err := o.substituteFile(); err != nil {
		return err
	}
	if o.id.Name == "" {
		redos.AwaitNeeds(o.View)
	}
	o.voids, o.Run.Through = true, through
	asked := advice.RerunOptions{Params: o.request.Params, File: o.request.File}
	return redos.CheckOrder(ctx, records, o.View, o.result.Steps, o.decision.On, asked)
}

// substituteFile lasts through later redos, which would otherwise bring the bad file back unnoticed.
func (o *operation) substituteFile() error {
	file := o.request.File
	hidden := slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return strings.HasPrefix(part, ".") })
	switch step := o.Graph.Step(o.id.Name); {
	case file == "":
		return nil
	case step == nil || step.LoadedFile() == "":
		return refusal.Invalidf("a file can stand in only for that of a load: name that step, as in %s/land", o.id.RunID)
	case o.Group().Watch() != nil && (jobs.Input{File: path.Base(file)}).Matches(path.Base(o.Group().Watch().File)):
		return refusal.Invalidf("the watch would take %s as a new file too. Give it a name that %s does not match; or, if the load failed, "+
			"mend the file where it is and run again", path.Base(file), o.Group().Watch().File)
	// Otherwise an operator could read any file of the server's through the rejected rows.
	case o.who.Verified && (hidden || !filepath.IsLocal(file)):
		return refusal.Invalidf("name a file within the load's own location, with no leading / and no part that starts with a dot")
	}
	o.Run.Files = state.Merged(o.Run.Files, map[string]string{o.id.Name: file})
	return nil
}

// cycleEnd is zero if name is empty.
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
