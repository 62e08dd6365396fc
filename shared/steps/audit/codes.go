package audit

import (
	"context"
	"fmt"
	"math/big"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Codes needs each value of a column to be in a code table, and shows how the codes are used.
type Codes struct{ Relationships }

// Kind implements spec.TestDefinition.
func (*Codes) Kind() string { return "codes" }

// Check implements spec.TestDefinition.
func (codes *Codes) Check(c spec.Checker, n *decode.Node, in spec.Audited) {
	codes.Relationships.Check(c, n, in)
	spec.RefuseHidden(n.Get("column"), codes.Column, in.Hide)
}

// maxCodes is the most codes listed as used, and again as unused.
const maxCodes = 200

// run counts the rows with an unknown code, and shows how the known ones are used.
func (codes *Codes) run(ctx context.Context, c *check) (found outcome, err error) {
	link, err := c.link(ctx, &codes.Relationships)
	if err != nil {
		return found, err
	}
	if err := c.refuseHidden(link.child.Name); err != nil {
		return found, err
	}
	usage := &jobs.CodeUsage{Used: []jobs.CodeCount{}, Unused: []string{}}
	test := link.test()
	// The table is read once, and only its distinct codes are looked up.
	used := fmt.Sprintf("with weir_used as (select %s as code, count(*) as n %s group by %s)",
		link.listed(link.child), c.subject.from, link.groupKey(link.child))
	isUnknown := link.absent("weir_used.code", link.parent.sql, link.from)
	judged := fmt.Sprintf(`select case when weir_unknown.code is null then 2 else 1 end as list, weir_used.code, n
		from weir_used left join (select code from weir_used where %s) weir_unknown on weir_unknown.code = weir_used.code`, isUnknown)
	if link.dialect.SlowOuterJoins {
		judged = fmt.Sprintf("select case when %s then 1 else 2 end as list, code, n from weir_used", isUnknown)
	}
	unused := fmt.Sprintf("select 3, %s, 0 %s and %s group by %s",
		link.listed(link.parent), link.from,
		link.absent(link.parent.sql, "weir_used.code", "from weir_used where 1 = 1"), link.groupKey(link.parent))
	lists := fmt.Sprintf("%s select * from (%s union all %s) weir_lists order by list, n desc, %s",
		used, judged, unused, link.dialect.Ascending("code"))
	var unknown int64
	err = c.audit.each(ctx, lists, func(row []*string) error {
		count, err := strconv.ParseInt(*row[2], 10, 64)
		code := shorten(label(row[1], link.child.Type.Kind.Numeric()))
		if *row[0] == "3" {
			usage.UnusedCount++
			if usage.UnusedCount <= maxCodes {
				usage.Unused = append(usage.Unused, code)
			}
			return err
		}
		if *row[0] == "1" {
			unknown, test.suspects = unknown+1, test.suspects+count
		}
		usage.UsedCount++
		if usage.UsedCount <= maxCodes {
			share := big.NewRat(100*count, max(c.subject.Rows, 1)).FloatString(2)
			usage.Used = append(usage.Used,
				jobs.CodeCount{Code: code, Rows: count, Share: share, Unknown: *row[0] == "1"})
		}
		return err
	})
	if err != nil {
		return found, err
	}
	if found, err = c.judgeRows(ctx, test); found.failed {
		found.message += " (" + steps.Count(unknown, "unknown code") + ")"
	}
	found.codes = usage
	if usage.UnusedCount > 0 {
		found.message += "; " + steps.Count(usage.UnusedCount, "unused code")
	}
	return found, err
}

// listed selects the codes of one table, in a form that can be united with those of the other.
func (l link) listed(col column) string { return l.dialect.UnitedMember(col.sql, col.Column) }
