// Package statemachines runs groups on Step Functions. It compiles a group to the Amazon States Language, publishes
// the machine, starts executions, and answers their task tokens.
package statemachines

import (
	"encoding/json"
	"fmt"

	"github.com/weir-etl/weir/shared/spec"
)

// Functions holds the ARNs of the functions that a machine invokes.
type Functions struct {
	Task  string
	Audit string
}

// The names with which a token is failed.
const (
	errorAgain      = "Weir.AskAgain"
	errorFailed     = "Weir.Failed"
	errorBlocked    = "Weir.Blocked"
	errorSuperseded = "Weir.Superseded"
	errorAny        = "States.ALL"
)

// Every helper state has a space in its name, which no step can have.
const (
	stateEnd        = "End of run"
	stateFailed     = "Run failed"
	stateHandOver   = "Hand over to a new pass"
	stateSuperseded = "Continued in a later pass"
)

const (
	maxDefinitionBytes = 1_000_000
	maxSteps           = 1000

	// An execution dies at 25,000 history events. What is not planned for is left for retries after faults.
	plannedEvents = 22_000
	// A step has six events of its own, and at worst a Parallel state and two branch ends to itself.
	eventsPerStep = 14
	eventsPerWake = 4
	maxWakes      = 99

	faultRetries = 10
	// A token that has waited this long is exchanged for a new one.
	tokenSeconds = 30 * 24 * 60 * 60
)

// Compile returns the definition of a group's machine, or says why the group cannot run on AWS.
func Compile(project *spec.Project, group string, functions Functions) (string, error) {
	steps := project.Groups[group].Steps
	if len(steps) > maxSteps {
		return "", fmt.Errorf(
			"group %s has %d steps, but the history of a Step Functions execution has room for %d: split the group",
			group, len(steps), maxSteps)
	}
	if err := checkReach(project, group); err != nil {
		return "", err
	}
	c := compiler{functions: functions, wakes: wakesPerStep(len(steps))}
	definition, err := json.Marshal(c.root(group, layOut(steps)))
	if err != nil {
		return "", err
	}
	if len(definition) > maxDefinitionBytes {
		return "", fmt.Errorf(
			"group %s compiles to %d bytes, but a Step Functions definition holds %d: split the group",
			group, len(definition), maxDefinitionBytes)
	}
	return string(definition), nil
}

// wakesPerStep shares an execution's history among the steps and the end of the run, and returns how often each can
// be woken within its share.
func wakesPerStep(steps int) int {
	share := plannedEvents / (steps + 1)
	return min(maxWakes, (share-eventsPerStep)/eventsPerWake)
}

// compiler turns the layout of one group into states.
type compiler struct {
	functions Functions
	// wakes is how often a step may be woken. One that needs more hands the run over to a new pass.
	wakes int
	// parallels counts the Parallel states so far, to give each its own name.
	parallels int
}

// root returns the whole machine: the group's stages, and then the states that end the pass or hand it over.
func (c *compiler) root(group string, stages sequence) machine {
	superseded := catcher{ErrorEquals: []string{errorSuperseded}, ResultPath: &discard{}, Next: stateSuperseded}
	exhausted := catcher{ErrorEquals: []string{errorAny}, ResultPath: &discard{}, Next: stateHandOver}
	root := c.sequence(stages, stateEnd, []catcher{catchFailure(stateEnd), superseded, exhausted})
	root.Comment = "Weir group " + group + ". Written by weir apply."

	end := c.task(c.functions.Task, payload{Errand: endPass})
	failed := catcher{ErrorEquals: []string{errorFailed, errorBlocked}, Next: stateFailed}
	end.Catch = []catcher{failed, superseded, exhausted}
	end.End = true
	root.States[stateEnd] = end
	root.States[stateFailed] = state{Type: "Fail", Error: errorFailed, CausePath: "$.Cause"}

	renew := c.task(c.functions.Task, payload{Errand: handOver})
	renew.Next = stateSuperseded
	root.States[stateHandOver] = renew
	root.States[stateSuperseded] = state{Type: "Succeed"}
	return root
}

// catchFailure skips the rest of a sequence, all of which needs the step that failed.
func catchFailure(next string) catcher {
	return catcher{ErrorEquals: []string{errorFailed, errorBlocked}, ResultPath: &discard{}, Next: next}
}

// sequence chains stages. The last leads to next or, without one, ends its branch.
func (c *compiler) sequence(stages sequence, next string, catchers []catcher) machine {
	names := make([]string, len(stages))
	for i, stage := range stages {
		if stage.step != nil {
			names[i] = stateName(stage.step.Name)
		} else {
			c.parallels++
			names[i] = fmt.Sprint("Parallel ", c.parallels)
		}
	}
	names = append(names, next)
	result := machine{StartAt: names[0], States: map[string]state{}}
	for i, stage := range stages {
		var current state
		if stage.step != nil {
			current = c.step(stage.step)
		} else {
			current = c.parallel(names[i], stage.branches)
		}
		current.Catch = catchers
		current.Next = names[i+1]
		current.End = current.Next == ""
		result.States[names[i]] = current
	}
	return result
}

// parallel catches a step's failure inside its branch, as one that escaped would stop the other branches.
func (c *compiler) parallel(name string, branches []sequence) state {
	result := state{Type: "Parallel", ResultPath: &discard{}}
	for i, stages := range branches {
		halt := fmt.Sprintf("%s.%d halted", name, i+1)
		branch := c.sequence(stages, "", []catcher{catchFailure(halt)})
		branch.States[halt] = state{Type: "Succeed"}
		result.Branches = append(result.Branches, branch)
	}
	return result
}

func (c *compiler) step(step *spec.Step) state {
	function := c.functions.Task
	if step.Kind() == spec.KindAudit {
		function = c.functions.Audit
	}
	return c.task(function, payload{Step: step.Name})
}

// task returns a state that invokes a function with a task token, and waits until the token is answered.
func (c *compiler) task(function string, request payload) state {
	request.Pass, request.Token = "$", "$$.Task.Token"
	return state{
		Type:           "Task",
		Resource:       "arn:" + partitionOf(function) + ":states:::lambda:invoke.waitForTaskToken",
		Parameters:     &invocation{FunctionName: function, Payload: request},
		TimeoutSeconds: tokenSeconds,
		ResultPath:     &discard{},
		Retry: []retrier{
			{ErrorEquals: []string{errorAgain, "States.Timeout"}, MaxAttempts: c.wakes, BackoffRate: 1},
			// These answers are final, so they get no attempts, and do not fall through to the retrier below.
			{ErrorEquals: []string{errorFailed, errorBlocked, errorSuperseded}},
			// Whatever else went wrong (a throttle, a crash, the function's time limit), the engine knows what to do.
			{
				ErrorEquals:     []string{errorAny},
				MaxAttempts:     faultRetries,
				IntervalSeconds: 2,
				MaxDelaySeconds: 120,
				JitterStrategy:  "FULL",
			},
		},
	}
}
