// Package examples holds projects to learn from. The weir command can write out two of them.
package examples

import "embed"

// Files has a folder for each project.
//
//go:embed telecom/weir.yaml telecom/generate.sh telecom/README.md telecom/groups telecom/models starter/weir.yaml starter/in
var Files embed.FS
