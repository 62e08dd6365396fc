package load_test

import (
	"testing"
)

func TestRowsCopiedBetweenPostgreSQLsAreEqual(t *testing.T) {
	t.Parallel()
	s := onPostgres(t).beside(onPostgres(t))
	s.crm.exec(`create table orders as select i as id, nullif(repeat('合', i % 50), '合') as note, (i / 7.0)::numeric(12,3) as amount,
		timestamptz '2026-11-30' + i * interval '1 ms' as at, decode(repeat('ff', i % 3), 'hex') as b, md5(i::text)::uuid as u
		from generate_series(1, 20000) i`, "alter table orders add primary key (id)")
	const digest = "select count(*), sum(hash_record_extended(row(id, note, amount, at, b, u), 0)) from "
	for range 2 {
		if result := s.run(s.job(extracting(), monday)); result.Rows.Read != 20000 {
			t.Errorf("read %d rows", result.Rows.Read)
		}
		s.expect(digest+"t", s.crm.text(digest+"orders"))
	}

	s.exec("delete from t", "alter table t alter note set not null")
	s.fails(s.job(extracting(), tuesday), "id = 1", "is NULL")
	s.exec("alter table t alter note drop not null, alter amount type numeric(12,2)")
	s.fails(s.job(extracting(), tuesday), "would be rounded")

	s.exec("alter table t alter amount type numeric(12,3), add primary key (id), add check (id <> 15000)")
	s.fails(s.job(extracting(), tuesday), "orders:15000", "refused the row")
	s.crm.exec("delete from orders")
	s.fails(s.job(extracting(), tuesday), "has no rows")
}
