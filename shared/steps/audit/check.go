package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// check is one check as it runs.
type check struct {
	spec.Check
	reading
	test    rowTest
	queries []query
	// replied is the digest of what a program returned, once it has run.
	replied []byte
	// err says why the check cannot start, and erred is set if it could not finish.
	err   error
	erred bool
}

// reading is what a check or a report needs to read its rows.
type reading struct {
	audit  *audit
	macros calendar.Macros
	// subject is nil for a check that brings its own query, and names no table or where.
	subject *subject
	hide    []string
}

// outcome is what a check that could run found.
type outcome struct {
	value   string
	failed  bool
	message string
	// caveats follow the message, even one that the user has written.
	caveats []string
	sample
	// sampledFrom is how many rows the sample would have without its caps.
	sampledFrom int64
	indicators  []jobs.Indicator
	codes       *jobs.CodeUsage
	uncompared  string
}

// counted is the outcome of a check whose value is a number of bad rows.
func counted(bad int64) outcome {
	return outcome{value: strconv.FormatInt(bad, 10), failed: bad > 0, sampledFrom: bad}
}

func (a *audit) planCheck(ctx context.Context, definition spec.Check) *check {
	c := &check{Check: definition}
	c.audit = a
	c.hide = slices.Concat(a.job.Step.Audit.Hide, c.Hide)
	if c.macros, c.err = a.job.Project.CheckMacros(definition, a.job.Macros); c.err != nil || !*c.Enabled {
		return c
	}
	if c.ReadsTable() || c.Table != "" || c.Where != "" {
		c.subject = a.subject(ctx, c.macros, c.Table, c.Where)
		c.subject.readers++
		c.subject.vital = c.subject.vital || c.Severity != spec.SeverityWarn
		if c.err = c.subject.err; c.err != nil {
			return c
		}
	}
	switch test := c.Definition.(type) {
	case rowCondition:
		if c.test, c.err = test.condition(c); c.err == nil {
			c.subject.tests = append(c.subject.tests, &c.test)
		}
	case querier:
		c.queries, c.err = test.queries(c)
	}
	return c
}

func (c *check) result(ctx context.Context) jobs.CheckResult {
	result := jobs.CheckResult{
		Name: c.Name, Kind: c.Kind(), Severity: c.Severity, Category: c.Category, Rows: []map[string]*string{},
	}
	if !*c.Enabled {
		result.Status, result.Message = jobs.CheckDisabled, "the check is disabled"
		return result
	}
	if c.subject != nil {
		result.Table, result.Where = c.subject.Table, c.subject.Where
	}
	result.Manifest = c.audit.dbtRuns[c.Name].Manifest
	found, err := c.run(ctx)
	c.erred = err != nil
	if c.erred {
		result.Status = jobs.CheckErred
		result.Message = shorten(c.redact(err).Error())
		return result
	}
	result.Status = jobs.CheckPassed
	result.Value = found.value
	result.Message = strings.Join(append([]string{shorten(found.message)}, found.caveats...), "; ")
	if found.failed {
		result.Status = jobs.CheckFailed
	}
	result.Columns = found.columns
	result.Rows = append(result.Rows, found.rows...)
	result.Hidden = found.hidden
	result.SampledFrom = found.sampledFrom
	result.Indicators = found.indicators
	result.Codes = found.codes
	if c.metric() != nil {
		result.Measure = c.metric().Value.String()
		result.By = c.metric().By
		result.Formulas = c.formulas()
		result.Uncompared = found.uncompared
	}
	return result
}

func (c *check) run(ctx context.Context) (found outcome, err error) {
	switch {
	case c.err != nil:
		return found, c.err
	case c.subject != nil && c.subject.err != nil:
		return found, c.subject.err
	}
	switch test := c.Definition.(type) {
	case rowCondition:
		found, err = c.judgeRows(ctx, c.test)
	case runner:
		found, err = test.run(ctx, c)
	default:
		err = errors.New("this release of Weir does not know the kind of this check")
	}
	if c.replied == nil && err == nil && c.coveredByReply() {
		// A test that reads a source of its own, and has said no more of it, is fingerprinted by what it found.
		digest := sha256.Sum256(fmt.Appendf(nil, "%q %t", found.value, found.failed))
		c.replied = digest[:]
	}
	own := c.PassMessage
	if found.failed {
		own = c.Message
	}
	if own != "" && err == nil {
		found.message, err = c.macros.Text(own)
	}
	return found, err
}
