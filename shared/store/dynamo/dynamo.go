// Package dynamo keeps the engine's state in one DynamoDB table.
package dynamo

import (
	"context"
	"fmt"
	"math"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/store"
)

const (
	revisionAttribute = "rev"
	valueAttribute    = "val"
)

type attributes = map[string]types.AttributeValue

// Store implements store.Store.
type Store struct {
	client *dynamodb.Client
	table  *string
}

// New uses a table that exists.
func New(config aws.Config, table string) *Store {
	client := dynamodb.NewFromConfig(config, func(options *dynamodb.Options) { options.Retryer = newRetryer() })
	return &Store{client: client, table: &table}
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key store.Key) (store.Item, error) {
	found, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{
		TableName: s.table, Key: encodeKey(key), ConsistentRead: aws.Bool(true),
	})
	if err != nil {
		return store.Item{}, err
	}
	if len(found.Item) == 0 {
		return store.Item{Key: key}, nil
	}
	return decode(key.Partition, found.Item)
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, query store.Query) ([]store.Item, error) {
	input := &dynamodb.QueryInput{
		TableName:                 s.table,
		ConsistentRead:            aws.Bool(true),
		ScanIndexForward:          aws.Bool(!query.Descending),
		KeyConditionExpression:    aws.String(names.PartitionKey + " = :partition"),
		ExpressionAttributeValues: attributes{":partition": text(query.Partition)},
	}
	// A query takes one condition on the sort key.
	where := func(condition, value string) {
		*input.KeyConditionExpression += " and " + condition
		input.ExpressionAttributeValues[":sort"] = text(value)
	}
	switch {
	case query.Prefix != "":
		where("begins_with("+names.SortKey+", :sort)", query.Prefix)
		if query.After != "" {
			input.ExclusiveStartKey = encodeKey(store.Key{Partition: query.Partition, Sort: query.After})
		}
	case query.After != "" && query.Descending:
		where(names.SortKey+" < :sort", query.After)
	case query.After != "":
		where(names.SortKey+" > :sort", query.After)
	}
	var items []store.Item
	for {
		if query.Limit > 0 {
			input.Limit = aws.Int32(int32(min(query.Limit-len(items), math.MaxInt32)))
		}
		page, err := s.client.Query(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, found := range page.Items {
			item, err := decode(query.Partition, found)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		if len(page.LastEvaluatedKey) == 0 || (query.Limit > 0 && len(items) == query.Limit) {
			return items, nil
		}
		input.ExclusiveStartKey = page.LastEvaluatedKey
	}
}

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func encodeKey(key store.Key) attributes {
	return attributes{names.PartitionKey: text(key.Partition), names.SortKey: text(key.Sort)}
}

func decode(partition string, found attributes) (store.Item, error) {
	sort, hasSort := found[names.SortKey].(*types.AttributeValueMemberS)
	revision, hasRevision := found[revisionAttribute].(*types.AttributeValueMemberS)
	value, hasValue := found[valueAttribute].(*types.AttributeValueMemberB)
	if !hasSort || !hasRevision || !hasValue {
		return store.Item{},
			fmt.Errorf("partition %s of the state table holds an item that this release of Weir cannot read", partition)
	}
	key := store.Key{Partition: partition, Sort: sort.Value}
	return store.Item{Key: key, Revision: store.Revision(revision.Value), Value: value.Value}, nil
}
