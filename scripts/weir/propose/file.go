// Package propose writes the YAML that weir init and weir inspect suggest, for a data file or a table.
package propose

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"unicode"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/fixed"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/infer"
)

const proposal = `name: {{scalar .Name}}
four_eyes: false # Set to true once someone else can approve: whoever starts a run then cannot.
connections:
  dw: sqlite:warehouse.db
groups:
  {{.Group}}:
{{- with .Series}}
    cycle: {{.Cycle}}
{{- with .Cron}}
    schedule: {{scalar .}} # The morning after each weekday that has files.{{end}}{{end}}
    steps:
{{.Step}}
        # The rows enter the table only once these pass, or someone approves them.
        checks:
          - row_count: {min: {{if .AllowEmpty}}0{{else}}1{{end}}}
{{- with .NotNull}}
          - name: filled
            not_null: {{list .}}{{end}}
{{- with .Unique}}
          - unique: {{list (slice . 0 1)}}{{end}}
{{- with .Nullable}}
          # These columns have empty cells now. Add this check to stop at a gate for them.
          # - not_null: {{list .}}{{end}}
`

// Project writes the weir.yaml of a project around some files.
func Project(folder string, found infer.Inference) ([]byte, error) {
	data := struct {
		infer.Inference
		Name, Group, Step string
		Nullable          []string
	}{Inference: found, Name: plainName(folder, "project"), Group: Group(found), Step: FileStep(found, "      ", false)}
	for _, column := range found.Columns {
		if !slices.Contains(found.NotNull, column.Name) {
			data.Nullable = append(data.Nullable, column.Name)
		}
	}
	page, err := template.New(spec.MainFile).Funcs(template.FuncMap{
		"scalar": yamlScalar, "list": yamlList[string],
	}).Parse(proposal)
	if err != nil {
		return nil, err
	}
	var written bytes.Buffer
	err = page.Execute(&written, data)
	return written.Bytes(), err
}

// Group names the group of such a project.
func Group(found infer.Inference) string {
	if found.Series == nil || found.Series.Cycle == "day" {
		return "daily"
	}
	return found.Series.Cycle + "ly"
}

// varying matches the parts of a pattern that differ from file to file.
var varying = regexp.MustCompile(`\w+=\{\{.*?\}\}|\{\{.*?\}\}|[*?]`)

// tableFor names the table after what the files' names share, or else after their folder.
func tableFor(found infer.Inference) string {
	stem := func(name string) string {
		name = catalog.Unpacked(name)
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	if len(found.Files) == 1 && found.Series == nil {
		return plainName(filepath.Base(stem(found.Files[0])), "data")
	}
	name := varying.ReplaceAllString(stem(found.From.File), "")
	for !strings.ContainsFunc(filepath.Base(name), unicode.IsLetter) && name != filepath.Dir(name) {
		name = filepath.Dir(name)
	}
	return plainName(filepath.Base(name), "data")
}

// FileStep writes the step that loads a file, with no line end after it. For inspect it also tells what each column
// holds.
func FileStep(found infer.Inference, margin string, inspecting bool) string {
	from := found.From
	lines := []string{"- name: land", "  layer: interface", "  load:", "    from:"}
	add := func(format string, args ...any) {
		lines = append(lines, screen.Escape(fmt.Sprintf(format, args...), ""))
	}
	for _, key := range [][2]string{
		{"file", from.File}, {"format", from.Format}, {"member", from.Member},
		{"sheet", from.Sheet}, {"merged", from.Merged}, {"record", from.Record}, {"quote", from.Quote},
		{"encoding", from.Encoding}, {"delimiter", from.Delimiter}, {"decimal", from.Decimal}, {"unit", from.Unit},
	} {
		if key[1] != "" {
			add("      %s: %s", key[0], yamlScalar(key[1]))
		}
	}
	if from.Header != "" {
		add("      header: %s", from.Header)
	}
	if from.Footer != nil {
		add("      footer: %s", yamlFooter(*from.Footer))
	}
	if from.Unended {
		add("      unended: true")
	}
	if places, err := fixed.ParsePlaces(from.Places()); err == nil {
		add("      fields:")
		for _, place := range places {
			add("        %s: %d-%d", yamlScalar(place.Name), place.Start+1, place.End)
		}
	}
	if len(from.Nulls) > 0 {
		add("      nulls: %s", yamlList(from.Nulls))
	}
	if from.Control != nil {
		add("      control: {trailer: true}")
	}
	add("    to: {connection: dw, table: %s}", yamlScalar(tableFor(found)))
	if !inspecting && found.Series == nil {
		add("    mode: replace")
	}
	if found.MaxRejects > 0 {
		add("    max_rejects: %d", found.MaxRejects)
	}
	if found.AllowEmpty {
		add("    allow_empty: true")
	}
	for _, note := range found.Notes {
		add("    # %s", note)
	}
	add("    columns:")
	for i, column := range found.Columns {
		line := yamlScalar(column.Name) + ": " + yamlColumn(column)
		seen := found.Seen[i]
		if inspecting {
			line = fmt.Sprintf("%-32s # %s; %s", line, steps.Count(seen.Nulls, "null"), yamlList(seen.Samples))
		}
		add("      %s", line)
	}
	return margin + strings.Join(lines, "\n"+margin)
}
