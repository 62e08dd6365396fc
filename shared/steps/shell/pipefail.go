package shell

import (
	"errors"
	"os/exec"
	"path"
	"slices"
	"sync"
)

// shHasPipefail tells whether sh has the option pipefail. It is false of older versions of dash, which is the sh of
// Debian and Ubuntu.
var shHasPipefail = sync.OnceValue(func() bool {
	return exec.Command(shellPath, "-o", "pipefail", "-c", ":").Run() == nil
})

// withPipefail changes the command line of a shell so that a pipeline fails if any of its commands does.
func withPipefail(arguments []string) ([]string, error) {
	at := slices.IndexFunc(arguments, func(argument string) bool {
		return path.Base(argument) == "sh" || path.Base(argument) == "dash"
	})
	if at >= 0 && (path.Base(arguments[at]) == "dash" || !shHasPipefail()) {
		bash, err := exec.LookPath("bash")
		if err != nil {
			return nil, errors.New("this machine's sh would overlook a failure within a pipeline; install bash, " +
				"which then runs such scripts")
		}
		// With these options bash reads a script, and its echo a backslash, as dash does.
		arguments = append([]string{bash, "--posix", "-O", "xpg_echo"}, arguments[at+1:]...)
	}
	return append(slices.Clip(arguments), "-o", "pipefail"), nil
}
