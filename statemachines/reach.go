package statemachines

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
)

const (
	// envReference starts a reference to an environment variable, and useSecret says why a function can have none.
	envReference = "${env:"
	useSecret    = " uses ${env:…}, and a function has none of your variables; use ${secret:…}"
)

// checkReach refuses alerts, watches and steps that need something which a Lambda function does not have.
func checkReach(project *spec.Project, group string) error {
	var problems []error
	for _, cause := range channelsOutOfReach(project.Alerts) {
		problems = append(problems, fmt.Errorf("alerts cannot be sent from AWS: %s", cause))
	}
	for _, cause := range watchOutOfReach(project, project.Groups[group].Watch()) {
		problems = append(problems, fmt.Errorf("group %s cannot watch for files from AWS: %s", group, cause))
	}
	for _, step := range project.Groups[group].Steps {
		if step.Host != "" {
			// A worker has files and variables of its own.
			continue
		}
		for _, cause := range append(outOfReach(project, step), heldOutOfReach(project, group, step)...) {
			problems = append(problems, fmt.Errorf("step %s of group %s cannot run on AWS: %s",
				step.Name, group, cause))
		}
	}
	return errors.Join(problems...)
}

// channelsOutOfReach, like each function below, returns the causes for which a function cannot do something. It
// returns none if all is well.
func channelsOutOfReach(channels []spec.Channel) (causes []string) {
	for i, channel := range channels {
		if strings.Contains(fmt.Sprint(channel), envReference) {
			causes = append(causes, fmt.Sprintf("channel %d (%s)%s", i+1, channel.Kind(), useSecret))
		}
	}
	return causes
}

func outOfReach(project *spec.Project, step *spec.Step) (causes []string) {
	uses := step.Uses()
	inProjectFolder := func(use spec.FileUse) bool { return use.Connection == "" }
	if i := slices.IndexFunc(uses.Files, inProjectFolder); i >= 0 {
		const otherwise = "it uses the project folder, and a function keeps no files; name an s3:// connection"
		causes = append(causes, cmp.Or(uses.Files[i].IfLocal, otherwise))
	}
	for _, own := range uses.Variables {
		if strings.Contains(own.Value, envReference) {
			causes = append(causes, "its variable "+own.Name+useSecret)
		}
	}
	causes = append(causes, channelsOutOfReach(uses.Channels)...)
	for _, name := range step.Connections() {
		causes = append(causes, connectionOutOfReach(project, name)...)
	}
	return causes
}

// heldOutOfReach is for an audit that publishes a worker's rows on a connection which it does not itself read.
func heldOutOfReach(project *spec.Project, group string, audit *spec.Step) (causes []string) {
	for _, step := range project.Groups[group].Steps {
		fill := step.Traits().Fills
		if fill == nil || step.Publisher() != audit.Name || slices.Contains(audit.Connections(), fill.Connection) {
			continue
		}
		for _, cause := range connectionOutOfReach(project, fill.Connection) {
			causes = append(causes, "it publishes the rows of "+step.Name+", and "+cause)
		}
	}
	return causes
}

func watchOutOfReach(project *spec.Project, watch *spec.Watch) []string {
	switch {
	case watch == nil:
		return nil
	case watch.Connection == "":
		return []string{
			"it watches the project folder, and a function keeps no files; name an s3:// connection in watch",
		}
	}
	return connectionOutOfReach(project, watch.Connection)
}

func connectionOutOfReach(project *spec.Project, name string) []string {
	switch url := project.Connections[name]; {
	case strings.HasPrefix(url, "sqlite:"):
		return []string{
			"connection " + name + " is a SQLite file, and a function keeps no files; use a database server",
		}
	case strings.HasPrefix(url, "file:"):
		return []string{"connection " + name + " is a local folder; use an s3:// connection"}
	case strings.Contains(url, envReference):
		return []string{"connection " + name + useSecret}
	}
	return nil
}
