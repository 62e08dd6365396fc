package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

type timelineView struct {
	runHead
	Tracks     []timelineTrack
	Begin, End time.Time
	// Breaks are where idle time has been cut out.
	Breaks []string
	Pager  pager
}

type timelineTrack struct {
	Step string
	Bars []timelineBar
	Took string
}

// timelineBar is placed in percentages.
type timelineBar struct {
	queries.Span
	X, Width string
}

// timeScale places times from left to right. A run may wait for days at a gate, so idle stretches are cut short.
type timeScale struct {
	begin  time.Time
	length time.Duration
	cuts   []timeCut
}

type timeCut struct {
	at     time.Time
	length time.Duration
}

func newTimeScale(spans []queries.Span) timeScale {
	slices.SortFunc(spans, func(a, b queries.Span) int { return a.Started.Compare(b.Started) })
	s := timeScale{begin: spans[0].Started}
	end := spans[0].Started
	var idle []timeCut
	for _, span := range spans {
		if span.Started.After(end) {
			idle = append(idle, timeCut{end, span.Started.Sub(end)})
			end = span.Started
		}
		if span.Ended.After(end) {
			s.length += span.Ended.Sub(end)
			end = span.Ended
		}
	}
	longest := max(s.length/20, time.Millisecond)
	for _, gap := range idle {
		// A gap that is only a little too long is not worth a mark.
		if gap.length > 4*longest {
			s.cuts = append(s.cuts, timeCut{gap.at, gap.length - longest})
			gap.length = longest
		}
		s.length += gap.length
	}
	return s
}

// percent gives a time's place from the left. It leaves room at the right for the least width of a bar.
func (s timeScale) percent(at time.Time) float64 {
	passed := at.Sub(s.begin)
	for _, cut := range s.cuts {
		if at.After(cut.at) {
			passed -= cut.length
		}
	}
	return (100 - leastBar) * float64(passed) / float64(max(s.length, 1))
}

const leastBar = 0.6

func percentage(value float64) string { return fmt.Sprintf("%.2f%%", value) }

func timelinePage(v *visit) error {
	head, err := readRunHead(v, "Timeline")
	if err != nil {
		return err
	}
	tracks, err := api.GetTimeline.Call(v.ctx, v.api, api.Run(head.ID))
	if err != nil {
		return err
	}
	page := timelineView{runHead: head}
	if len(tracks) > 0 {
		slices.SortStableFunc(tracks, func(a, b queries.Track) int {
			return a.Spans[0].Started.Compare(b.Spans[0].Started)
		})
		page.lay(tracks)
	}
	page.Tracks, page.Pager = pageThrough(v, page.Tracks, stepsPerPage)
	return v.show("timeline", "Timeline of "+head.Run, page)
}

func (t *timelineView) lay(tracks []queries.Track) {
	var spans []queries.Span
	for _, track := range tracks {
		for i := range track.Spans {
			span := &track.Spans[i]
			if span.Ended.IsZero() && span.Status == state.Running && i == len(track.Spans)-1 {
				span.Ended = time.Now()
			} else if span.Ended.IsZero() {
				span.Ended = span.Started
			}
			spans = append(spans, *span)
			if span.Ended.After(t.End) {
				t.End = span.Ended
			}
		}
	}
	scale := newTimeScale(spans)
	t.Begin = scale.begin
	for _, cut := range scale.cuts {
		t.Breaks = append(t.Breaks, percentage(scale.percent(cut.at)+2))
	}
	for _, track := range tracks {
		line := timelineTrack{Step: track.Step}
		for _, span := range track.Spans {
			x := scale.percent(span.Started)
			line.Bars = append(line.Bars, timelineBar{
				span, percentage(x), percentage(max(leastBar, scale.percent(span.Ended)-x)),
			})
			line.Took = took(span.Started, span.Ended)
		}
		t.Tracks = append(t.Tracks, line)
	}
}
