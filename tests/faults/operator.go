package faults

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
)

// How an operator gets a run where it should be: by repeating a command that failed, and by nothing else.

// insist repeats a command until it succeeds, and returns its output.
func (t *Trial) insist(args ...string) (output string) {
	t.Helper()
	t.until("weir "+strings.Join(args, " ")+" succeeds", func() (done bool) {
		var code int
		code, output = t.weir(args...)
		return code == 0
	})
	return output
}

func (t *Trial) api() *client.Client {
	return client.Remote(t.server.URL, func(context.Context) (string, error) { return t.server.Operator, nil })
}

// drive runs a command that does the work itself.
func (t *Trial) drive(args ...string) int {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	code := t.runner.run(ctx, nil, args...)
	if ctx.Err() != nil {
		t.Fatalf("stuck: weir %s did not end", strings.Join(args, " "))
	}
	return code
}

// start creates the run, or has its failed steps tried again.
func (c *cycle) start() {
	if c.server == nil {
		c.drive("run", c.id.String())
		return
	}
	c.until(c.id.String()+" starts", func() bool {
		_, err := api.StartRun.Call(c.Context(), c.api(), api.With(starts.StartRequest{Group: c.id.Group, Cycle: c.id.Cycle}))
		c.Journal.remark("start %s: %v", c.id, err)
		return err == nil
	})
}

func (c *cycle) rerun() {
	c.insist("rerun", c.id.String(), "--yes")
	c.note("(reruns)", 1)
}

// rest waits, without helping, until the run can go no further by itself.
func (c *cycle) rest() (status queries.RunStatus) {
	if c.server == nil {
		c.until(c.id.String()+" has a status", func() bool {
			code, output := c.weir("status", c.id.String(), "--json")
			return json.Unmarshal([]byte(output), &status) == nil || code != 0 && strings.Contains(output, noRun)
		})
		return status
	}
	defer func() {
		if c.Failed() {
			c.Logf("the last status: %+v", status)
		}
	}()
	c.until(c.id.String()+" rests", func() bool {
		seen, err := api.GetRun.Call(c.Context(), c.api(), api.Run(c.id))
		if err == nil {
			status = seen
		}
		return err == nil && !status.Active
	})
	return status
}

const noRun = "there is no run"

func (c *cycle) reach(want state.Status) {
	c.until(c.id.String()+" is "+string(want), func() bool {
		status := c.rest()
		if status.Status == state.Succeeded && want == state.Waiting {
			c.Fatalf("%s passed its gate with no decision", c.id)
		}
		for _, step := range status.Steps {
			if step.Status == state.Failed {
				c.checkCause(status.Run, step.Name, step.Reason)
			}
			if step.Status == state.Waiting && step.Name != "gate" {
				c.Fatalf("%s/%s waits for a decision: %s", c.id, step.Name, step.Reason)
			}
		}
		if status.WaitsFor != "" && status.Status == state.Pending && c.id.Group == "daily" {
			c.Fatalf("stuck: %s %s", c.id, status.Reason)
		}
		c.Journal.remark("%s is %s: %s", c.id, status.Status, status.Reason)
		switch status.Status {
		case want:
		case state.Waiting:
			// An approval lapses if its rows cannot be read again.
			c.approve()
		default:
			c.start()
		}
		return status.Status == want
	})
}

func (c *cycle) stop() {
	c.until(c.id.String()+" is stopped", func() bool {
		code, _ := c.weir("stop", c.id.String(), "--yes")
		return code == 0 || c.rest().Status == state.Stopped
	})
	c.outcomes[c.id.String()] = stopped
	c.note("(rejected runs stopped)", 1)
}

func (c *cycle) delete() {
	c.until(c.id.String()+" is deleted", func() bool {
		code, output := c.weir("delete", c.id.String(), "--yes")
		return code == 0 || strings.Contains(output, "was deleted")
	})
	c.outcomes[c.id.String()] = deleted
	c.note("(rejected runs deleted)", 1)
}

func (c *cycle) undo() {
	args := []string{"rollback", c.id.String(), "--yes"}
	c.until(c.id.String()+" is rolled back", func() bool {
		if c.server != nil {
			c.rest()
			code, output := c.weir(args...)
			return code == 0 || c.stopIfUnbegun(output)
		}
		before := len(c.Journal.since(0))
		return c.drive(args...) == 0 || c.stopIfUnbegun(string(c.Journal.since(before)))
	})
}

// stopIfUnbegun reads why a rollback was refused. A run that did no work is stopped instead, or the next would wait for
// it.
func (c *cycle) stopIfUnbegun(refusal string) bool {
	if !strings.Contains(refusal, "no finished work") {
		return strings.Contains(refusal, noRun)
	}
	code, _ := c.weir("stop", c.id.String(), "--yes")
	return code == 0 || c.rest().Status == state.Stopped
}
