// Package spec turns a project's YAML into checked, typed definitions.
//
// The same types describe what users write and what the engine stores. Loading resolves them: the environment is
// applied, tasks are copied into the steps that use them, files are read in, and every step lists its needs.
// The JSON form of a resolved Project is a stored format.
package spec

import "time"

// Project is weir.yaml with everything that it includes.
type Project struct {
	// Name identifies the project in receipts.
	Name string `json:"name"`
	// Timezone is the IANA zone of cycles and schedules. Default: UTC.
	Timezone string `json:"timezone,omitempty"`
	// FourEyes stops whoever started or reran a run from approving it. Default: true. Never nil once resolved.
	FourEyes *bool `json:"four_eyes,omitempty"`
	// Include lists more files, or globs, that hold checks, tasks and groups.
	Include []string `json:"include,omitempty"`
	// Connections maps names to URLs, which may hold ${env:NAME} and ${secret:NAME}.
	Connections map[string]string `json:"connections,omitempty"`
	// Concurrency caps the steps that use a connection at once, by the connection's name.
	Concurrency map[string]int `json:"concurrency,omitempty"`
	// Alerts are the places that are told when something needs a person.
	Alerts []Channel `json:"alerts,omitempty"`
	// Retention is how long logs, rejected rows and rollback copies are kept. Default: logs and rejected rows for
	// ever, and rollback copies for 7 days.
	Retention Duration `json:"retention,omitempty"`
	// Environments holds overrides, chosen by --env. Each has its own state.
	Environments map[string]Environment `json:"environments,omitempty"`
	// Conventions are rules for names, owners and descriptions.
	Conventions *Conventions `json:"conventions,omitempty"`
	// Checks are reusable checks with typed parameters.
	Checks map[string]SharedCheck `json:"checks,omitempty"`
	// Tasks are reusable actions with typed parameters.
	Tasks map[string]Task `json:"tasks,omitempty"`
	// Groups are the pipelines.
	Groups map[string]*Group `json:"groups,omitempty"`
}

// Environment overrides parts of a project.
type Environment struct {
	// Connections replace the project's connections of the same names.
	Connections map[string]string `json:"connections,omitempty"`
	// Alerts replace all of the project's. An empty list sends none.
	Alerts []Channel `json:"alerts,omitempty"`
	// URL is the deployed stack or weir serve that commands in this environment talk to.
	URL string `json:"url,omitempty"`
}

// Task is an action that several steps can use.
type Task struct {
	About
	// Params are the values that a step gives with "with".
	Params map[string]Param `json:"params,omitempty"`
	// Exclusive extends overlap: wait to every group that uses the task.
	Exclusive bool `json:"exclusive,omitempty"`
	Action
}

// Param declares a parameter. In YAML it may be just the type.
type Param struct {
	// Type is text, int, decimal, float, bool, date or timestamp.
	Type string `json:"type"`
	// Default is used when no value is given. Without one, a value is required.
	Default *Scalar `json:"default,omitempty"`
}

// Group is a graph of steps that runs once for each cycle.
type Group struct {
	About
	// Cycle is minute, hour, day, week, month, year, or a multiple such as "3 days". Default: day.
	Cycle string `json:"cycle,omitempty"`
	// Schedule starts runs by the clock.
	Schedule *Schedule `json:"schedule,omitempty"`
	// Needs names the groups whose runs must cover this one's cycle before it starts.
	Needs []string `json:"needs,omitempty"`
	// Overlap says what a run does while another cycle's is unfinished: wait, skip or allow. Default: wait.
	Overlap Overlap `json:"overlap,omitempty"`
	// Concurrency caps the group's steps that run at once, over all its runs. Default: no cap.
	Concurrency int `json:"concurrency,omitempty"`
	// Deadline raises an alert if a run has not ended this long after it was due.
	Deadline Duration `json:"deadline,omitempty"`
	// Params are the values that a run takes from --param.
	Params map[string]Param `json:"params,omitempty"`
	// Tags label every step of the group.
	Tags map[string]Scalar `json:"tags,omitempty"`
	// Steps keep the order in which they were written.
	Steps []*Step `json:"steps"`
}

// Schedule says when a group's runs start.
type Schedule struct {
	// Cron has five fields, read in the project's time zone.
	Cron string `json:"cron,omitempty"`
	// Every is an interval such as "3 days", counted from the time in "from".
	Every string `json:"every,omitempty"`
	// At is the one time to fire, such as 2027-01-01 02:30.
	At string `json:"at,omitempty"`
	// Watch starts a run in each minute in which new files have arrived.
	Watch *Watch `json:"watch,omitempty"`
	// Catchup is how far back the times that an outage missed are still run. Default: 7 days. Never nil once resolved.
	Catchup *Duration `json:"catchup,omitempty"`
	// From is the first day, or minute, on which the schedule fires.
	From string `json:"from,omitempty"`
	// Until is the last day, or minute, on which the schedule fires.
	Until string `json:"until,omitempty"`
}

// Step is one node of a group.
type Step struct {
	// Name holds only letters, digits, "_", "-" and ".".
	Name string `json:"name"`
	// Needs names the steps to wait for. Default: the step above. Once resolved, empty means none.
	Needs []string `json:"needs,omitempty"`
	// Layer labels the step: interface, model, fact, mart, cube, or your own.
	Layer string `json:"layer,omitempty"`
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
	Task string `json:"task,omitempty"`
	// Group names another group, whose steps take this one's place. Once resolved, it is empty.
	Group string `json:"group,omitempty"`
	// With gives the parameters of the task or group.
	With map[string]Scalar `json:"with,omitempty"`
	// ForEach copies the step for each value of a parameter, as in {region: [551, 552]}, or for each row of
	// {connection: NAME, query: SQL}. Once resolved, it is empty.
	ForEach map[string][]Scalar `json:"for_each,omitempty"`
	// Checks audit the rows that the step's load or match wrote, in a step NAME.checks. Once resolved, it is empty.
	Checks []Check `json:"checks,omitempty"`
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
