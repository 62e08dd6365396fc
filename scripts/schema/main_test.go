package main

import (
	"bytes"
	"testing"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-etl/weir/docs"
	"github.com/weir-etl/weir/shared/formats/catalog"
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

func TestTheHelpOfFormatListsTheFormats(t *testing.T) {
	for _, names := range [][]string{catalog.Names(), catalog.ExportNames()} {
		if want := "format is " + english.WordSeries(names, "or") + "."; !bytes.Contains(docs.Schema, []byte(want)) {
			t.Errorf("the schema lacks %q", want)
		}
	}
}
