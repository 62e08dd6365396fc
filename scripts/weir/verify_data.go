package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/verification"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// dataCheck is what weir verify --data adds to its result.
type dataCheck struct {
	// Intact is false if something other than Weir has changed any of the rows.
	Intact bool `json:"intact"`
	// Lacks is set for a document that has no digests at all.
	Lacks    string         `json:"lacks,omitempty"`
	Verdicts []jobs.Verdict `json:"verdicts"`
}

// slicesPerCall is as many as the API takes at once.
const slicesPerCall = 256

// checkData compares a document's slices with the databases that were given or, with none, with the project's. all is
// nil if the document is from a release that took no digests. The result is nil if the data was not asked about.
func checkData(ctx context.Context, s *session.Session, request verifyRequest, all []jobs.Slice) (*dataCheck, error) {
	if !request.data {
		return nil, nil
	}
	check := &dataCheck{Intact: true, Verdicts: []jobs.Verdict{}}
	if all == nil {
		check.Lacks = "it was issued before Weir took digests of rows, so it cannot show whether they have changed"
		return check, nil
	}
	all = slices.Clone(all)
	jobs.SortByTable(all)
	var err error
	switch {
	case len(request.databases) > 0:
		check.Verdicts, err = verifyIn(ctx, request.databases, all)
	case s != nil:
		check.Verdicts, err = verifyThrough(ctx, s, all)
	default:
		err = exit.Usagef("outside a project, give the database to compare with: --database %sURL", namesWanted(all))
	}
	check.Intact = !slices.ContainsFunc(check.Verdicts, func(v jobs.Verdict) bool { return v.Status == jobs.DataAltered })
	return check, err
}

func verifyThrough(ctx context.Context, s *session.Session, all []jobs.Slice) ([]jobs.Verdict, error) {
	verdicts := []jobs.Verdict{}
	for len(verdicts) < len(all) {
		rest := all[len(verdicts):]
		request := api.VerifyRequest{Slices: rest[:min(len(rest), slicesPerCall)]}
		more, err := api.VerifySlices.Call(ctx, s, api.With(request))
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, more...)
	}
	return verdicts, nil
}

// verifyIn reads the databases itself. Each is given as NAME=URL, or as a URL alone if the slices have one connection.
func verifyIn(ctx context.Context, databases []string, all []jobs.Slice) (_ []jobs.Verdict, err error) {
	project := &spec.Project{Connections: map[string]string{}}
	connections := connectionsOf(all)
	for _, given := range databases {
		name, url, _ := strings.Cut(given, "=")
		switch {
		case slices.Contains(connections, name):
			project.Connections[name] = url
		case sqltext.EngineOf(given) == "" && !strings.HasPrefix(given, "${") || len(connections) > 1:
			// No part of it is shown, since it may hold a password.
			return nil, exit.Usagef("write --database as %sURL, with a URL such as postgres://USER@HOST/NAME",
				namesWanted(all))
		case len(connections) == 1:
			project.Connections[connections[0]] = given
		}
	}
	for _, url := range project.Connections {
		// Opening a SQLite file that is missing would make an empty one, in which every table seems to be gone.
		if file, isFile := strings.CutPrefix(url, "sqlite:"); isFile {
			if _, err := os.Stat(strings.TrimPrefix(file, "//")); err != nil {
				return nil, exit.Usagef("--database: %s", err)
			}
		}
	}
	for i, slice := range all {
		// Whoever gives the URL can reach the database, wherever the step ran.
		all[i].Host = ""
		if slice.Uncovered == "" && project.Connections[slice.Connection] == "" {
			all[i].Uncovered = "no --database was given for the connection " + slice.Connection
		}
	}
	runner := local.NewRunner(".")
	defer func() { err = errors.Join(err, runner.Close()) }()
	verdicts, err := verification.In(ctx, runner, project, all)
	return append([]jobs.Verdict{}, verdicts...), err
}

func connectionsOf(all []jobs.Slice) (names []string) {
	for _, slice := range all {
		if slice.Uncovered == "" {
			names = lists.AppendNew(names, slice.Connection)
		}
	}
	return names
}

// namesWanted is what must come before the URL of a --database.
func namesWanted(all []jobs.Slice) string {
	if connections := connectionsOf(all); len(connections) > 1 {
		return strings.Join(connections, "=URL --database ") + "="
	}
	return ""
}

// failure ends the command with exit code 1 if any rows have been altered.
func (c *dataCheck) failure() error {
	if c != nil && !c.Intact {
		return exit.Failed
	}
	return nil
}

func (c *dataCheck) print(out *screen.Screen, file string) {
	switch {
	case c == nil:
		out.Print(screen.Plain, "That checks the file alone. To compare the warehouse with it, add --data.")
	case c.Lacks != "":
		out.Print(screen.Yellow, "The data was NOT verified: %s.", c.Lacks)
	default:
		report.Data(out, file, c.Verdicts)
	}
}
