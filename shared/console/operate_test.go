package console

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/jobs"
)

const runOfDay = "/runs/daily/2026-11-30"

func TestAFormSentManyTimesAtOnceIsDoneOnce(t *testing.T) {
	f := newFixture(t)
	operator := f.session("night-shift", api.Operator)
	for _, c := range []struct {
		path, event, cycle string
		form               url.Values
	}{
		{runOfDay + "/rerun", "rerun", "2026-11-30", url.Values{}},
		{runOfDay + "/stop", "stopped", "2026-11-30", url.Values{}},
		{"/groups/daily/start", "restarted", "2026-11-30", url.Values{"cycle": {"2026-11-30"}}},
		{"/groups/daily/start", "created", "2026-12-01", url.Values{"cycle": {"2026-12-01"}}},
		{"/groups/daily/backfill", "created", "2026-10-01", url.Values{"from": {"2026-10-01"}, "to": {"2026-10-03"}}},
		{"/groups/daily/start", "created", "2206-12-01", url.Values{"cycle": {"2206-12-01"}, "early": {"on"}}},
		{"/groups/daily/backfill", "created", "2206-10-01", url.Values{
			"from": {"2206-10-01"}, "to": {"2206-10-03"}, "early": {"on"},
		}},
	} {
		preview := regexp.MustCompile(`name="previewed" value="(\w+)"`).FindStringSubmatch(f.send(operator,
			http.MethodPost, c.path, c.form).Body.String())
		if preview == nil {
			t.Fatalf("%s has nothing to confirm", c.path)
		}
		c.form.Set("previewed", preview[1])
		var clicks sync.WaitGroup
		for range 4 {
			clicks.Go(func() { f.expect(f.send(operator, http.MethodPost, c.path, c.form), http.StatusSeeOther) })
		}
		clicks.Wait()
		entries, err := f.engine.Queries.Ledger(t.Context(), jobs.RunID{Group: "daily", Cycle: c.cycle})
		must(t, err)
		entries = slices.DeleteFunc(entries, func(entry ledger.Entry) bool {
			return entry.Event != c.event || entry.Actor.Name != "night-shift"
		})
		if len(entries) != 1 {
			t.Errorf("%s was done %d times", c.path, len(entries))
		}
	}
}

func TestButtonsAreOnlyForThoseWhoMay(t *testing.T) {
	f := newFixture(t)
	action := regexp.MustCompile(`href="[^"]*/(rerun|stop|skip|skip-audit|rollback|delete|start|backfill)["?]`)
	for role, want := range map[api.Role]string{
		api.Viewer: "", api.Auditor: "skip-audit", api.Operator: "backfill delete rerun rollback start stop",
	} {
		var found []string
		for _, path := range []string{"/runs", "/groups/daily", runOfDay, runOfDay + "/steps/review"} {
			for _, link := range action.FindAllStringSubmatch(f.send(f.session("someone", role), http.MethodGet, path,
				nil).Body.String(), -1) {
				found = append(found, link[1])
			}
		}
		slices.Sort(found)
		if strings.Join(slices.Compact(found), " ") != want {
			t.Errorf("a %s is offered %v, want %s", role, found, want)
		}
	}
}

func TestOddAddressesAreNoFault(t *testing.T) {
	f := newFixture(t)
	operator := f.session("night-shift", api.Operator)
	odd := "offset=999999999&offset=7&offset=-1&attempt=9&status=x&with=x&until=x&before=x&after=x&cycle=x&q=%ff"
	for _, path := range []string{
		"/runs", "/groups/daily", "/groups/daily/start", "/logs", "/logs/steps", "/logs/ledgers", "/logs/project",
		runOfDay, runOfDay + "/timeline",
		runOfDay + "/ledger", runOfDay + "/steps/land", runOfDay + "/steps/land/rejects",
		runOfDay + "/steps/land/matches",
	} {
		for pair := range strings.SplitSeq(odd, "&") {
			if got := f.send(operator, http.MethodGet, path+"?"+pair, nil); got.Code >= http.StatusInternalServerError {
				t.Errorf("%s?%s gave %d", path, pair, got.Code)
			}
		}
	}
}

func TestATimelineCutsIdleTimeShort(t *testing.T) {
	at := func(minutes int) time.Time { return time.Date(2026, 11, 30, 0, minutes, 0, 0, time.UTC) }
	scale := newTimeScale([]queries.Span{
		{Started: at(5000), Ended: at(5010)}, {Started: at(0), Ended: at(10)}, {Started: at(2), Ended: at(4)},
	})
	// Twenty minutes of work, and one for the gap.
	for minutes, want := range map[int]float64{0: 0, 10: 10, 5000: 11, 5010: 21} {
		if got, want := percentage(scale.percent(at(minutes))), percentage((100-leastBar)*want/21); got != want {
			t.Errorf("minute %d is at %s, want %s", minutes, got, want)
		}
	}
}
