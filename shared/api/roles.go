package api

import (
	"slices"

	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/engine/ledger"
)

// Role says what a caller may do.
type Role string

// The roles.
const (
	// Viewer may look at results and counts, as may every other role but Worker. It sees no row, log or error.
	Viewer Role = "viewer"
	// Operator may start and operate runs, pause schedules, and query connections.
	Operator Role = "operator"
	// Auditor may decide at gates, and read the versions.
	Auditor Role = "auditor"
	// Worker may take and report the steps of any host.
	Worker Role = "worker"
	// Admin may do everything, and alone may apply definitions and create tokens.
	Admin Role = "admin"

	// RowReader is the role of a call, or a page, that shows rows, or a log that may quote them. No one is given it.
	RowReader Role = Operator + " or " + Auditor
	// Anyone is the role of a call, or a page, that needs no sign-in.
	Anyone Role = ""
)

// Roles lists them all.
var Roles = []Role{Viewer, Operator, Auditor, Worker, Admin}

// Caller is who made a call.
type Caller struct {
	ledger.Actor
	Roles []Role `json:"roles"`
	// Groups are the identity provider's.
	Groups []string `json:"groups,omitempty"`
	// Job is set for a program that holds scopes. It decides at gates only if it is an auditor by name.
	Job bool `json:"job,omitempty"`

	// token is what the caller presented, and session is set if that was a session's secret.
	token   string
	session *auth.Session
}

// May tells whether the caller has a role, or one that includes it.
func (c Caller) May(role Role) bool {
	if role == RowReader {
		return c.May(Operator) || c.May(Auditor)
	}
	return slices.ContainsFunc(c.Roles, func(held Role) bool {
		return held == role || held == Admin && (role != Auditor || !c.Job) || role == Viewer && held != Worker
	})
}

func (c Caller) requester() ledger.Requester {
	return ledger.Requester{Actor: c.Actor, Groups: c.Groups, MayOperate: c.May(Operator), MayAudit: c.May(Auditor)}
}
