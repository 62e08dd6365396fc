package aws_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/store/dynamo"
	"github.com/weir-etl/weir/shared/store/storetest"
)

func newStore(t *testing.T, client aws.HTTPClient) store.Store {
	config, table := account(t).Config(), rand.Text()
	tables := dynamodb.NewFromConfig(config)
	_, err := tables.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: &table, BillingMode: types.BillingModePayPerRequest,
		KeySchema: []types.KeySchemaElement{
			{AttributeName: new(names.PartitionKey), KeyType: types.KeyTypeHash},
			{AttributeName: new(names.SortKey), KeyType: types.KeyTypeRange},
		},
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: new(names.PartitionKey), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: new(names.SortKey), AttributeType: types.ScalarAttributeTypeS},
		},
	})
	must(t, err)
	t.Cleanup(func() { _, _ = tables.DeleteTable(context.Background(), &dynamodb.DeleteTableInput{TableName: &table}) })
	config.HTTPClient = client
	return dynamo.New(config, table)
}

func TestDynamoConformsUnderFaults(t *testing.T) {
	// Without an emulator the whole test is skipped, and not only its parts.
	account(t)
	client := &faultyDynamo{injected: map[string]int{}}
	storetest.Run(t, func(t *testing.T) store.Store { return newStore(t, client) })
	for _, fault := range []string{"one-item page", "TransactionConflict", "ThrottlingError", "ThrottlingException", "ProvisionedThroughputExceededException"} {
		if client.injected[fault] == 0 {
			t.Errorf("no %s was injected", fault)
		}
	}
}

func TestDynamoDoesNotMistakeOtherCancellationsForConflicts(t *testing.T) {
	s := newStore(t, clientFunc(func(*http.Request) (*http.Response, error) { return cancellation("ValidationError"), nil }))
	err := s.Commit(t.Context(), store.Write{Key: store.Key{Partition: "p", Sort: "s"}, Value: []byte("1")})
	if err == nil || errors.Is(err, store.ErrConflict) {
		t.Fatalf("got %v, want a fault", err)
	}
}

type clientFunc func(*http.Request) (*http.Response, error)

func (f clientFunc) Do(r *http.Request) (*http.Response, error) { return f(r) }

// faultyDynamo refuses every fifth request in a way that passes, and cuts each page to one item.
type faultyDynamo struct {
	mu       sync.Mutex
	requests int
	injected map[string]int
}

func (f *faultyDynamo) Do(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	operation := r.Header.Get("X-Amz-Target")
	f.requests++
	if f.requests%5 == 0 {
		turn := f.requests / 5 % 2
		if strings.HasSuffix(operation, "TransactWriteItems") {
			reason := []string{"TransactionConflict", "ThrottlingError"}[(f.injected["TransactionConflict"]+f.injected["ThrottlingError"])%2]
			f.injected[reason]++
			return cancellation(reason), nil
		}
		kind := []string{"ThrottlingException", "ProvisionedThroughputExceededException"}[turn]
		f.injected[kind]++
		return refusal(`{"__type": "` + kind + `"}`), nil
	}
	if strings.HasSuffix(operation, "Query") {
		var query map[string]any
		if err := json.NewDecoder(r.Body).Decode(&query); err != nil {
			return nil, err
		}
		query["Limit"] = 1
		body, _ := json.Marshal(query)
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		f.injected["one-item page"]++
	}
	return http.DefaultClient.Do(r)
}

func cancellation(reason string) *http.Response {
	return refusal(`{"__type": "TransactionCanceledException", "CancellationReasons": [{"Code": "None"}, {"Code": "` + reason + `"}]}`)
}

func refusal(body string) *http.Response {
	return &http.Response{StatusCode: http.StatusBadRequest, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}
