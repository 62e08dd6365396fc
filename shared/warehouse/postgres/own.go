package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/warehouse"
)

// ownTables remembers for a pool what Weir's own tables are like, since a step looks for them a dozen times. Each transaction
// asks, as it begins, whether their names still lead to them.
type ownTables struct {
	mutex sync.Mutex
	known map[string]ownTable
}

type ownTable struct {
	warehouse.Table
	oid string
}

// begin starts a transaction with some statements, and then runs others. The query between them fixes its snapshot.
func (s *session) begin(ctx context.Context, first, last string) error {
	s.db.own.mutex.Lock()
	known := maps.Clone(s.db.own.known)
	s.db.own.mutex.Unlock()
	names, selected := slices.Sorted(maps.Keys(known)), []string{"1"}
	for _, name := range names {
		selected = append(selected, "to_regclass('"+name+"')::oid")
	}
	query := "; " + backendOf(s.conn).forTransaction + "select " + strings.Join(selected, ", ") + "; "
	results, err := s.conn.Exec(ctx, backendOf(s.conn).watchClient+first+query+last).ReadAll()
	if err != nil {
		return explain(ctx, err)
	}
	s.own = map[string]warehouse.Table{}
	for _, result := range results {
		for _, row := range result.Rows {
			for i, name := range names {
				if string(row[1+i]) == known[name].oid {
					s.own[name] = known[name].Table
				}
			}
		}
	}
	return nil
}

// DescribeOwn implements warehouse.OwnDescriber.
func (s *session) DescribeOwn(ctx context.Context, name string) (warehouse.Table, error) {
	return s.describeOwn(ctx, s, name)
}

// DescribeOwn implements warehouse.OwnDescriber.
func (s *snapshot) DescribeOwn(ctx context.Context, name string) (warehouse.Table, error) {
	return s.session.describeOwn(ctx, s, name)
}

func (s *session) describeOwn(ctx context.Context, reader warehouse.Reader, name string) (warehouse.Table, error) {
	if table, known := s.own[name]; known {
		return table, nil
	}
	table, oid, err := describe(ctx, reader, name)
	if err == nil && s.db != nil {
		s.db.own.mutex.Lock()
		defer s.db.own.mutex.Unlock()
		s.db.own.known[name] = ownTable{table, oid}
	}
	return table, err
}
