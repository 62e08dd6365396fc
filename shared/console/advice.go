package console

import (
	"regexp"
	"strings"
)

// The engine ends its messages with the command to type next. A page has buttons and fields in place of those.
var advice = []struct {
	command *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`, with --note|: weir status lists the runs|: read it with weir evidence \S+| --param NAME=VALUE`), ""},
	{regexp.MustCompile(`^four-eyes: |\s*(Working alone\? Add --as NAME|To work alone, set four_eyes).*`), ""},
	{regexp.MustCompile(`so give it with --param \S+`), "so fill it in"},
	{regexp.MustCompile(`(the step that made the rows): weir rerun \S+`), "$1"},
	{regexp.MustCompile(`(stop it first),? with weir stop \S+`), "$1"},
	{regexp.MustCompile(` --through `), " through "},
	{regexp.MustCompile(`: weir (rerun|stop) `), ", $1 "},
	{regexp.MustCompile(`add --early`), "tick Early"},
	{regexp.MustCompile(`weir run (\S+) --cycle `), "start $1/"},
	{regexp.MustCompile(`: weir status `), ", open "},
	{regexp.MustCompile(` --yes`), ""},
	{regexp.MustCompile(`: weir rollback `), ", roll back "},
	{regexp.MustCompile(`with weir rollback `), "by rolling back "},
	{regexp.MustCompile(`(use )?weir rollback (and|would)`), "${1}a rollback $2"},
	{regexp.MustCompile(`give its new path with weir rerun --file`), "rerun the step with its new path"},
	{regexp.MustCompile(`weir ledger \S+ has its history, and weir run starts it afresh`), "Its ledger has its history, and it can be started afresh"},
	{regexp.MustCompile(` --(param|file) `), " with "},
	{regexp.MustCompile(`weir rerun`), "rerun"},
}

// plain words the engine's advice for someone who is not at a terminal.
func plain(message string) string {
	if !strings.Contains(message, "weir") && !strings.Contains(message, " --") {
		return message
	}
	for _, a := range advice {
		message = a.command.ReplaceAllString(message, a.words)
	}
	return message
}
