// Package docs gives the program the one file of the manual that it needs.
package docs

import _ "embed"

//go:generate go run ../scripts/schema

// Schema is the JSON Schema of weir.yaml and of the files that it includes.
//
//go:embed weir.schema.json
var Schema []byte
