package receipts_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// site is a database in which a step's work is to add its attempt's number to the table work.
type site struct {
	*testing.T
	*stepstest.Site
}

func eachEngine(t *testing.T, test func(site)) {
	t.Parallel()
	stepstest.EachEngine(t, func(t *testing.T, db *stepstest.Site) {
		db.Exec(t, "create table work (attempt int)")
		test(site{t, db})
	})
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// attempt is one more try at the work that the first attempt was given.
func (s site) attempt(number int) jobs.Job {
	job := stepstest.Job(s, "sql: {connection: dw, run: select 1}", nil, nil)
	job.Attempt = number
	job.State = "first store"
	return job
}

// redo is an attempt that is to do the work anew.
func (s site) redo(number int) jobs.Job {
	job := s.attempt(number)
	job.FirstAttempt = number
	return job
}

func (s site) rollback(number int) jobs.Job {
	job := s.redo(number)
	job.Rollback = true
	return job
}

func (s site) claim(job jobs.Job) *receipts.Receipt {
	s.Helper()
	receipt, err := receipts.Claim(s.Context(), s.DB, job)
	s.must(err)
	return receipt
}

// work does an attempt's work, and commits it with the receipt unless then fails.
func (s site) work(receipt *receipts.Receipt, attempt int, then error) error {
	return s.DB.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
		if _, err := tx.Exec(s.Context(), fmt.Sprintf("insert into work values (%d)", attempt)); err != nil {
			return err
		}
		result := jobs.Result{Summary: fmt.Sprintf(`it's \ %d`, attempt), Inputs: []jobs.Input{{File: "a.csv"}}}
		return errors.Join(receipt.CommitLoad(s.Context(), tx, "Sales", result), then)
	})
}

func (s site) run(job jobs.Job) {
	s.Helper()
	s.must(s.work(s.claim(job), job.Attempt, nil))
}

// finds checks what a job learns from its claim.
func (s site) finds(job jobs.Job, want string) {
	s.Helper()
	receipt := s.claim(job)
	var found []string
	if receipt.Done != nil {
		found = append(found, "done: "+receipt.Done.Summary)
	}
	if receipt.Redo {
		found = append(found, "work stands")
	}
	if receipt.Undone {
		found = append(found, "undone")
	}
	s.equal(fmt.Sprint("what attempt ", job.Attempt, " finds"), strings.Join(found, "; "), want)
}

// ask runs one of the package's questions in a transaction.
func ask[T any](s site, question func(warehouse.Tx) (T, error)) (answer T) {
	s.Helper()
	s.must(s.DB.Transact(s.Context(), nil, func(tx warehouse.Tx) (err error) {
		answer, err = question(tx)
		return err
	}))
	return answer
}

func TestAnAttemptAfterACrashLearnsWhetherTheWorkWasDone(t *testing.T) {
	eachEngine(t, func(s site) {
		crash := errors.New("crash")
		if err := s.work(s.claim(s.attempt(1)), 1, crash); !errors.Is(err, crash) {
			s.Fatal(err)
		}
		s.finds(s.attempt(2), "")
		s.run(s.attempt(2))
		s.finds(s.attempt(2), `done: it's \ 2`)
		s.finds(s.attempt(3), `done: it's \ 2`)
		s.Expect(s, "select attempt from work", "2")
	})
}

func TestASupersededAttemptChangesNothing(t *testing.T) {
	eachEngine(t, func(s site) {
		superseded := func(job jobs.Job) bool {
			return ask(s, func(tx warehouse.Tx) (bool, error) { return receipts.Superseded(s.Context(), tx, job) })
		}
		fence := func(receipt *receipts.Receipt) error {
			return s.DB.Transact(s.Context(), nil, func(tx warehouse.Tx) error {
				return receipt.Fence(s.Context(), tx)
			})
		}
		s.equal("superseded before any claim", superseded(s.attempt(1)), false)
		first := s.claim(s.attempt(1))
		s.must(fence(first))
		second := s.claim(s.attempt(2))

		s.equal("the first is superseded", superseded(s.attempt(1)), true)
		s.equal("the second is superseded", superseded(s.attempt(2)), false)
		s.equal("the first's fence", fence(first), receipts.ErrSuperseded)
		s.equal("the first's commit", s.work(first, 1, nil), receipts.ErrSuperseded)
		_, err := receipts.Claim(s.Context(), s.DB, s.attempt(1))
		s.equal("the first's new claim", err, receipts.ErrSuperseded)

		s.must(s.work(second, 2, nil))
		s.equal("a second commit of one attempt", s.work(second, 2, nil), receipts.ErrSuperseded)
		s.Expect(s, "select attempt from work", "2")
	})
}

func TestAttemptsThatRaceDoTheWorkOnce(t *testing.T) {
	eachEngine(t, func(s site) {
		var racing sync.WaitGroup
		for number := 1; number <= 6; number++ {
			job := s.attempt(number)
			racing.Go(func() {
				receipt, err := receipts.Claim(s.Context(), s.DB, job)
				if err == nil && receipt.Done == nil {
					err = s.work(receipt, number, nil)
				}
				if err != nil && !errors.Is(err, receipts.ErrSuperseded) {
					s.Error(err)
				}
			})
		}
		racing.Wait()
		s.Expect(s, "select count(*) from work", "1")
	})
}

