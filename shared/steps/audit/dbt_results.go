package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/audit/dbt"
)

// run judges the invocation as a whole, which runDbt has made by now. Its value is the number of tests that failed.
func (*Dbt) run(_ context.Context, c *check) (outcome, error) {
	ran := c.audit.dbtRuns[c.Name]
	failed, warned := namesWith(ran.Tests, dbt.Fail), namesWith(ran.Tests, dbt.Warn)
	unbuilt, untested := namesWith(ran.Others, dbt.Skipped), namesWith(ran.Tests, dbt.Skipped)
	if err := c.dbtFault(ran, len(failed) > 0); err != nil {
		return outcome{}, err
	}
	tested := len(ran.Tests) - len(untested)
	found := outcome{value: strconv.Itoa(len(failed))}
	found.message = fmt.Sprintf("dbt %s ran %s: %d failed and %d warned", ran.Version,
		steps.Count(int64(tested), "test"), len(failed), len(warned))
	if len(ran.Tests) == 0 && !c.audit.job.Step.Audit.AllowEmpty {
		found.caveats = append(found.caveats, "the command selected no test (allow_empty: true would let that pass)")
	}
	if len(untested) > 0 {
		found.caveats = append(found.caveats, "dbt skipped "+steps.Count(int64(len(untested)), "test"))
	}
	if len(unbuilt) > 0 {
		found.caveats = append(found.caveats,
			"dbt did not build "+lists.Few(unbuilt)+", and an approval will not either")
	}
	if eased := c.easedTests(ran.Tests); len(eased) > 0 {
		found.caveats = append(found.caveats,
			"since they failed in this run, these tests were changed or removed: "+lists.Few(eased))
	}
	found.failed = len(failed) > 0 || len(found.caveats) > 0
	return found, nil
}

func namesWith(nodes []dbt.Node, status dbt.Status) (names []string) {
	for _, node := range nodes {
		if node.Status == status {
			names = append(names, node.Name)
		}
	}
	return names
}

// dbtFault says why the invocation vouches for nothing. A status that Weir does not know counts as an error.
func (c *check) dbtFault(ran dbtRun, testFailed bool) error {
	if ran.err != nil {
		return ran.err
	}
	if len(namesWith(ran.Tests, dbt.Success)) > 0 {
		return errors.New("dbt compiled its tests and did not run them; end the command with dbt build or dbt test")
	}
	sound := []dbt.Status{dbt.Pass, dbt.Fail, dbt.Warn, dbt.Skipped, dbt.Success, dbt.NoOp}
	var broken []string
	var cause string
	for _, node := range slices.Concat(ran.Others, ran.Tests) {
		if !slices.Contains(sound, node.Status) {
			broken, cause = append(broken, node.Name), cmp.Or(cause, c.dbtError(node))
		}
	}
	switch {
	case len(broken) > 0:
		return fmt.Errorf("dbt had an error in %s: %s", lists.Few(broken), cause)
	case ran.code > 1 || ran.code == 1 && !testFailed:
		return fmt.Errorf("the command returned %d, which dbt's results do not explain; its output is in the step's log",
			ran.code)
	}
	return nil
}

// dbtError gives dbt's message on one line, unless it may quote a hidden value.
func (c *check) dbtError(node dbt.Node) string {
	if len(c.hide)+len(c.audit.job.Hidden) > 0 {
		return "dbt's message is left out, since it may quote a hidden column"
	}
	// Its last line names a file in the target path, which is gone.
	message, _, _ := strings.Cut(node.Message, "\n  compiled code at ")
	return cmp.Or(strings.Join(strings.Fields(message), " "), "its status is "+string(node.Status))
}

// easedTests names the tests that have held this run, and that dbt no longer runs as they were. The dbt project is no
// part of a version, so the engine's guards cannot see such a change.
func (c *check) easedTests(tests []dbt.Node) (names []string) {
	kept, skipped := map[string]bool{}, map[string]bool{}
	for _, test := range tests {
		kept[test.Definition], skipped[test.Name] = true, test.Status == dbt.Skipped
	}
	for definition, fullName := range c.audit.job.FailedBefore {
		if name, own := strings.CutPrefix(fullName, c.Name+"."); own && !kept[definition] && !skipped[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// dbtTests makes a result of each test that the check's command took up. Any other kind of check has none.
func (c *check) dbtTests() (results []jobs.CheckResult) {
	for _, test := range c.audit.dbtRuns[c.Name].Tests {
		result := jobs.CheckResult{
			Name: c.Name + "." + test.Name, Kind: c.Kind(), Severity: c.Severity, Category: c.Category,
			Message: test.Message, SQL: test.SQL, Rows: []map[string]*string{},
		}
		if test.Failures != nil {
			result.Value = strconv.FormatInt(*test.Failures, 10)
		}
		switch test.Status {
		case dbt.Pass:
			result.Status, result.Message = jobs.CheckPassed, "dbt passed it"
			if test.OnlyWarns {
				result.Severity = spec.SeverityWarn
			}
		case dbt.Warn:
			result.Status, result.Severity = jobs.CheckFailed, spec.SeverityWarn
		case dbt.Fail:
			result.Status, result.Definition = jobs.CheckFailed, test.Definition
		case dbt.Skipped, dbt.Success:
			result.Status, result.Message = jobs.CheckSkipped, "dbt did not run it"
		default:
			result.Status, result.Message = jobs.CheckErred, c.dbtError(test)
		}
		result.Message = shorten(cmp.Or(result.Message, "dbt failed it"))
		results = append(results, result)
	}
	return results
}
