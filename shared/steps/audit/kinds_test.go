package audit

import (
	"context"
	"strconv"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// RowsOf is a kind of check that only the tests have. It counts the rows of a table of its own, and brings no query.
type RowsOf string

func init() { register(new(RowsOf)) }

func (RowsOf) Kind() string                                   { return "rows_of" }
func (RowsOf) Traits() spec.TestTraits                        { return spec.TestTraits{OwnSource: true} }
func (RowsOf) Check(spec.Checker, *decode.Node, spec.Audited) {}
func (r RowsOf) Uses() spec.Uses                              { return spec.Uses{Tables: []spec.TableUse{{Table: string(r)}}} }

func (r RowsOf) run(ctx context.Context, c *check) (outcome, error) {
	count, err := c.audit.count(ctx, "from "+string(r))
	return outcome{value: strconv.FormatInt(count, 10), failed: true}, err
}
