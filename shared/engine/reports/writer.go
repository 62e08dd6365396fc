package reports

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/verification"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

// Writer makes reports.
type Writer struct {
	records *state.Store
	library *definitions.Library
	data    *verification.Verifier
	signer  proof.Signer
	// Turn is the longest that one call goes on beginning new work.
	Turn time.Duration
}

// New returns a writer that signs with signer.
func New(
	records *state.Store, library *definitions.Library, data *verification.Verifier, signer proof.Signer,
) *Writer {
	return &Writer{records: records, library: library, data: data, signer: signer, Turn: 20 * time.Second}
}

// Request asks for a report, or for the next part of the work on one.
type Request struct {
	From   string `json:"from,omitempty" maxLength:"40" doc:"The first day, such as 2026-10-01."`
	To     string `json:"to,omitempty" maxLength:"40" doc:"The last day."`
	Group  string `json:"group,omitempty" maxLength:"200" doc:"Default: every group that there has been."`
	NoData bool   `json:"no_data,omitempty" doc:"Leave out the comparison with the warehouse."`
	Resume string `json:"resume,omitempty" pattern:"^[A-Z2-7]{26}$" doc:"From the last answer. The other members are then ignored."`
}

// Progress is how far a report has come.
type Progress struct {
	// Resume is set until the report is signed. Stage then says what is being done, and Done of Total how much of it.
	Resume string `json:"resume,omitempty" doc:"Set while there is more to do: send it back."`
	Stage  string `json:"stage,omitempty"`
	Done   int    `json:"done"`
	Total  int    `json:"total"`
	// ID and Cover are set at the end.
	ID    string `json:"id,omitempty" doc:"Names the signed report, which is kept for a day."`
	Cover *Cover `json:"cover,omitempty"`
}

// stage is one part of the work. Each call of step does a little of it, and moves the draft's Done towards total.
type stage struct {
	name  string
	total func(*draft) int
	step  func(*sitting, context.Context) error
}

var stages = []stage{
	{"reading the definitions", func(d *draft) int { return len(d.Versions) }, (*sitting).readVersion},
	{"listing the cycles", func(d *draft) int { return len(d.Timetables) }, (*sitting).listCycles},
	{"reading the runs", func(d *draft) int { return len(d.Runs) }, (*sitting).readRuns},
	{"comparing the definitions", func(d *draft) int { return len(d.Versions) }, (*sitting).compareVersion},
	{"verifying the data", func(d *draft) int { return d.Slices }, (*sitting).verifyData},
}

// sitting is one call's work on a draft.
type sitting struct {
	*Writer
	*draft
	// found is what this call has added to the report.
	found Contents
	// project is the project's ledger.
	project []ledger.Entry
	// unverified are the slices that the data check has yet to reach. They are nil until it has begun in this call.
	unverified []jobs.Slice
}

// Write begins a report or goes on with one, for a part of the time that ctx has left. It always makes some progress.
// A draft never changes, so a call that was lost can be made again.
func (w *Writer) Write(ctx context.Context, actor ledger.Actor, request Request) (Progress, error) {
	turn := w.Turn
	deadline, limited := ctx.Deadline()
	if limited {
		turn = min(turn, time.Until(deadline)/3)
	}
	began := time.Now()
	s, err := w.sit(ctx, actor, request)
	if err != nil {
		return Progress{}, err
	}
	worked := false
	for ; s.Stage < len(stages); s.Stage, s.Done = s.Stage+1, 0 {
		current := stages[s.Stage]
		for ; s.Done < current.total(s.draft); worked = true {
			if worked && time.Since(began) >= turn {
				return s.adjourn(ctx, current.name, current.total(s.draft))
			}
			if err := current.step(s, ctx); err != nil {
				return Progress{}, err
			}
		}
	}
	// A large report needs most of a call's time to be put together.
	if limited && worked && time.Since(began) >= turn/4 {
		return s.adjourn(ctx, "signing", 1)
	}
	return s.sign(ctx)
}

func (w *Writer) sit(ctx context.Context, actor ledger.Actor, request Request) (s *sitting, err error) {
	s = &sitting{Writer: w, draft: &draft{}}
	if request.Resume == "" {
		s.draft, err = w.begin(ctx, actor, request)
	} else {
		err = w.load(ctx, draftBlob, request.Resume, s.draft)
	}
	if err != nil {
		return nil, err
	}
	s.project, err = w.records.ProjectLedger(ctx)
	return s, err
}

func (w *Writer) begin(ctx context.Context, actor ledger.Actor, request Request) (*draft, error) {
	_, newest, err := w.records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	period, err := periodOf(request, newest.Project.Timezone)
	if err != nil {
		return nil, err
	}
	versions, err := w.library.Versions(ctx)
	if err != nil {
		return nil, err
	}
	slices.Reverse(versions)
	return &draft{
		Format: Format, Request: request, Versions: versions, Timetables: map[string]timetable{}, Through: period.Ends,
		Cover: Cover{
			Format: Format, Kind: DocumentKind, Project: newest.Project.Name, Environment: newest.Env,
			Period: period, Group: request.Group, Issue: Issue{By: actor, Begun: state.Now()},
		},
	}, nil
}

func periodOf(request Request, timezone string) (Period, error) {
	zone, err := calendar.Zone(timezone)
	if err != nil {
		return Period{}, err
	}
	days, err := calendar.New("day", timezone)
	if err != nil {
		return Period{}, err
	}
	first, err := days.Parse(request.From)
	if err != nil {
		return Period{}, refusal.Invalidf("from must be a day, such as 2026-10-01, and %q is not", request.From)
	}
	last, err := days.Parse(request.To)
	if err != nil {
		return Period{}, refusal.Invalidf("to must be a day, such as 2026-12-31, and %q is not", request.To)
	}
	if last.Begin.Before(first.Begin) {
		return Period{}, refusal.Invalidf("the period cannot end on %s, before it begins on %s", last.Name, first.Name)
	}
	return Period{
		From: first.Name, To: last.Name, Timezone: zone.String(), Begins: first.Begin.UTC(), Ends: last.End.UTC(),
	}, nil
}
