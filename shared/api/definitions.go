package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/definitions"
)

// ConnectionTest names a connection in the definitions as some edits would leave them.
type ConnectionTest struct {
	definitions.EditRequest
	Connection string `json:"connection"`
}

// Tested is the result of trying a connection. It has no Fault if the connection works.
type Tested struct {
	Fault string `json:"fault,omitempty"`
}

// ScheduleDraft is a schedule that need not be in any definitions.
type ScheduleDraft struct {
	Cron     string `json:"cron,omitempty" maxLength:"1000"`
	Every    string `json:"every,omitempty"`
	At       string `json:"at,omitempty"`
	From     string `json:"from,omitempty"`
	Until    string `json:"until,omitempty"`
	Cycle    string `json:"cycle,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

const (
	testTimeout    = 15 * time.Second
	previewFirings = 5
	editBytes      = 16 << 20
)

// VersionQuery names a version.
type VersionQuery struct {
	Version string `query:"version" pattern:"^[0-9a-f]{16}$" doc:"Default: the newest."`
}

// VersionComparison names two versions.
type VersionComparison struct {
	Version string `path:"version" pattern:"^[0-9a-f]{16}$"`
	From    string `query:"from" pattern:"^[0-9a-f]{16}$" doc:"The version to compare with. Without it, every file is new."`
}

var GetDefinitions = define(Endpoint{
	Name: "definitions", Method: http.MethodGet, Path: "/api/definitions", Role: Admin, OrRole: Auditor,
	Summary: "A version's files",
}, func(ctx context.Context, c call, in VersionQuery) (definitions.Definitions, error) {
	return c.Engine.Definitions.Files(ctx, in.Version)
})

var PreviewEdit = define(Endpoint{
	Name: "preview-edit", Method: http.MethodPost, Path: "/api/definitions/preview", Role: Admin,
	Summary: "The problems and the difference that edits would make", MaxBytes: editBytes,
}, func(ctx context.Context, c call, in Request[definitions.EditRequest]) (definitions.Preview, error) {
	return c.Engine.Definitions.PreviewEdit(ctx, in.Body)
})

var SaveEdit = define(Endpoint{
	Name: "save-edit", Method: http.MethodPost, Path: "/api/definitions/edits", Role: Admin,
	Summary: "Store edits as the newest version", MaxBytes: editBytes,
}, func(ctx context.Context, c call, in Request[definitions.EditRequest]) (definitions.Applied, error) {
	return c.Engine.Definitions.SaveEdit(ctx, c.caller.Actor, in.Body)
})

var Pull = define(Endpoint{
	Name: "pull", Method: http.MethodPost, Path: "/api/definitions/pull", Role: Admin,
	Summary: "What files must become to hold the newest version", MaxBytes: 128 << 20,
}, func(ctx context.Context, c call, in Request[definitions.PullRequest]) (definitions.Pulled, error) {
	return c.Engine.Definitions.Pull(ctx, in.Body)
})

var TestConnection = define(Endpoint{
	Name: "test-connection", Method: http.MethodPost, Path: "/api/definitions/test", Role: Admin,
	Summary: "Try a connection before it is saved", MaxBytes: editBytes,
}, testConnection)

var PreviewSchedule = define(Endpoint{
	Name: "preview-schedule", Method: http.MethodPost, Path: "/api/definitions/schedule", Role: Admin,
	Summary: "The next fire times of a schedule before it is saved",
}, previewSchedule)

var ListVersions = define(Endpoint{
	Name: "versions", Method: http.MethodGet, Path: "/api/versions", Role: Admin, OrRole: Auditor,
	Summary: "The versions, newest first",
}, func(ctx context.Context, c call, _ None) ([]definitions.Version, error) {
	return c.Engine.Definitions.Versions(ctx)
})

var CompareVersions = define(Endpoint{
	Name: "difference", Method: http.MethodGet, Path: "/api/versions/{version}/changes",
	Role: Admin, OrRole: Auditor, Summary: "How a version's files differ from another's",
}, func(ctx context.Context, c call, in VersionComparison) ([]definitions.FileChange, error) {
	return c.Engine.Definitions.Difference(ctx, in.From, in.Version)
})

func testConnection(ctx context.Context, c call, in Request[ConnectionTest]) (tested Tested, err error) {
	project, err := c.Engine.Definitions.EditedProject(ctx, in.Body.EditRequest)
	if err != nil {
		return tested, err
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	if fault := c.Runner.Probe(ctx, project, in.Body.Connection); fault != nil {
		tested.Fault = fault.Error()
	}
	return tested, nil
}

func previewSchedule(_ context.Context, _ call, in Request[ScheduleDraft]) ([]Firing, error) {
	draft := in.Body
	cycles, err := calendar.New(cmp.Or(draft.Cycle, "day"), draft.Timezone)
	if err != nil {
		return nil, invalid(err)
	}
	schedule, err := calendar.NewSchedule(calendar.Rule{
		Cron: draft.Cron, Every: draft.Every, At: draft.At, From: draft.From, Until: draft.Until,
	}, draft.Timezone)
	if err != nil {
		return nil, invalid(err)
	}
	return firingsAfter(schedule, cycles, time.Now(), previewFirings), nil
}
