package folder

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
)

// dataFiles tell the project's data from its code: SQLite databases, and the files that steps load or write.
type dataFiles struct{ patterns, folders []string }

func (p *Project) dataFiles(dir string) (data dataFiles) {
	project, _, err := p.Parse()
	if err != nil {
		return data
	}
	place := func(base, name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(base, name)
	}
	bases := map[string]string{"": dir}
	for name, address := range project.Connections {
		scheme, rest, _ := strings.Cut(address, ":")
		switch file := place(dir, strings.TrimPrefix(rest, "//")); scheme {
		case "sqlite":
			data.patterns = append(data.patterns, file, file+"-*")
		case "file":
			bases[name] = file
			if !isWithin(dir, file) {
				data.folders = append(data.folders, file)
			}
		}
	}
	for _, use := range fileUses(project) {
		base, local := bases[use.Connection]
		if !local || use.Pattern == "" {
			continue
		}
		pattern := place(base, macro.ReplaceAllString(use.Pattern, "*"))
		// The parts of an export, and a file's marker and control file, add to its name.
		data.patterns = append(data.patterns, pattern, pattern+".*")
		if use.Verb == spec.WritesFile {
			ending := filepath.Ext(pattern)
			data.patterns = append(data.patterns, strings.TrimSuffix(pattern, ending)+"*"+ending)
		}
	}
	return data
}

var macro = regexp.MustCompile(`\{\{.*?\}\}`)

func fileUses(project *spec.Project) (uses []spec.FileUse) {
	for _, group := range project.Groups {
		for _, step := range group.Steps {
			uses = append(uses, step.Uses().Files...)
		}
	}
	return uses
}

func (d dataFiles) has(file string) bool {
	matches := func(pattern string) bool {
		matched, _ := filepath.Match(pattern, file) // a pattern that is not valid fits nothing
		return matched
	}
	return slices.ContainsFunc(d.patterns, matches) ||
		slices.ContainsFunc(d.folders, func(folder string) bool { return isWithin(file, folder) })
}
