package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Query is one statement that only reads.
type Query struct {
	Connection string `json:"connection"`
	SQL        string `json:"sql"`
}

// QueryResult holds every value as exact text, and NULL as null.
type QueryResult struct {
	Columns []string    `json:"columns"`
	Rows    [][]*string `json:"rows"`
}

func (s *server) routeProject() {
	route(s, call{name: "apply", method: http.MethodPost, path: "/api/versions", summary: "Make files the newest version", role: Admin, maxBytes: 128 << 20},
		func(ctx context.Context, actor engine.Actor, in *struct{ Body engine.ApplyRequest }) (engine.Applied, error) {
			return s.Engine.Apply(ctx, actor, in.Body)
		})
	route(s, call{name: "project-ledger", method: http.MethodGet, path: "/api/ledger", summary: "The versions applied and tokens created", role: Viewer},
		func(ctx context.Context, _ engine.Actor, _ *struct{}) ([]engine.Entry, error) {
			return s.Engine.ProjectLedger(ctx)
		})
	route(s, call{name: "key", method: http.MethodGet, path: "/api/key", summary: "The public key that checks certificates", role: Viewer},
		func(ctx context.Context, _ engine.Actor, _ *struct{}) (proof.PublicKey, error) {
			return s.Engine.PublicKey(ctx)
		})
	route(s, call{name: "query", method: http.MethodPost, path: "/api/query", summary: "Read from a connection", role: Operator}, s.query)
}

func (s *server) query(ctx context.Context, _ engine.Actor, in *struct{ Body Query }) (QueryResult, error) {
	project, err := s.Project(ctx)
	if err != nil {
		return QueryResult{}, err
	}
	var result QueryResult
	err = s.Runner.Read(ctx, project, in.Body.Connection, func(reader warehouse.Reader) (err error) {
		result, err = s.collect(ctx, reader, in.Body.SQL, 0)
		return err
	})
	if err != nil {
		return QueryResult{}, refusalFor(engine.Conflict, err)
	}
	return result, nil
}

// collect leaves out the first skip rows.
func (s *server) collect(ctx context.Context, reader warehouse.Reader, sql string, skip int) (QueryResult, error) {
	result := QueryResult{Columns: []string{}, Rows: [][]*string{}}
	// Cancelling stops the database from sending the rest of a result that is too big.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := reader.Query(ctx, sql)
	if err != nil {
		return result, err
	}
	defer rows.Close()
	for _, column := range rows.Columns() {
		result.Columns = append(result.Columns, column.Name)
	}
	for size := 0; rows.Next(); skip-- {
		if skip > 0 {
			continue
		}
		row := rows.Values()
		for _, value := range row {
			size += len(warehouse.Text(value)) + len(`null,`)
		}
		if size > s.MaxAnswerBytes {
			cancel()
			return result, fmt.Errorf("the result is over the limit of %d MB: add a LIMIT", s.MaxAnswerBytes>>20)
		}
		result.Rows = append(result.Rows, row)
	}
	return result, rows.Close()
}
