package load_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

func (s *site) perEngine(postgres, mysql, sqlite string) string {
	return map[string]string{"postgres": postgres, "mysql": mysql, "sqlite": sqlite}[s.db.Dialect().Engine]
}

// indexes gives the definitions of a table's plain indexes.
func (s *site) indexes(name string) (all []string) {
	s.Helper()
	err := s.db.Read(s.Context(), func(r warehouse.Reader) error {
		table, err := r.Describe(s.Context(), name)
		if err != nil {
			return err
		}
		found, err := r.Dialect().Layout.Indexes(s.Context(), r, table)
		for _, index := range found {
			all = append(all, strings.Join(index.Create, ";"))
		}
		return err
	})
	if err != nil {
		s.Fatal(err)
	}
	return all
}

func (s *site) expectPartitions(want int) {
	s.Helper()
	query := s.perEngine("select count(*) from pg_inherits where inhparent = 't'::regclass",
		"select count(*) from information_schema.partitions where table_schema = database() and table_name = 't' and partition_name <> 'p'", "")
	if query != "" {
		s.expect(query, fmt.Sprint(want))
	}
}

func TestPeriodTablesComeFromATemplate(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step()
		l.To.Table, l.To.Template = "calls_{{month}}", "pattern"
		l.To.Storage = s.perEngine("with (fillfactor = 70)", "comment 'fillfactor=70'", "strict")
		s.refuses(l, "id\n1\n", "to.template", "pattern")
		s.exec("create table pattern (id integer check (id > 0), note "+s.perEngine("text", "varchar(9)", "text")+" default 'none'"+
			s.perEngine(")", ")", ", etl_time text)"), "create index by_note on pattern (note)")
		s.refuses(l, "id\nx\n", "in.csv:2")
		s.refuses(l, "id\n0\n", "refused")
		s.expectTables("pattern")
		s.load(l, "id\n01\n")
		s.expect("select id, note, etl_cycle from calls_202611", "1|none|"+monday)
		if found := s.indexes("calls_202611"); len(found) != 1 {
			s.Errorf("indexes: %q", found)
		}
		if made := s.text(s.perEngine("select reloptions from pg_class where relname = 'calls_202611'", "show create table calls_202611",
			"select sql from sqlite_schema where name = 'calls_202611'")); !strings.Contains(made, s.perEngine("fillfactor=70", "fillfactor=70", "strict")) {
			s.Errorf("the storage is missing from %s", made)
		}

		s.merges(keyed(spec.Upsert, l, "id"), tuesday, "id\n1\n", "1 0 0 0")
		l.Mode, l.Key = spec.Append, nil
		s.fails(s.job(l, wednesday), "refused")
		s.rollBack(l, tuesday)
		s.expectTables("calls_202611; pattern")
	})
}

func TestEachNewValueGetsItsPartition(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("id int", "region text")
		l.To.Partition, l.Totals = &loadspec.Partition{List: "region"}, []string{"id"}
		s.refuses(l, "id,region\n1,a\nx,b\n", "in.csv:3")
		s.expectTables("")
		s.load(l, "id,region\n1,ab\n2,AB\n3,\"it's, \\ 中\"\n")
		s.expectPartitions(3)
		s.loadFor(l, tuesday, "id,region\n4,ab\n5,\"it's, \\ 中\"\n6,a_b\n7,a-b\n")
		s.expectPartitions(5)
		s.merges(keyed(spec.Upsert, l, "id", "region"), wednesday, "id,region\n1,ab\n8,new\n", "1 0 1 0")
		s.expectPartitions(6)
		l.Mode, l.Key = spec.Replace, nil
		s.loadFor(l, "2026-12-03", "id,region\n9,\n")
		for _, cycle := range []string{"2026-12-03", wednesday, tuesday} {
			s.rollBack(l, cycle)
		}
		s.expect("select id from t order by id", "1; 2; 3")
		s.rollBack(l, monday)
		s.expectTables("")

		l = upsert("id", "name")
		l.To.Partition = &loadspec.Partition{Hash: "name", Count: 4}
		s.merges(l, monday, "id,name\n1,a\n2,b\n", "2 0 0 0")
		s.merges(l, tuesday, "id,name\n1,a\n3,c\n", "1 0 1 0")
		s.expectPartitions(4)
	})
}

func TestIndexesOutliveEveryFailure(t *testing.T) {
	onBoth(t, func(s *site) {
		s.exec("create table t (id integer primary key, a integer, b integer)", "create index by_a on t (a desc, b)", "create index by_b on t (b)")
		if s.postgres() {
			s.exec("comment on index by_b is 'it''s kept'", "alter table t cluster on by_a")
		}
		want := s.indexes("t")
		unchanged := func() {
			s.Helper()
			if got := s.indexes("t"); len(want) != 2 || fmt.Sprint(got) != fmt.Sprint(want) {
				s.Errorf("the indexes are %q, want %q", got, want)
			}
		}
		l := replacing(step())
		l.To.RebuildIndexes = true
		s.refuses(l, "id,a\n1,1\n1,2\n", "refused")
		unchanged()

		var log strings.Builder
		s.write("in.csv", "id,a\n1,1\n")
		job := s.job(l, monday)
		job.Log = &log
		s.run(job)
		if !strings.Contains(log.String(), "Dropped 2 indexes") {
			s.Errorf("the log is %q", &log)
		}
		unchanged()

		ctx, stop := context.WithCancel(s.Context())
		defer stop()
		job = s.job(l, tuesday)
		job.Progress = func(jobs.Progress) { stop() }
		if _, err := load.Run(ctx, s, job); err == nil {
			s.Error("a stopped load succeeded")
		}
		unchanged()

		if s.db.Dialect().DDLCommits {
			// This is what a killed load leaves.
			s.exec("alter table t drop key by_b", `insert into weir_indexes values (concat('`+"`', database(), '`.`t`"+`'), 'by_b', 1,
				'{"name": "by_b", "create": ["alter table t add key by_b (b)"]}')`)
			s.rollBack(l, monday)
			unchanged()
		}
	})
}

func TestAppendsAddTheSamePartitionsAtOnce(t *testing.T) {
	onBoth(t, func(s *site) {
		l := step("region int")
		l.To.Partition = &loadspec.Partition{List: "region"}
		s.load(l, "region\n1\n")
		s.write("in.csv", "region\n1\n-2\n3\n")
		var group errgroup.Group
		for day := range 3 {
			job := s.job(l, fmt.Sprint("2026-12-0", day+1))
			group.Go(func() error {
				_, err := load.Run(s.Context(), s, job)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			s.Fatal(err)
		}
		s.expectPartitions(3)
		s.expect("select count(*) from t", "10")
	})
}
