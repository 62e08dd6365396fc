package history_test

import (
	"errors"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

func TestARollbackRestoresTheRowsAndLeavesNothingBehind(t *testing.T) {
	eachEngine(t, func(s *site) {
		for _, c := range []struct {
			load              func()
			rows              string
			removed, returned int64
		}{
			{func() { s.append("mon", 3, 4) }, original + "|3,mon|4,mon", 2, 0},
			{func() { s.replace("mon", history.EveryRow, 3) }, "3,mon", 1, 2},
			{func() { s.replace("mon", "id > 1", 3, 4) }, "1,old|3,mon|4,mon", 2, 1},
			{func() { s.upsert("mon", 2, 3) }, "1,old|2,mon|3,mon", 1, 1},
		} {
			c.load()
			s.holds(c.rows)
			copies := s.copies()
			restored := s.rollBack("mon")
			if len(restored) != 1 || restored[0].Removed != c.removed || restored[0].Returned != c.returned {
				s.Errorf("from %s, the rollback reports %+v", c.rows, restored)
			}
			s.holds(original)
			s.Expect(s, "select sum(etl_load) from t", "0")
			s.Expect(s, "select count(*) from weir_loads", "0")
			for _, name := range copies {
				if s.find(name) != nil {
					s.Errorf("from %s, the rollback left %s", c.rows, name)
				}
			}
			if again := s.rollBack("mon"); len(again) > 0 {
				s.Errorf("from %s, a second rollback reports %+v", c.rows, again)
			}
		}
	})
}

func TestLoadsThatDoNotOverlapRollBackInAnyOrder(t *testing.T) {
	eachEngine(t, func(s *site) {
		s.replace("mon", "id = 1", 1)
		s.upsert("tue", 2, 3)
		s.append("wed", 4)
		s.append("thu", 5)
		s.upsert("fri", 6)
		s.rollBack("wed")
		s.rollBack("mon")
		s.rollBack("tue")
		s.holds(original + "|5,thu|6,fri")
	})
}

func TestALoadUnderLaterOnesWaitsForThem(t *testing.T) {
	eachEngine(t, func(s *site) {
		s.append("mon", 3)
		s.replace("tue", "id > 2", 4)
		s.upsert("wed", 4)
		s.upsert("thu", 4)
		_, err := s.tryRollBack("mon")
		overlaid, ok := errors.AsType[*jobs.Overlaid](err)
		if !ok || overlaid.By != "daily/tue/work" || overlaid.First != "daily/thu/work" {
			s.Errorf("got %v, want a refusal that names Tuesday's load, and Thursday's as the first to roll back", err)
		}
		s.refuses("wed", "daily/thu/work")
		s.fails(s.check("thu", "tue"), "daily/wed/work")
		s.must(s.check("thu", "wed", "tue", "mon"))
		s.holds(original + "|4,thu")

		for _, step := range [][2]string{{"thu", "|4,wed"}, {"wed", "|4,tue"}, {"tue", "|3,mon"}, {"mon", ""}} {
			s.rollBack(step[0])
			s.holds(original + step[1])
		}
	})
}

func TestARollbackOfARedoReturnsToBeforeTheFirstAttempt(t *testing.T) {
	eachEngine(t, func(s *site) {
		for _, load := range []func(id int){
			func(id int) { s.append("mon", id) },
			func(id int) { s.replace("mon", "id > 2", id) },
			func(id int) { s.upsert("mon", id) },
		} {
			load(3)
			load(4)
			s.holds(original + "|4,mon")
			s.rollBack("mon")
			s.holds(original)
		}
	})
}

func TestNoRollbackBringsBackRowsThatARedoHasDropped(t *testing.T) {
	eachEngine(t, func(s *site) {
		s.append("mon", 3)
		s.replace("tue", "id = 3", 3)
		s.append("mon", 4)
		s.rollBack("tue")
		s.holds(original + "|4,mon")
	})
}

func TestTwoDaysThatWereBothRedoneRollBackLastFirst(t *testing.T) {
	eachEngine(t, func(s *site) {
		for id, cycle := range []string{"mon", "tue", "mon", "tue"} {
			s.replace(cycle, history.EveryRow, id)
		}
		s.rollBack("tue")
		s.holds("2,mon")
		s.rollBack("mon")
		s.holds(original)
	})
}

func TestARollbackIsRefusedIfItCouldNotBeExact(t *testing.T) {
	eachEngine(t, func(s *site) {
		s.replace("mon", history.EveryRow, 3)
		s.Exec(s, "alter table t add column note int")
		s.refuses("mon", "it has gained note")
		s.Exec(s, "alter table t drop column note")
		s.must(s.check("mon"))

		s.Exec(s, "update weir_loads set format = 2")
		s.refuses("mon", "upgrade Weir")
		s.Exec(s, "update weir_loads set format = 1")

		s.must(s.DB.Session(s.Context(), nil, func(writer warehouse.Writer) error {
			return warehouse.ExecAll(s.Context(), writer, "drop table "+s.copies()[0])
		}))
		s.refuses("mon", "has expired")
		s.holds("3,mon")
	})
}

func TestNothingIsDeletedThroughAForeignKey(t *testing.T) {
	eachEngine(t, func(s *site) {
		s.append("mon", 3)
		s.Exec(s, "create table child (id int, foreign key (id) references t (id) on delete cascade)",
			"insert into child values (1)", "insert into child values (3)")
		s.fails(s.tryReplace("tue", "id = 1"), "through a foreign key")
		s.refuses("mon", "through a foreign key")
		s.holds(original + "|3,mon")
		s.Expect(s, "select count(*) from child", "2")
	})
}

func TestCopiesAreKeptForTheRetentionOfTheirOwnProject(t *testing.T) {
	eachEngine(t, func(s *site) {
		s.replace("mon", history.EveryRow, 3)
		kept := s.copies()[0]
		keptAfterPruning := func(env string, retention time.Duration) bool {
			s.template.Macros.Env = env
			s.template.Project.Retention = spec.Duration(retention)
			s.must(s.history("tue").Prune(s.Context(), s.DB, s.find("t").SQL))
			return s.find(kept) != nil
		}
		if !keptAfterPruning(spec.DefaultEnv, time.Hour) || !keptAfterPruning("other", time.Nanosecond) {
			s.Fatal("a copy was dropped within its retention")
		}
		// A rollback does not depend on whether a later load happens to have dropped the copy yet.
		s.template.Macros.Env = spec.DefaultEnv
		s.refuses("mon", "has expired")
		if keptAfterPruning(spec.DefaultEnv, time.Nanosecond) || s.copies() != nil {
			s.Error("a copy outlived its retention")
		}
		s.refuses("mon", "has expired")
	})
}

func TestATableThatALoadCreatedGoesOnlyWithItsLastRow(t *testing.T) {
	eachEngine(t, func(s *site) {
		create := func() { s.must(s.load("mon", "", true, []int{3}, func(loading) error { return nil })) }
		create()
		s.rollBack("mon")
		s.holds(original)

		s.Exec(s, "delete from t")
		create()
		s.append("tue", 4)
		s.rollBack("mon")
		s.holds("4,tue")
		if restored := s.rollBack("tue"); !restored[0].Dropped || s.find("t") != nil {
			s.Errorf("the table stays, and the rollback reports %+v", restored)
		}
	})
}
