package dynamo

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/store"
)

// Commit implements store.Store. Even one write is a transaction, for the sake of its request token: when an answer
// is lost, the resent request succeeds, where a plain write would conflict with itself.
func (s *Store) Commit(ctx context.Context, writes ...store.Write) error {
	if err := store.CheckLimits(writes); err != nil || len(writes) == 0 {
		return err
	}
	revision := rand.Text()
	input := &dynamodb.TransactWriteItemsInput{ClientRequestToken: &revision}
	for _, write := range writes {
		input.TransactItems = append(input.TransactItems, s.action(write, revision))
	}
	_, err := s.client.TransactWriteItems(ctx, input)
	if cancelledFor(err, conditionFailed) {
		return store.ErrConflict
	}
	return err
}

func (s *Store) action(write store.Write, revision string) types.TransactWriteItem {
	var condition *string
	var values attributes
	switch write.If {
	case store.Any:
	case store.Absent:
		condition = aws.String("attribute_not_exists(" + names.PartitionKey + ")")
	default:
		condition = aws.String(revisionAttribute + " = :revision")
		values = attributes{":revision": text(string(write.If))}
	}
	item := encodeKey(write.Key)
	if write.Value == nil {
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: s.table, Key: item, ConditionExpression: condition, ExpressionAttributeValues: values,
		}}
	}
	item[revisionAttribute] = text(revision)
	item[valueAttribute] = &types.AttributeValueMemberB{Value: write.Value}
	return types.TransactWriteItem{Put: &types.Put{
		TableName: s.table, Item: item, ConditionExpression: condition, ExpressionAttributeValues: values,
	}}
}

const conditionFailed = "ConditionalCheckFailed"

func cancelledFor(err error, codes ...string) bool {
	cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
	return ok && slices.ContainsFunc(cancelled.CancellationReasons, func(reason types.CancellationReason) bool {
		return slices.Contains(codes, aws.ToString(reason.Code))
	})
}

// newRetryer adds what the SDK leaves out: it retries a transaction that was cancelled for a transient reason.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts = 12
		options.RateLimiter = ratelimit.None
		options.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return mathrand.N(min(10*time.Millisecond<<attempt, 2*time.Second)), nil
		})
		options.Retryables = append(options.Retryables, retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
			if cancelledFor(err, "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded") {
				return aws.BoolTernary(!cancelledFor(err, conditionFailed))
			}
			return aws.UnknownTernary
		}))
	})
}
