package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/steps"
)

// maxScanTests keeps a scan's counts below the number of columns that a query may have.
const maxScanTests = 500

// rowTest judges each row by itself.
type rowTest struct {
	// bad is the condition that a bad row meets, and fault completes "rows with ...".
	bad, fault string
	about      []column
	// misfit, if set, is met by rows that cannot be judged, and refuse then gives the error.
	misfit string
	refuse func(context.Context) error
	// prefilter, if set, is a quicker condition that every bad row and every misfit meets, and is tried first.
	prefilter string
	// detail, if set, has more to say about a failure.
	detail func(context.Context) (string, error)

	// suspects counts the rows that meet bad or misfit.
	suspects int64
	err      error
}

// scan counts a subject's rows and, in the same pass, those that each of its tests finds.
func (a *audit) scan(ctx context.Context, s *subject) {
	if s.err != nil {
		return
	}
	counted := false
	for tests := range slices.Chunk(s.tests, maxScanTests) {
		if a.scanFor(ctx, s, tests) == nil {
			counted = true
			continue
		}
		// A test that cannot run must not spoil the others.
		for _, test := range tests {
			test.err = a.scanFor(ctx, s, []*rowTest{test})
		}
	}
	if counted {
		return
	}
	if err := a.scanFor(ctx, s, nil); err != nil {
		s.err = fmt.Errorf("cannot read %s: %w", s.Table, reading{hide: a.job.Step.Audit.Hidden()}.redact(err))
	}
}

func (a *audit) scanFor(ctx context.Context, s *subject, tests []*rowTest) error {
	selected := []string{"count(*)"}
	for _, test := range tests {
		suspect := test.bad
		if test.misfit != "" {
			suspect += " or " + test.misfit
		}
		if test.prefilter != "" {
			suspect = test.prefilter + " and (" + suspect + ")"
		}
		selected = append(selected, "count(case when "+suspect+" then 1 end)")
	}
	counts, err := a.counts(ctx, "select "+strings.Join(selected, ", ")+" "+s.from)
	if err != nil {
		return err
	}
	s.Rows = counts[0]
	for i, test := range tests {
		test.suspects = counts[i+1]
	}
	return nil
}

// judgeRows gives the outcome of a test that has been counted. Only a failure reads the table again.
func (c *check) judgeRows(ctx context.Context, test rowTest) (found outcome, err error) {
	found = counted(test.suspects)
	if !found.failed {
		found.message = fmt.Sprintf("no rows with %s, out of %s", test.fault, steps.Count(c.subject.Rows, "row"))
		return found, test.err
	}
	if test.misfit != "" {
		if err := test.refuse(ctx); err != nil {
			return found, err
		}
	}
	found.message = fmt.Sprintf("%s with %s", steps.Count(test.suspects, "row"), test.fault)
	if test.detail != nil {
		detail, err := test.detail(ctx)
		if err != nil {
			return found, err
		}
		found.message += " (" + detail + ")"
	}
	found.sample, err = c.sampleRows(ctx, c.subject.from+" and ("+test.bad+")", test.about)
	return found, err
}
