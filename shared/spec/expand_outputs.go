package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// checkOutputsApart refuses two steps of a group that write the same file.
func checkOutputsApart(project *Project, group string, steps []flatStep) {
	type place struct {
		connection string
		paths      [2]string
	}
	writers, params := map[place]string{}, distinctParams(project.Groups[group].Params)
	cycles, _ := project.Calendar(group)
	for _, step := range steps {
		if step.sample || step.idle || step.Enabled != nil && !*step.Enabled {
			continue
		}
		for _, file := range step.Uses().Files {
			if file.Verb != WritesFile {
				continue
			}
			at, known := place{connection: file.Connection}, file.Pattern != ""
			// Different macros may agree in one cycle, so two are tried.
			for i, moment := range []time.Time{sampleTime, sampleTime.AddDate(1, 3, 12)} {
				macros, err := project.Macros(group, step.Name, cycles.At(moment).Name, params)
				if err == nil {
					at.paths[i], err = macros.Path(file.Pattern)
				}
				at.paths[i] = path.Clean(at.paths[i])
				known = known && err == nil
			}
			if !known {
				continue
			}
			if other, taken := writers[at]; taken && other != step.Name {
				step.place.Fault("the steps %s and %s both write %s, so one would overwrite the other; "+
					"put {{step}} or a parameter in the name", other, step.Name, at.paths[0])
				break
			}
			writers[at] = step.Name
		}
	}
}

// distinctParams gives sample values that differ from one another, where the type allows.
func distinctParams(params map[string]Param) map[string]string {
	values := map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(params)) {
		switch kind := cmp.Or(params[name].Type, "text"); kind {
		case "text":
			values[name] = strings.ToUpper(name)
		case "int", "decimal":
			values[name] = strconv.Itoa(987650 + i)
		case "date":
			values[name] = sampleTime.AddDate(-10, 0, i).Format(time.DateOnly)
		default:
			values[name] = sampleValues[kind]
		}
	}
	return values
}
