package spec

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/spec/decode"
)

var namePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)

// CheckName tells whether text can name a project, group, step or the like. Names go unquoted into SQL, commands and
// paths.
func CheckName(name string) error {
	switch {
	case utf8.RuneCountInString(name) > MaxName:
		return fmt.Errorf("%q is too long: a name has at most %d characters", name, MaxName)
	case !namePattern.MatchString(name):
		return fmt.Errorf(`%q is not a name: use only letters, digits, "_", "-" and ".", `+
			`and start with neither "-" nor "."`, name)
	}
	return nil
}

func refuseBadName(n *decode.Node, what, name string) {
	if err := CheckName(name); err != nil {
		n.Refuse("the %s %v", what, err)
	}
}

// CheckTitle checks a name that people read, whose words may have spaces between them.
func CheckTitle(n *decode.Node, what, title string) {
	if strings.Join(strings.Fields(title), " ") != title {
		n.Refuse("the %s %q may have only single plain spaces, between its words", what, title)
	} else if CheckName(strings.ReplaceAll(title, " ", "_")) != nil {
		refuseBadName(n, what, title)
	}
}

// checkKeyNames checks the keys of the mapping under a key, if there is one.
func checkKeyNames(parent *decode.Node, key, what string) {
	if parent.Has(key) {
		checkNames(parent.Get(key), what)
	}
}

func checkNames(mapping *decode.Node, what string) {
	seen := decode.Distinct{}
	for _, key := range mapping.Keys {
		refuseBadName(key, what, key.Text)
		seen.Add(key, what, key.Text)
	}
}
