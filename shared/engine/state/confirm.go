package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/lists"
)

// ToConfirm tells whether an audit's rows must be compared with its evidence, or published, before its readers start.
func (v *View) ToConfirm(name string) bool {
	step := v.Step(name)
	if v.Void(name) {
		return false
	}
	switch step.State() {
	case lifecycle.Unconfirmed, lifecycle.Confirming:
		return true
	case lifecycle.Succeeded:
		outdated := step.Fingerprint != "" && step.ConfirmedIn < v.Run.Renewed
		return outdated && v.Run.Closed == nil && v.hasLateReader(name)
	default:
		return false
	}
}

// hasLateReader tells whether a step that reads an audit's rows is yet to start, or to publish rows built on them.
func (v *View) hasLateReader(audit string) bool {
	for _, reader := range v.Graph.Names() {
		if !slices.Contains(v.Graph.GatesOf(reader), audit) || v.Stopped(reader) {
			continue
		}
		if v.Graph.Step(reader).Audit == nil && v.StartsAgain(reader) {
			return true
		}
		if v.Graph.PublishesFor(reader, audit) && (v.StartsAgain(reader) || v.Step(reader).Unconfirmed) {
			return true
		}
	}
	return false
}

// mayConfirm tells whether a step's standing can depend on an audit's readers, and so on the whole run.
func (v *View) mayConfirm(name string) bool {
	return v.Run.Renewed > 0 && (v.Graph.Step(name).Audit != nil || len(v.Graph.GatesOf(name)) > 0)
}

// needs adds to a step's own those gates further back that may have to be confirmed again.
func (v *View) needs(name string) []string {
	needs := v.Graph.Step(name).Needs
	if v.Run.Renewed == 0 {
		return needs
	}
	for _, gate := range v.Graph.GatesOf(name) {
		needs = lists.AppendNew(slices.Clip(needs), gate)
	}
	return needs
}
