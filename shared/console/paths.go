package console

import (
	"net/url"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
)

// runPath is the page of a run that is written GROUP/CYCLE.
func runPath(run string) string {
	group, cycle, _ := strings.Cut(run, "/")
	return "/runs/" + url.PathEscape(group) + "/" + url.PathEscape(cycle)
}

func stepPath(run, step string) string { return runPath(run) + "/steps/" + url.PathEscape(step) }

func gatePath(run, step string) string { return stepPath(run, step) + "/gate" }

func groupPath(group string) string { return "/groups/" + url.PathEscape(group) }

func startPath(group, cycle string) string {
	return groupPath(group) + "/start?cycle=" + url.QueryEscape(cycle)
}

// targetPath is the page of a run or a step. It is the list of runs for any other name, such as that of a load in
// another environment.
func targetPath(target string) string {
	id, err := jobs.ParseID(target)
	switch {
	case err != nil:
		return "/runs"
	case id.Name == "":
		return runPath(target)
	}
	return stepPath(id.RunID.String(), id.Name)
}

// Link is the address at which a secret from the API's create-link signs a person in, and leads to Path(id).
func Link(address, secret string, id jobs.StepID) string {
	link := strings.TrimRight(address, "/") + "/signin/link?code=" + secret
	if id.Cycle != "" {
		link += "&next=" + url.QueryEscape(Path(id))
	}
	return link
}

// Path is that of an audit's page or, with no step name, a run's.
func Path(id jobs.StepID) string {
	if id.Name == "" {
		return runPath(id.RunID.String())
	}
	return gatePath(id.RunID.String(), id.Name)
}

func editPath(path ...string) string {
	return editorPath + "?" + url.Values{"path": path}.Encode()
}
