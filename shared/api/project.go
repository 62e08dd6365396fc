package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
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

var Apply = define(Endpoint{
	Name: "apply", Method: http.MethodPost, Path: "/api/versions", Role: Admin,
	Summary: "Make files the newest version", MaxBytes: 128 << 20,
}, func(ctx context.Context, c call, in Request[definitions.ApplyRequest]) (definitions.Applied, error) {
	return c.Engine.Definitions.Apply(ctx, c.caller.Actor, in.Body)
})

// CheckoutReport has no checkout if git tells nothing of the folder.
type CheckoutReport struct {
	Checkout ledger.Checkout `json:"checkout,omitzero"`
}

var NoteCheckout = define(Endpoint{
	Name: "checkout", Method: http.MethodPost, Path: "/api/checkout", Role: Admin,
	Summary: "Record the state in git of the project's folder",
}, func(ctx context.Context, c call, in Request[CheckoutReport]) (None, error) {
	return None{}, c.Engine.Definitions.NoteCheckout(ctx, c.caller.Actor, in.Body.Checkout)
})

var GetProjectLedger = define(Endpoint{
	Name: "project-ledger", Method: http.MethodGet, Path: "/api/ledger", Role: Viewer,
	Summary: "The versions applied, runs deleted and tokens created",
}, func(ctx context.Context, c call, _ None) ([]ledger.Entry, error) {
	return c.Engine.Queries.ProjectLedger(ctx)
})

var GetKey = define(Endpoint{
	Name: "key", Method: http.MethodGet, Path: "/api/key", Role: Viewer,
	Summary: "The public key that checks certificates",
}, func(ctx context.Context, c call, _ None) (proof.PublicKey, error) {
	return c.Engine.Certificates.PublicKey(ctx)
})

var RunQuery = define(Endpoint{
	Name: "query", Method: http.MethodPost, Path: "/api/query", Role: Operator,
	Summary: "Read from a connection",
}, runQuery)

func runQuery(ctx context.Context, c call, in Request[Query]) (QueryResult, error) {
	project, err := c.Project(ctx)
	if err != nil {
		return QueryResult{}, err
	}
	var result QueryResult
	err = c.Runner.Read(ctx, project, in.Body.Connection, func(reader warehouse.Reader) (err error) {
		result, err = c.collect(ctx, reader, in.Body.SQL, 0)
		return err
	})
	if err != nil {
		return QueryResult{}, refusalFor(refusal.Conflict, err)
	}
	return result, nil
}

// collect runs a query, and returns its rows after the first skip, up to the size that an answer may have.
func (c call) collect(ctx context.Context, reader warehouse.Reader, sql string, skip int) (QueryResult, error) {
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
		if size > c.MaxAnswerBytes {
			cancel()
			return result, fmt.Errorf("the result is over the limit of %d MB: add a LIMIT", c.MaxAnswerBytes>>20)
		}
		result.Rows = append(result.Rows, row)
	}
	return result, rows.Close()
}
