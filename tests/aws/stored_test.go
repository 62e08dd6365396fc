package aws_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/tests/scenarios"
)

// stored is all that a stack keeps: its table's items, in DynamoDB's JSON, and its bucket's objects.
type stored struct {
	Items   []map[string]attribute
	Objects map[string]string
}

type attribute struct {
	S *string `json:",omitempty"`
	B []byte  `json:",omitempty"`
}

func TestStoredTablesOpen(t *testing.T) {
	t.Parallel()
	binary, err := buildWeir()
	must(t, err)
	// Without an emulator the whole test is skipped, and not only its parts.
	account(t)
	on := func(prepare func(*site)) scenarios.Runtime {
		return scenarios.Runtime{Binary: binary, Place: func(t *testing.T) scenarios.Place {
			s := newSite(t)
			prepare(s)
			return s.place()
		}}
	}
	scenarios.Fixtures(t, "table-*.json.gz", func(path string) scenarios.Runtime {
		return on(func(s *site) { s.Cleanup(func() { s.exportTo(path) }) })
	}, func(path string) scenarios.Runtime {
		return on(func(s *site) { s.importFrom(path) })
	})
}

func (s *site) exportTo(path string) {
	ctx, config := context.Background(), account(s.T).Config()
	all := stored{Objects: s.objects(s.stack.Env[names.Bucket], "")}
	scanned, err := dynamodb.NewFromConfig(config).Scan(ctx, &dynamodb.ScanInput{TableName: new(s.stack.Env[names.Table])})
	must(s, err)
	for _, item := range scanned.Items {
		plain := map[string]attribute{}
		for name, value := range item {
			if text, isText := value.(*types.AttributeValueMemberS); isText {
				plain[name] = attribute{S: &text.Value}
			} else {
				plain[name] = attribute{B: value.(*types.AttributeValueMemberB).Value}
			}
		}
		all.Items = append(all.Items, plain)
	}
	file, err := os.Create(path)
	must(s, err)
	zipped := gzip.NewWriter(file)
	must(s, errors.Join(json.NewEncoder(zipped).Encode(all), zipped.Close(), file.Close()))
}

func (s *site) importFrom(path string) {
	file, err := os.Open(path)
	must(s, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(s, err)
	var all stored
	must(s, json.NewDecoder(unzipped).Decode(&all))
	client := dynamodb.NewFromConfig(account(s.T).Config())
	for _, plain := range all.Items {
		item := map[string]types.AttributeValue{}
		for name, value := range plain {
			item[name] = (&types.AttributeValueMemberB{Value: value.B})
			if value.S != nil {
				item[name] = &types.AttributeValueMemberS{Value: *value.S}
			}
		}
		_, err := client.PutItem(s.Context(), &dynamodb.PutItemInput{TableName: new(s.stack.Env[names.Table]), Item: item})
		must(s, err)
	}
	for key, text := range all.Objects {
		putObject(s.T, s.stack.Env[names.Bucket], key, text)
	}
}
