package main

import (
	"bytes"
	"testing"

	"github.com/weir-etl/weir/docs"
)

func TestSchemaIsCurrent(t *testing.T) {
	current, err := generate("../..")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(docs.Schema, current) {
		t.Error("docs/weir.schema.json is stale; run go generate ./docs")
	}
}
