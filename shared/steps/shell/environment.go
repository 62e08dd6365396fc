package shell

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

// ordinary lists all that a command inherits. Weir's other variables may be credentials.
var ordinary = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ",
	"LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
}

// environment returns a command's variables, and whether any holds the value of a reference.
func environment(
	ctx context.Context, site steps.Site, macros calendar.Macros, own map[string]spec.Scalar,
) (env []string, secret bool, err error) {
	// A nil list would mean all of Weir's variables.
	env = []string{}
	for _, name := range ordinary {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		// Each piece is expanded once, so that a parameter cannot name a secret and a secret is not read for macros.
		pieces := spec.SplitReferences(string(own[name]))
		for i, piece := range pieces {
			if i%2 == 0 {
				pieces[i], err = macros.Text(piece)
			} else {
				pieces[i], err = site.Resolve(ctx, piece)
				secret = true
			}
			if err != nil {
				return nil, false, fmt.Errorf("env %s: %w", name, err)
			}
		}
		env = append(env, name+"="+strings.Join(pieces, ""))
	}
	return env, secret, nil
}
