// Package spec turns a project's YAML into checked, typed definitions.
//
// The same types describe what users write and what the engine stores. Loading resolves them: the environment is
// applied, tasks are copied into the steps that use them, files are read in, and every step lists its needs.
// The JSON form of a resolved Project is a stored format.
//
// Of the kinds of step, this package knows only audit. The others tell it what it needs through Definition, in kind.go.
package spec

import (
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Project is weir.yaml with everything that it includes.
type Project struct {
	// Name identifies the project in receipts.
	Name string `json:"name"`
	// Timezone is the IANA zone of cycles and schedules. Default: UTC.
	Timezone string `json:"timezone,omitempty" form:"common"`
	// FourEyes stops whoever started or reran a run from approving it. Default: true. Never nil once resolved.
	FourEyes *bool `json:"four_eyes,omitempty" form:"common"`
	// Include lists more files, or globs, that hold checks, tasks and groups.
	Include []string `json:"include,omitempty"`
	// Connections maps names to URLs, which may hold ${env:NAME} and ${secret:NAME}.
	Connections map[string]string `json:"connections,omitempty" form:"page"`
	// Concurrency caps the steps that use a connection at once, by the connection's name.
	Concurrency map[string]int `json:"concurrency,omitempty" form:"page"`
	// Alerts are the places that are told when something needs a person.
	Alerts []Channel `json:"alerts,omitempty" yaml:"single" entry:"a channel" form:"common,noun=channel"`
	// Retention is how long logs, rejected rows and rollback copies are kept. Default: logs and rejected rows for
	// ever, and rollback copies for 7 days.
	Retention Duration `json:"retention,omitempty" form:"common"`
	// Environments holds overrides, chosen by --env. Each has its own state.
	Environments map[string]Environment `json:"environments,omitempty"`
	// Conventions are rules for names, owners and descriptions.
	Conventions *Conventions `json:"conventions,omitempty"`
	// Checks are reusable checks with typed parameters.
	Checks map[string]SharedCheck `json:"checks,omitempty" form:"page"`
	// Tasks are reusable actions with typed parameters.
	Tasks map[string]Task `json:"tasks,omitempty" form:"page"`
	// Groups are the pipelines.
	Groups map[string]*Group `json:"groups,omitempty" form:"page"`
}

// Environment overrides parts of a project.
type Environment struct {
	// Connections replace the project's connections of the same names.
	Connections map[string]string `json:"connections,omitempty"`
	// Alerts replace all of the project's. An empty list sends none.
	Alerts []Channel `json:"alerts,omitempty" yaml:"single" entry:"a channel" form:"noun=channel"`
	// URL is the deployed stack or weir serve that commands in this environment talk to.
	URL string `json:"url,omitempty" form:"code"`
}

// Task is an action that several steps can use.
type Task struct {
	About
	// Params are the values that a step gives with "with".
	Params map[string]Param `json:"params,omitempty" form:"common,noun=parameter"`
	// Exclusive extends overlap: wait to every group that uses the task.
	Exclusive bool `json:"exclusive,omitempty"`
	Action
}

// Param declares a parameter. In YAML it may be just the type.
type Param struct {
	// Type is text, int, decimal, float, bool, date or timestamp.
	Type string `json:"type" yaml:"short"`
	// Default is used when no value is given. Without one, a value is required.
	Default *Scalar `json:"default,omitempty" form:"common"`
}

// Group is a graph of steps that runs once for each cycle.
type Group struct {
	About
	// Cycle is minute, hour, day, week, month, year, or a multiple such as "3 days". Default: day.
	// On a form: The period that one run is for, such as day, month or "3 days".
	Cycle string `json:"cycle,omitempty" suggest:"minute|hour|day|week|month|year" form:"common"`
	// Schedule starts runs by the clock.
	Schedule *Schedule `json:"schedule,omitempty" form:"common"`
	// Needs names the groups whose runs must cover this one's cycle before it starts.
	Needs []string `json:"needs,omitempty" form:"common"`
	// Overlap says what a run does while another cycle's is unfinished: wait, skip or allow. Default: wait.
	Overlap Overlap `json:"overlap,omitempty" choices:"wait|skip|allow"`
	// Concurrency caps the group's steps that run at once, over all its runs. Default: no cap.
	Concurrency int `json:"concurrency,omitempty"`
	// Deadline raises an alert if a run has not ended this long after it was due.
	Deadline Duration `json:"deadline,omitempty"`
	// Params are the values that a run takes from --param.
	Params map[string]Param `json:"params,omitempty" form:"common,noun=parameter"`
	// Tags label every step of the group.
	Tags map[string]Scalar `json:"tags,omitempty"`
	// Steps keep the order in which they were written.
	// On a form: Each follows the one above, unless it names what it needs.
	Steps []*Step `json:"steps" entry:"a step"`
}

// Schedule says when a group's runs start.
type Schedule struct {
	// Cron has five fields, read in the project's time zone.
	// On a form: Minute, hour, day, month and weekday: 30 2 * * * is 02:30 each day.
	Cron string `json:"cron,omitempty" yaml:"oneof,short" suggest:"30 2 * * *|0 * * * *|*/5 * * * *|0 6 * * mon|0 6 1 * *"`
	// Every is an interval such as "3 days", counted from the time in "from".
	Every string `json:"every,omitempty" yaml:"oneof"`
	// At is the one time to fire, such as 2027-01-01 02:30.
	At string `json:"at,omitempty" yaml:"oneof"`
	// Watch starts a run in each minute in which new files have arrived.
	Watch *Watch `json:"watch,omitempty" yaml:"oneof"`
	// Catchup is how far back the times that an outage missed are still run. Default: 7 days. Never nil once resolved.
	Catchup *Duration `json:"catchup,omitempty" yaml:"zero"`
	// From is the first day, or minute, on which the schedule fires.
	From string `json:"from,omitempty"`
	// Until is the last day, or minute, on which the schedule fires.
	Until string `json:"until,omitempty"`
}

// Step is one node of a group.
type Step struct {
	// Name holds only letters, digits, "_", "-" and ".".
	// On a form: Letters, digits, dashes, dots and underscores.
	Name string `json:"name"`
	// Needs names the steps to wait for. Default: the step above. Once resolved, empty means none.
	// On a form: The steps to wait for. With none ticked, it follows the step above.
	Needs []string `json:"needs,omitempty" form:"common"`
	// Layer labels the step: interface, model, fact, mart, cube, or your own.
	Layer string `json:"layer,omitempty" suggest:"interface|model|fact|mart|cube" form:"common"`
	// Tags label the step. Once resolved, they include the group's.
	Tags map[string]Scalar `json:"tags,omitempty"`
	// Timeout limits each attempt. Default: none.
	Timeout Duration `json:"timeout,omitempty"`
	// Retries is how many more attempts follow a failure. Default: 0.
	Retries int `json:"retries,omitempty"`
	// RetryDelay is the wait before the first retry. It doubles with each one. Default: 1s.
	RetryDelay Duration `json:"retry_delay,omitempty"`
	// Enabled, when false, skips the step and lets its followers go on. Never nil once resolved.
	Enabled *bool `json:"enabled,omitempty"`
	// Optional lets the run go on when this step fails.
	Optional bool `json:"optional,omitempty"`
	// Host names the workers that run the step. Default: the runtime itself.
	Host string `json:"host,omitempty"`
	// StallAfter raises an alert if the step shows no output or progress for this long.
	StallAfter Duration `json:"stall_after,omitempty"`
	// Monitor raises an alert on an attempt's duration, row counts or log.
	Monitor *Monitor `json:"monitor,omitempty"`
	// Task names the task that supplies the action.
	Task string `json:"task,omitempty" yaml:"oneof" form:"names=tasks"`
	// Group names another group, whose steps take this one's place. Once resolved, it is empty.
	Group string `json:"group,omitempty" yaml:"oneof" form:"names=groups"`
	// With gives the parameters of the task or group.
	With map[string]Scalar `json:"with,omitempty"`
	// ForEach copies the step for each value of a parameter, as in {region: [551, 552]}, or for each row of
	// {connection: NAME, query: SQL}. Once resolved, it is empty.
	// On a form: Copies the step for each value of a parameter. Add the parameter, and then its values.
	ForEach map[string][]Scalar `json:"for_each,omitempty" form:"noun=parameter"`
	// Checks audit the rows that the step's load or match wrote, in a step NAME.checks. Once resolved, it is empty.
	// On a form: They audit the rows that this step writes, which are held until they pass or are approved.
	Checks []Check `json:"checks,omitempty" entry:"a check"`
	// HeldBy names the audits that the step's rows wait for. The last of them publishes the rows.
	HeldBy []string `json:"held_by,omitempty" yaml:"-"`
	// Scopes hold the parameters that for_each and nested groups gave the step, outermost first.
	Scopes []Scope `json:"scopes,omitempty" yaml:"-"`
	Action
}

// Scope adds parameters to those around it, or hides them.
type Scope map[string]Argument

// Argument is what a parameter is given.
type Argument struct {
	Type string `json:"type"`
	// Value may hold macros, among them the parameters of the scopes further out.
	Value Scalar `json:"value"`
}

// Scalar is a YAML scalar kept as it was written, so that 0551 and 1.10 lose nothing.
type Scalar string

// Duration is written like 90s, 1h30m or 7 days.
type Duration time.Duration

// Length implements decode.Length.
func (d Duration) Length() time.Duration { return time.Duration(d) }

// Choices implements decode.Chooser.
func (Param) Choices() map[string][]string { return map[string][]string{"type": calendar.ValueTypes} }

// Advise implements decode.Adviser.
func (*Step) Advise(key string, value *decode.Node) { refuseNullNeeds(key, value) }

// Advise implements decode.Adviser.
func (*Group) Advise(key string, value *decode.Node) { refuseNullNeeds(key, value) }

// refuseNullNeeds is there because no value could mean either no needs or the default.
func refuseNullNeeds(key string, value *decode.Node) {
	if key == "needs" && value.IsNull() {
		value.Refuse("needs has no value; write needs: [] for a step that starts at once")
	}
}