func TestARedoAndARollbackFindTheWorkThatStands(t *testing.T) {
	eachEngine(t, func(s site) {
		s.run(s.attempt(1))
		s.finds(s.redo(2), "work stands")
		s.run(s.redo(2))
		s.finds(s.rollback(3), "work stands")
		s.run(s.rollback(3))
		s.finds(s.rollback(4), `done: it's \ 3; undone`)
		s.finds(s.attempt(5), "undone")
	})
}

func TestANewStateStoreNeitherTrustsNorIsFencedByAnOldOne(t *testing.T) {
	eachEngine(t, func(s site) {
		s.run(s.attempt(5))
		fresh := s.attempt(1)
		fresh.State = "second store"
		s.finds(fresh, "work stands")
		s.run(fresh)
		s.finds(fresh, `done: it's \ 1`)
		s.finds(s.attempt(6), "work stands")
	})
}

func TestEachStepAndCycleHasItsOwnReceipt(t *testing.T) {
	eachEngine(t, func(s site) {
		s.run(s.attempt(2))
		loads := map[int64]bool{receipts.LoadOf(s.attempt(1)): true}
		for _, change := range []func(*jobs.Job){
			func(job *jobs.Job) { job.Project.Name = "other" },
			func(job *jobs.Job) { job.Macros.Env = "prod" },
			func(job *jobs.Job) { job.ID.Group = "monthly" },
			func(job *jobs.Job) { job.ID.Cycle = "2026-12-01" },
			func(job *jobs.Job) { job.ID.Name = "Work" },
		} {
			other := s.attempt(1)
			change(&other)
			s.finds(other, "")
			loads[receipts.LoadOf(other)] = true
		}
		s.equal("distinct values of etl_load", len(loads), 6)
	})
}

// Users' tables hold this number, so it can never change.
func TestTheValueOfEtlLoadDependsOnlyOnTheWriterAndCycle(t *testing.T) {
	s := site{T: t}
	renamed := s.redo(7)
	renamed.State = "second store"
	renamed.Adoption.Steps = map[string]jobs.Writer{"renamed": renamed.Self()}
	renamed.ID.Name = "renamed"
	for _, job := range []jobs.Job{s.attempt(1), renamed} {
		s.equal("etl_load of "+job.ID.String(), receipts.LoadOf(job), int64(6766455169398634229))
	}
}

func TestWorkThatAnotherStepTookBackNoLongerStands(t *testing.T) {
	eachEngine(t, func(s site) {
		ctx, job := s.Context(), s.attempt(1)
		takeBack := func(tx warehouse.Tx) (bool, error) { return receipts.TakeBack(ctx, tx, job, job.ID.Step("other")) }
		s.equal("took back work that was never done", ask(s, takeBack), false)
		s.run(job)
		redo := s.claim(s.redo(2))
		describe := func() string {
			return fmt.Sprint(
				ask(s, func(tx warehouse.Tx) (bool, error) { return redo.Stands(ctx, tx) }),
				ask(s, func(tx warehouse.Tx) (bool, error) { return receipts.Published(ctx, tx, job.Writer(), "") }),
				len(ask(s, func(tx warehouse.Tx) ([]jobs.Input, error) { return redo.Inputs(ctx, tx) })),
				ask(s, func(tx warehouse.Tx) ([]string, error) { return redo.Targets(ctx, tx) }),
			)
		}
		s.equal("stands, published, inputs and targets", describe(), "true true 1 [Sales]")
		s.equal("took back", ask(s, takeBack), true)
		s.equal("took back again", ask(s, takeBack), false)
		s.equal("stands, published, inputs and targets", describe(), "false false 0 [Sales]")
		s.finds(s.rollback(3), "done: its work had been taken back by daily/2026-11-30/other; undone")
	})
}

func TestStandingWorkIsFoundByStepTableOrCycle(t *testing.T) {
	eachEngine(t, func(s site) {
		job := s.attempt(1)
		standing := func(step, table string) (writers []string) {
			for _, work := range ask(s, func(tx warehouse.Tx) ([]receipts.Work, error) {
				return receipts.Standing(s.Context(), tx, []string{step}, []string{table})
			}) {
				writers = append(writers, work.Writer.String()+" of the "+work.State)
			}
			return writers
		}
		published := func(cycle string) bool {
			return ask(s, func(tx warehouse.Tx) (bool, error) {
				return receipts.Published(s.Context(), tx, job.Writer(), cycle)
			})
		}
		s.equal("before any receipt", standing("work", "sales"), "[]")
		s.claim(job)
		s.equal("after only a claim", standing("work", "sales"), "[]")
		s.run(job)
		const found = "[test/default/daily/work of the first store]"
		s.equal("by step", standing("work", "other"), found)
		s.equal("by table", standing("other", "public.sales"), found)
		s.equal("by neither", standing("other", "other"), "[]")
		s.equal("published in its cycle", published("2026-11-30"), true)
		s.equal("published in another", published("2026-12-01"), false)
	})
}

func TestAReceiptThatCannotBeReadIsRefused(t *testing.T) {
	eachEngine(t, func(s site) {
		s.run(s.attempt(1))
		for _, damage := range [][2]string{{"result = '{'", "is damaged"}, {"format = 2", "upgrade Weir"}} {
			s.Exec(s, "update weir_receipts set "+damage[0])
			_, err := receipts.Claim(s.Context(), s.DB, s.attempt(2))
			if err == nil || !strings.Contains(err.Error(), damage[1]) {
				s.Errorf("with %s, the claim gave %v", damage[0], err)
			}
		}
	})
}
