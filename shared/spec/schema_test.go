package spec_test

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

const schemaPath = "../../docs/weir.schema.json"

func TestSchemaJudgesAsParseDoes(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var value any
		// As in YAML 1.2, which editors follow, dates are text and yes is not a boolean.
		if err := yaml.Unmarshal([]byte(strings.NewReplacer("2027-", "d2027-", ": yes", ": true").Replace(text)), &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
	_, files := parseSample(t, "")
	for _, name := range []string{"weir.yaml", "groups/monthly.yaml"} {
		equal(t, name, validate(files[name]), nil)
	}
	for right, wrong := range map[string]string{
		"layer:": "layr:", "severity: error": "severity: fatal", "task: rollup": "layer: mart", "retries: 2": "retries: two",
		", field: code": "", "run: vacuum": "run: vacuum, file: a.sql", "region: text, floor": "region: string, floor",
	} {
		if validate(strings.Replace(files["weir.yaml"], right, wrong, 1)) == nil {
			t.Errorf("the schema accepts %q in place of %q", wrong, right)
		}
	}
}
