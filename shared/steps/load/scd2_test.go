package load_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func versioned() *loadspec.Load {
	l := step("id int", "plan text")
	l.Mode, l.Key, l.MaxDeletes, l.AllowEmpty = spec.SCD2, []string{"id"}, "100%", true
	return l
}

func dayOf(place int) string { return fmt.Sprintf("2026-12-%02d", place+1) }

// versionsOf gives the rows that some days' snapshots should leave, as site.text would write them.
func versionsOf(days []map[int]string) string {
	var lines []string
	for id := range 5 {
		for first := 0; first < len(days); {
			plan, present := days[first][id]
			end := first + 1
			for ; end < len(days); end++ {
				if next, has := days[end][id]; next != plan || has != present {
					break
				}
			}
			until := "NULL"
			if end < len(days) {
				until = dayOf(end)
			}
			if present {
				lines = append(lines, fmt.Sprintf("%d|%s|%s|%s|%[3]s", id, plan, dayOf(first), until))
			}
			first = end
		}
	}
	return strings.Join(lines, "; ")
}

const listVersions = "select id, plan, valid_from, valid_to, etl_cycle from t order by id, valid_from"

func TestVersionsFollowRunsRerunsAndRollbacks(t *testing.T) {
	onBoth(t, func(s *site) {
		random := rand.New(rand.NewPCG(3, 4))
		var days []map[int]string
		var certified []jobs.Slice
		for range 30 {
			// The first day stays, since its rollback would drop the table.
			if action := random.IntN(4); action < 2 && len(days) > 1 {
				days = days[:len(days)-1]
				if action == 0 {
					job := s.job(versioned(), dayOf(len(days)))
					job.Rollback = true
					s.run(job)
					s.expect(listVersions, versionsOf(days))
					continue
				}
			}
			snapshot, text := map[int]string{}, "id,plan\n"
			for range 5 {
				snapshot[random.IntN(5)] = []string{"basic", "basic", "Basic", "NULL"}[random.IntN(4)]
			}
			for _, id := range slices.Sorted(maps.Keys(snapshot)) {
				text += fmt.Sprintf("%d,%s\n", id, strings.TrimPrefix(snapshot[id], "NULL"))
			}
			s.write("in.csv", text)
			certified = append(certified, s.run(s.job(versioned(), dayOf(len(days)))).Slices...)
			days = append(days, snapshot)
			s.expect(listVersions, versionsOf(days))
		}
		for _, slice := range certified {
			if verdict := s.verdictOn(slice); verdict.Status == jobs.DataAltered {
				s.Errorf("%s of %s: %s", verdict.Slice, verdict.Run, verdict.Detail)
			}
		}
	})
}

func TestVersionsAreWrittenOnlyInOrder(t *testing.T) {
	onBoth(t, func(s *site) {
		for place, text := range []string{"id,plan\n1,basic\n", "id,plan\n1,plus\n"} {
			s.write("in.csv", text)
			s.run(s.job(versioned(), dayOf(place)))
		}
		s.fails(s.job(versioned(), dayOf(0)), "versions from later cycles")
		job := s.job(versioned(), dayOf(0))
		job.Rollback = true
		s.fails(job, "cannot be rolled back", dayOf(1))
	})
}

func TestVersionsEndOnlyForKeysThatAreKnownToBeGone(t *testing.T) {
	onBoth(t, func(s *site) {
		l := versioned()
		l.Columns[1].Type, l.MaxRejects = "int", "1"
		s.load(l, "id,plan\n1,1\n2,2\n3,3\n")
		s.write("in.csv", "id,plan\n1,1\n2,unreadable\n")
		s.run(s.job(l, tuesday))
		s.expect("select id from t where valid_to is null order by id", "1; 2")

		log := step("id int", "plan int", "change text")
		log.Mode, log.Key, log.Changes = spec.SCD2, l.Key, &loadspec.ChangeLog{Column: "change"}
		s.write("in.csv", "id,plan,change\n2,,D\n4,4,I\n4,5,U\n")
		s.run(s.job(log, "2026-12-02"))
		s.expect("select id, plan from t where valid_to is null order by id", "1|1; 4|5")

		l.MaxDeletes = ""
		s.write("in.csv", "id,plan\n")
		s.fails(s.job(l, "2026-12-03"), "the scd2 would delete 2 of 2 rows")
	})
}
