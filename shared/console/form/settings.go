package form

import (
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/weir-etl/weir/docs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/spec/schema"
	"github.com/weir-etl/weir/shared/yamledit"
)

// projectSetting describes weir.yaml.
func projectSetting() *decode.Setting { return decode.Describe(reflect.TypeFor[spec.Project]()) }

func settingAt(path yamledit.Path) *decode.Setting {
	s := projectSetting()
	for _, step := range path {
		s = s.Inner(step)
	}
	return s
}

// idOf names a setting by its struct and key, as in Group.cycle.
func idOf(s *decode.Setting) string {
	if s.Owner == nil {
		return ""
	}
	return s.Owner.Name() + "." + s.Key
}

// is tells whether a setting is a key of one of the types of package spec.
func is[Owner any](s *decode.Setting, key string) bool {
	return s.Owner == reflect.TypeFor[Owner]() && s.Key == key
}

// isSingle is true of a setting that is one value, and not made of others.
func isSingle(s *decode.Setting) bool { return s.Entry == nil && s.Form != decode.ObjectForm }

// Suggestions gives the fixed lists of values that fields offer, by the name in their Suggest.
func Suggestions() map[string][]string {
	all := map[string][]string{}
	var walk func(s *decode.Setting)
	walk = func(s *decode.Setting) {
		if values := s.Tag.Get("suggest"); values != "" {
			all[idOf(s)] = strings.Split(values, "|")
		}
		if s.Entry != nil {
			walk(s.Entry)
		}
		for _, field := range s.Fields {
			walk(field)
		}
	}
	walk(projectSetting())
	return all
}

// published has the comments of the settings, which the program itself does not.
var published = sync.OnceValue(func() map[*decode.Setting]*schema.Schema {
	return schema.Match(projectSetting(), docs.Schema)
})

var afterKey = regexp.MustCompile(`^,? (is |are )?`)

// description turns a setting's comment, which starts with its key, into a sentence that can stand under its label.
func description(s *decode.Setting) string {
	property := published()[s]
	if property == nil || property.Description == "" {
		return ""
	}
	text := afterKey.ReplaceAllString(strings.TrimPrefix(property.Description, s.Key), "")
	return strings.ToUpper(text[:1]) + text[1:]
}

// help is the setting's own words for a form, or else its description.
func help(s *decode.Setting) string {
	if property := published()[s]; property != nil && property.FormHelp != "" {
		return property.FormHelp
	}
	return description(s)
}
