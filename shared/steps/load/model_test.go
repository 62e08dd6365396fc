package load_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
)

type modelRow struct {
	id           int
	cycle        string
	region, kind string
}

// modelLoad replaces the rows with its region and kind, where an empty one matches all, unless it appends.
type modelLoad struct {
	cycle        string
	appends      bool
	region, kind string
	rows         []modelRow
}

func (m modelLoad) deletes(row modelRow) bool {
	if m.appends {
		return row.cycle == m.cycle
	}
	return (m.region == "" || m.region == row.region) && (m.kind == "" || m.kind == row.kind)
}

func (m modelLoad) apart(other modelLoad) bool {
	return m.appends && other.appends || m.region != "" && other.region != "" && m.region != other.region
}

func (m modelLoad) step() *loadspec.Load {
	l := step("id int", "region text", "kind text")
	l.AllowEmpty = true
	if !m.appends {
		l.Mode = spec.Replace
	}
	if m.region != "" {
		l.To.Where = "region = '" + m.region + "'"
	} else if m.kind != "" {
		l.To.Where = "t.kind = '" + m.kind + "'"
	}
	return l
}

func randomLoad(random *rand.Rand, cycle string, stamped bool, firstID int) modelLoad {
	shapes := []modelLoad{{}, {}, {region: "a"}, {region: "b"}, {kind: "x"}}
	if stamped {
		shapes = append(shapes, modelLoad{appends: true}, modelLoad{appends: true}, modelLoad{appends: true})
	}
	m := shapes[random.IntN(len(shapes))]
	m.cycle = cycle
	for i := range random.IntN(4) {
		row := modelRow{firstID + i, cycle, string("ab"[random.IntN(2)]), string("xy"[random.IntN(2)])}
		if m.deletes(row) {
			m.rows = append(m.rows, row)
		}
	}
	return m
}

// replay gives the ids that loads leave in a table.
func replay(loads []modelLoad) string {
	table := []modelRow{{1, "", "a", "x"}, {2, "", "b", "y"}}
	for _, m := range loads {
		table = append(slices.DeleteFunc(table, m.deletes), m.rows...)
	}
	var ids []string
	for _, row := range table {
		ids = append(ids, fmt.Sprint(row.id))
	}
	return strings.Join(ids, "; ")
}

// mayRefuse tells whether another cycle has loaded, after this one, what could be the same rows.
func mayRefuse(loads []modelLoad, cycle string) bool {
	for i, m := range loads {
		if m.cycle == cycle && slices.ContainsFunc(loads[i:], func(later modelLoad) bool { return later.cycle != cycle && !m.apart(later) }) {
			return true
		}
	}
	return false
}

// In seed 185, one load hides that two below it overlap.
var seeds = []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 185}

// A table must always be as if the cycles that were rolled back had never been loaded.
func TestLoadsAndRollbacksMatchAModel(t *testing.T) {
	const moves = 16
	onBoth(t, func(s *site) {
		for _, seed := range seeds {
			random, stamped := rand.New(rand.NewPCG(seed, 0)), seed%3 > 0
			s.exec("drop table if exists t", "drop table if exists weir_loads", "create table t (id bigint primary key, region text, kind text)",
				"insert into t values (1, 'a', 'x'), (2, 'b', 'y')")
			if stamped {
				s.exec("alter table t add column etl_load bigint")
			}
			var loads []modelLoad
			for move := range moves {
				cycle := fmt.Sprintf("2026-11-1%d", random.IntN(3))
				if random.IntN(2) == 0 {
					m := randomLoad(random, cycle, stamped, 10*(move+1))
					content := "id,region,kind\n"
					for _, row := range m.rows {
						content += fmt.Sprintf("%d,%s,%s\n", row.id, row.region, row.kind)
					}
					s.loadFor(m.step(), cycle, content)
					loads = append(loads, m)
				} else {
					job := s.rollbackJob(step(), cycle)
					checked := publish.CheckRollback(s.Context(), s, []jobs.Job{job})
					_, err := load.Run(s.Context(), s, job)
					allowed := err == nil || mayRefuse(loads, cycle) && strings.Contains(err.Error(), "harmed")
					if !allowed || fmt.Sprint(checked) != fmt.Sprint(err) {
						s.Errorf("the check gave %v, and the rollback %v", checked, err)
					}
					if err == nil {
						loads = slices.DeleteFunc(loads, func(m modelLoad) bool { return m.cycle == cycle })
					}
				}
				s.expect("select id from t order by id", replay(loads))
				if s.Failed() {
					s.Fatalf("seed %d, move %d, cycle %s, after %+v", seed, move, cycle, loads)
				}
			}
		}
	})
}
