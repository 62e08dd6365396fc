package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/lists"
)

// ToConfirm tells whether an audit's rows must be looked at, or published, before its readers start.
func (v *View) ToConfirm(name string) bool {
	step := v.Step(name)
	if !v.HasBegun(name) || step.Latest.Status != Succeeded {
		return false
	}
	if step.Unconfirmed || step.Fingerprint == "" || step.ConfirmedIn >= v.Run.Renewed || v.Run.Closed != nil {
		return step.Unconfirmed
	}
	for _, reader := range v.Graph.Names() {
		if !slices.Contains(v.Graph.GatesOf(reader), name) || v.Stopped(reader) {
			continue
		}
		record := v.Step(reader)
		again := !v.HasBegun(reader) || record.Latest.Status == Stopped || record.Latest.Status == Failed && v.RetriedByHand(reader)
		if v.Graph.Step(reader).Audit == nil && again || v.Graph.PublishesFor(reader, name) && (again || record.Unconfirmed) {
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
