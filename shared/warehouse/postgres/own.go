package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/warehouse"
)

// ownTables remembers for a pool where Weir's own tables are, since a step looks for them a dozen times. Each transaction
// asks, as it begins, whether their names still lead to them.
type ownTables struct {
	mutex sync.Mutex
	known map[string]ownTable
}

type ownTable struct{ sql, oid string }

// begin starts a transaction with some statements, and then runs others. The query between them fixes its snapshot.
func (s *session) begin(ctx context.Context, first, last string) error {
	s.db.own.mutex.Lock()
	known := maps.Clone(s.db.own.known)
	s.db.own.mutex.Unlock()
	names, selected := slices.Sorted(maps.Keys(known)), []string{"1"}
	for _, name := range names {
		selected = append(selected, "to_regclass('"+name+"')::oid")
	}
	query := "; select " + strings.Join(selected, ", ") + "; "
	results, err := s.conn.Exec(ctx, backendOf(s.conn).watchClient+first+query+last).ReadAll()
	if err != nil {
		return explain(ctx, err)
	}
	s.own = map[string]string{}
	for _, result := range results {
		for _, row := range result.Rows {
			for i, name := range names {
				if string(row[1+i]) == known[name].oid {
					s.own[name] = known[name].sql
				}
			}
		}
	}
	return nil
}

// LocateOwn implements warehouse.OwnLocator.
func (s *session) LocateOwn(ctx context.Context, name string) (string, error) {
	return s.locateOwn(ctx, s, name)
}

// LocateOwn implements warehouse.OwnLocator.
func (s *snapshot) LocateOwn(ctx context.Context, name string) (string, error) {
	return s.session.locateOwn(ctx, s, name)
}

func (s *session) locateOwn(ctx context.Context, reader warehouse.Reader, name string) (string, error) {
	if sql, known := s.own[name]; known {
		return sql, nil
	}
	table, oid, err := describe(ctx, reader, name)
	if err == nil && s.db != nil {
		s.db.own.mutex.Lock()
		defer s.db.own.mutex.Unlock()
		s.db.own.known[name] = ownTable{table.SQL, oid}
	}
	return table.SQL, err
}
