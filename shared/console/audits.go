package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

// treeCycles is how many cycles of history each node shows.
const treeCycles = 7

// treeLevels are the ways in which the tree divides audits, and filters them. An audit skips those that it lacks.
var treeLevels = []string{"frequency", "region", "business", "layer"}

// byUrgency orders statuses. A branch has the first that any of its audits has.
var byUrgency = []state.Status{
	state.Failed, state.Waiting, state.Running, state.Stopped, state.Pending, state.Succeeded, state.Skipped,
	state.Deleted, "",
}

var frequencies = []string{"minute", "hour", "day", "week", "month", "year"}

var frequencyNames = map[string]string{
	"minute": "Every minute", "hour": "Hourly", "day": "Daily", "week": "Weekly", "month": "Monthly", "year": "Yearly",
}

type auditsView struct {
	Root     *branch
	Filters  []treeFilter
	Cycle    string
	Filtered bool
}

type treeFilter struct {
	Name, Picked string
	Options      []string
}

// branch is a node of the audit tree. One with no children is an audit.
type branch struct {
	Level, Name string
	Children    []*branch
	// Now is the most urgent of the audits under it, in the latest runs and the unfinished ones.
	Now     auditInRun
	History []auditInRun
	// Earlier, on a frequency, leads to the cycles before those shown.
	Earlier string

	byCycle map[string]auditInRun
}

type auditInRun struct {
	Run, Cycle string
	queries.StepStatus
}

func (a auditInRun) Link() string { return gatePath(a.Run, a.Name) }

// Detail says in a line how the audit stands.
func (a auditInRun) Detail() string {
	if a.Status == state.Succeeded && a.Decision == nil {
		return a.Summary
	}
	return plainReason(cmp.Or(a.Reason, a.Summary))
}

func moreUrgent(a, b auditInRun) auditInRun {
	if slices.Index(byUrgency, b.Status) < slices.Index(byUrgency, a.Status) {
		return b
	}
	return a
}

func auditsPage(v *visit) error {
	page := auditsView{Root: &branch{}, Cycle: strings.TrimSpace(v.query("cycle"))}
	current, err := api.ListAudits.Call(v.ctx, v.api, api.CycleQuery{Cycle: page.Cycle})
	if err != nil {
		return err
	}
	history, err := api.ListAuditHistory.Call(v.ctx, v.api, api.AuditHistoryQuery{
		Cycle: page.Cycle, Limit: treeCycles + 1,
	})
	if err != nil {
		return err
	}
	options := map[string]map[string]bool{}
	for i, run := range slices.Concat(current, history) {
		group, cycle, _ := strings.Cut(run.Run, "/")
		for _, step := range run.Steps {
			place := map[string]string{
				"frequency": run.Frequency, "region": string(step.Tags["region"]),
				"business": string(step.Tags["business"]), "layer": step.Layer,
			}
			for level, name := range place {
				if options[level] == nil {
					options[level] = map[string]bool{}
				}
				options[level][name] = true
			}
			if !slices.ContainsFunc(treeLevels, func(level string) bool {
				return v.query(level) != "" && v.query(level) != place[level]
			}) {
				page.Root.add(place, group, auditInRun{run.Run, cycle, step}, i < len(current))
			}
		}
	}
	for _, level := range treeLevels {
		delete(options[level], "")
		if len(options[level]) > 0 || v.query(level) != "" {
			page.Filters = append(page.Filters, treeFilter{
				level, v.query(level), slices.Sorted(maps.Keys(options[level])),
			})
		}
	}
	page.Filters = append(page.Filters, treeFilter{
		"status", v.query("status"), []string{
			"failed", "waiting", "running", "pending", "succeeded", "stopped", "skipped",
		},
	})
	page.Filtered = page.Cycle != "" || slices.ContainsFunc(page.Filters, func(filter treeFilter) bool {
		return filter.Picked != ""
	})
	page.Root.filter(state.Status(v.query("status")))
	page.Root.arrange(v.r.URL.Query())
	return v.show("audits", "Audits", page)
}

// add finds or makes an audit's leaf. Only a current run makes one.
func (b *branch) add(place map[string]string, group string, audit auditInRun, current bool) {
	var path [][2]string
	for _, level := range treeLevels {
		if place[level] != "" {
			path = append(path, [2]string{level, place[level]})
		}
	}
	for _, turn := range append(path, [2]string{"group " + group, audit.Name}) {
		i := slices.IndexFunc(b.Children, func(child *branch) bool {
			return child.Level == turn[0] && child.Name == turn[1]
		})
		if i < 0 && !current {
			return
		} else if i < 0 {
			i = len(b.Children)
			b.Children = append(b.Children, &branch{Level: turn[0], Name: turn[1], byCycle: map[string]auditInRun{}})
		}
		b = b.Children[i]
	}
	if current {
		b.Now = moreUrgent(b.Now, audit)
	} else {
		b.byCycle[audit.Cycle] = audit
	}
}

// filter drops the audits that lack a wanted status, and gives each branch the worst of those that are left.
func (b *branch) filter(wanted state.Status) (kept bool) {
	if len(b.Children) == 0 {
		return wanted == "" || b.Now.Status == wanted
	}
	b.Children = slices.DeleteFunc(b.Children, func(child *branch) bool { return !child.filter(wanted) })
	b.byCycle = map[string]auditInRun{}
	for _, child := range b.Children {
		b.Now = moreUrgent(b.Now, child.Now)
		for cycle, audit := range child.byCycle {
			b.byCycle[cycle] = moreUrgent(b.byCycle[cycle], audit)
		}
	}
	return len(b.Children) > 0
}

// arrange orders the frequencies, and lines up the history of each one's nodes by cycle.
func (b *branch) arrange(query url.Values) {
	slices.SortStableFunc(b.Children, func(x, y *branch) int {
		return slices.Index(frequencies, x.Name) - slices.Index(frequencies, y.Name)
	})
	for _, frequency := range b.Children {
		cycles := slices.Sorted(maps.Keys(frequency.byCycle))
		if older := len(cycles) - treeCycles; older > 0 {
			query.Set("cycle", cycles[older-1])
			frequency.Earlier = "/audits?" + query.Encode()
			cycles = cycles[older:]
		}
		frequency.Name = cmp.Or(frequencyNames[frequency.Name], "Every "+frequency.Name)
		frequency.lineUp(cycles)
	}
}

func (b *branch) lineUp(cycles []string) {
	for _, cycle := range cycles {
		audit := b.byCycle[cycle]
		audit.Cycle = cycle
		b.History = append(b.History, audit)
	}
	for _, child := range b.Children {
		child.lineUp(cycles)
	}
}

// Span names the cycles of the history.
func (b *branch) Span() string {
	if len(b.History) == 0 {
		return ""
	}
	return strings.Join(slices.Compact([]string{b.History[0].Cycle, b.History[len(b.History)-1].Cycle}), " to ")
}
