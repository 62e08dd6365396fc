package spec

import (
	"errors"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

const defaultCatchup = Duration(7 * 24 * time.Hour)

func (s *Schedule) rule() calendar.Rule {
	return calendar.Rule{Cron: s.Cron, Every: s.Every, At: s.At, From: s.From, Until: s.Until}
}

func resolveSchedule(c Checker, group *decode.Node, g *Group) {
	n, s := group.Get("schedule"), g.Schedule
	setDefault(&s.Catchup, defaultCatchup)
	if s.Watch != nil {
		resolveWatch(c, n, s)
	}
	// Each half is tried alone, so that a fault in one does not hide a fault in the other.
	rules := []calendar.Rule{{Cron: "@daily", From: s.From, Until: s.Until}}
	if !n.IsMapping() || n.Has("cron") || n.Has("every") && n.Filled("every", s.Every) || n.Has("at") && n.Filled("at", s.At) {
		rules = append(rules, calendar.Rule{Cron: s.Cron, Every: s.Every, At: s.At})
	}
	for _, rule := range rules {
		_, err := calendar.NewSchedule(rule, c.project.Timezone)
		if fault, ok := errors.AsType[calendar.RuleError](err); ok {
			n.Get(fault.Key).Fault("%v", err)
		}
	}
	for _, key := range []string{"from", "until"} {
		if n.Has("at") && n.Has(key) {
			n.Key(key).Fault("at fires once, so it takes no %s", key)
		}
	}
	for name, param := range g.Params {
		if param.Default == nil {
			group.Get("params", name).Fault("the parameter %s needs a default, "+
				"because scheduled runs are given no value for it", name)
		}
	}
}
