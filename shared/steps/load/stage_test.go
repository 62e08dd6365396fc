package load_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/tests/services"
)

// numbered has rows of about 100 bytes on two lines, whose ids run from 1 to n.
func numbered(n int) string {
	var file strings.Builder
	file.WriteString("\ufeffid,note\n")
	for id := 1; id <= n; id++ {
		fmt.Fprintf(&file, "%d,\"中\n%090d\"\n", id, id)
	}
	return file.String()
}

func (s *site) pausingJob() jobs.Job {
	l := step("id int", "note text")
	l.Totals, l.MaxRejects = []string{"id"}, "1"
	job := s.job(l, monday)
	job.PauseAt = time.Now()
	return job
}

func TestPausedLoadPublishesOnce(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	plain := numbered(10_000) + "x,bad\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(plain)
	// The first load creates the table, and the second replaces its rows.
	for i, content := range []string{plain, wide} {
		s.write("in.csv", content)
		job, pauses := s.pausingJob(), 0
		result := s.run(job)
		for ; result.Checkpoint != nil; pauses++ {
			if i == 0 {
				s.expect("select to_regclass('t')", "NULL")
			}
			// The second invocation's answer is lost, so it is repeated with the same checkpoint.
			job.Checkpoint = result.Checkpoint
			if pauses == 0 {
				s.run(job)
			}
			result = s.run(job)
		}
		if want := (jobs.RowCounts{Read: 10_001, Loaded: 10_000, Rejected: 1}); pauses < 2 || *result.Rows != want || result.Totals["id"] != "50005000" {
			t.Errorf("after %d pauses: %+v, %v", pauses, result.Rows, result.Totals)
		}
		if want := fmt.Sprintf("%x", sha256.Sum256([]byte(content))); result.Inputs[0].SHA256 != want {
			t.Errorf("the digest is %s, want %s", result.Inputs[0].SHA256, want)
		}
		if len(s.rejects) != 1 || s.rejects[0].Line != 20_002 {
			t.Errorf("rejects: %+v", s.rejects)
		}
		s.run(job)
		s.expect("select count(*), count(distinct id), min(etl_cycle), obj_description('t'::regclass) from t", "10000|10000|2026-11-30|NULL")
		s.expectTables("t")
	}
}

func TestPausedLoadRefusesAnotherVersionOfTheFile(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.write("in.csv", numbered(6000))
	job := s.pausingJob()
	job.Checkpoint = s.run(job).Checkpoint
	s.write("in.csv", numbered(6001))
	s.fails(job, "in.csv", "changed")
	s.expectTables("")
}

func TestNewAttemptDropsAbandonedStaging(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.write("in.csv", numbered(6000))
	abandoned := s.pausingJob()
	abandoned.Checkpoint = s.run(abandoned).Checkpoint
	retry := s.pausingJob()
	retry.FirstAttempt, retry.PauseAt = abandoned.Attempt, time.Now().Add(time.Hour)
	s.run(retry)
	s.fails(abandoned, "taken over")
	s.expect("select count(*) from t", "6000")
	s.expectTables("t")
}

func TestLoadCutOffInMidStreamIsRetriedOnce(t *testing.T) {
	t.Parallel()
	s := onPostgres(t)
	s.write("in.csv", numbered(30_000))
	for _, pauseAt := range []time.Time{time.Now().Add(time.Hour), {}} {
		job := s.pausingJob()
		job.PauseAt = pauseAt
		job.Progress = func(p jobs.Progress) {
			if p.Rows > 10_000 {
				s.query("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and query like 'copy %'")
			}
		}
		s.fails(job)
		retry := s.pausingJob()
		retry.FirstAttempt, retry.PauseAt = job.Attempt, pauseAt
		s.run(retry)
		s.expect("select count(*), count(distinct id) from t", "30000|30000")
		s.expectTables("t")
	}
}

func TestLargeFirstLoadsShareASmallPool(t *testing.T) {
	t.Parallel()
	url := services.Postgres(t)
	separator := "?"
	if strings.Contains(url, "?") {
		separator = "&"
	}
	s := newSite(t, url+separator+"pool_max_conns=2")
	content := numbered(90_000)
	s.refuses(step("id int", "note text"), content+"x,bad\n", "in.csv:180002")
	s.expectTables("")

	s.write("in.csv", content)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var group errgroup.Group
	for _, cycle := range []string{monday, tuesday} {
		job := s.job(step("id int", "note text"), cycle)
		group.Go(func() error {
			_, err := load.Run(ctx, s, job)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	s.load(step("id int", "note text"), numbered(1))
	s.expect("select etl_cycle, count(distinct id), count(*) from t group by 1 order by 1", "2026-11-30|1|1; 2026-12-01|90000|90000")
	s.expect("select count(*) from pg_attrdef where adrelid = 't'::regclass", "0")
	s.expectTables("t")
}
